package scheduling

import (
	"slices"
	"time"
)

// Phase is a pod's stage of life.
type Phase string

// The phases. The empty one means Running for a pod with a node, and Pending for one without.
const (
	Pending   Phase = "Pending"
	Running   Phase = "Running"
	Succeeded Phase = "Succeeded"
	Failed    Phase = "Failed"
)

// Kinds of Owner that the planner treats specially.
const (
	KindReplicaSet  = "ReplicaSet"
	KindStatefulSet = "StatefulSet"
	KindDaemonSet   = "DaemonSet"
	// KindNode owns mirror pods.
	KindNode = "Node"
)

// Owner is the controller that makes a pod anew when it is evicted.
type Owner struct {
	Kind string
	Name string
}

// Pod is a unit of work and the rules for where it may run.
type Pod struct {
	Namespace   string // empty is a namespace like any other
	Name        string
	Labels      map[string]string
	Annotations map[string]string
	// Owner is zero for a bare pod, which by default keeps its node, as nothing would bring it back.
	Owner Owner

	NodeName          string
	NominatedNodeName string
	Phase             Phase
	Started           time.Time
	Priority          int32
	Unready           bool
	Terminating       bool
	Gated             bool // it has scheduling gates

	// Requests is the pod's total, with init containers, sidecars and overhead. Its slot under Pods is implied.
	Requests  Resources
	HostPorts []HostPort
	Volumes   []Volume
	// LocalVolumes names the volumes whose data stays behind on the node: hostPath, and emptyDir on disk.
	LocalVolumes []string
	// Features are those that its node must declare.
	Features []string

	NodeSelector    map[string]string
	NodeAffinity    NodeAffinity
	NodePreferences []NodePreference
	Tolerations     []Toleration
	Affinity        []PodAffinityTerm
	AntiAffinity    []PodAffinityTerm
	Spread          []SpreadConstraint

	// Unsupported names what the pod uses that is not modelled, or lacks, such as a claim. Such a pod is never moved.
	Unsupported string
	// Invalid says why the pod could not be read whole. Its node stays and receives nothing.
	Invalid string
}

// Key returns "namespace/name", by which plans refer to the pod.
func (p *Pod) Key() string { return p.Namespace + "/" + p.Name }

// Finished reports whether the pod has ended, and so holds no room.
func (p *Pod) Finished() bool { return p.Phase == Succeeded || p.Phase == Failed }

// TiedToNode reports whether the pod lives and dies with its node, as DaemonSet
// and mirror pods do, and those with AnnotationDaemonSetPod.
func (p *Pod) TiedToNode() bool {
	return p.Owner.Kind == KindDaemonSet || p.Owner.Kind == KindNode || p.Annotations[AnnotationDaemonSetPod] == "true"
}

// NeedsHome reports whether the pod must run elsewhere if its node goes.
// A terminating pod has a successor already, unless a StatefulSet owns it.
func (p *Pod) NeedsHome() bool {
	return !p.Finished() && !p.TiedToNode() && (!p.Terminating || p.Owner.Kind == KindStatefulSet)
}

// Tolerates reports whether any of the pod's tolerations covers the taint.
func (p *Pod) Tolerates(taint Taint) bool {
	return slices.ContainsFunc(p.Tolerations, func(t Toleration) bool { return t.Tolerates(taint) })
}

// Selects reports whether the node meets the pod's node selector and required node affinity.
func (p *Pod) Selects(node *Node) bool {
	return hasAll(node.Labels, p.NodeSelector) && p.NodeAffinity.Matches(node)
}

// HostPort is a port of the node that a pod occupies.
type HostPort struct {
	Port     int32
	Protocol string // empty: TCP
	IP       string // empty: every address
}

// Volume is persistent storage, as far as it limits where a pod can run.
type Volume struct {
	// Name identifies the volume across the cluster: pods that share one attach it to a node once.
	Name string
	// Driver is the CSI driver against whose attach limit the volume counts, if any.
	Driver string
	// NodeAffinity picks the nodes that can reach the volume.
	NodeAffinity NodeAffinity
	// ReadWriteOnce means that it attaches to one node at a time, so that pods which share it must share a node.
	ReadWriteOnce bool
}

// DaemonSet runs a pod on every node that its template selects and tolerates.
type DaemonSet struct {
	Namespace string
	Name      string
	Template  Pod
}

// CapacityBuffer asks for room to be kept free for pods that do not exist yet.
type CapacityBuffer struct {
	Namespace string
	Name      string
	Replicas  int
	// Template is one of those pods. If it is nil, any free room may be the buffer's, and no node is consolidated.
	Template *Pod
}
