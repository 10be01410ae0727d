package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/scheduling"
)

// Pod is a pod whose volumes are still names: see [Storage.Resolve].
type Pod struct {
	scheduling.Pod
	mounts []manifest.Volume
}

// Pods converts pods. Replicas come out sharing their maps and slices, which
// saves memory here and comparisons in the planner. The zero value is ready.
type Pods struct {
	requests    requestCalculator
	affinity    memo[*manifest.Affinity, affinity]
	tolerations memo[*manifest.Toleration, []scheduling.Toleration] // by the list's first element
	spread      memo[*manifest.SpreadConstraint, []scheduling.SpreadConstraint]
}

// Pod converts a pod, which must have a spec.
func (c *Pods) Pod(in *manifest.Pod, f Faults) Pod {
	status := &in.Status
	f.oneOf("status.phase", status.Phase, "Pending", "Running", "Succeeded", "Failed", "Unknown")
	started := f.time("status.startTime", status.StartTime)

	pod := c.convert(&in.Metadata, in.Spec, status, f)
	pod.Namespace, pod.Name = Namespace(&in.Metadata), in.Metadata.Name
	pod.Owner = owner(&in.Metadata, pod.NodeName)
	pod.Terminating = in.Metadata.Deleted != ""
	pod.NominatedNodeName, pod.Started = status.NominatedNodeName, started
	switch phase := scheduling.Phase(status.Phase); phase {
	case scheduling.Pending, scheduling.Running, scheduling.Succeeded, scheduling.Failed:
		pod.Phase = phase
	}
	// An unready pod is easier to evict, so only a condition that says so makes it one.
	pod.Unready = slices.ContainsFunc(status.Conditions, func(c manifest.PodCondition) bool {
		return c.Type == "Ready" && !isTrue(c.Status)
	})
	return pod
}

// DaemonSet returns the pod that the DaemonSet controller would make, under the name of the set.
func (c *Pods) DaemonSet(in *manifest.DaemonSet, f Faults) Pod {
	template := &in.Spec.Template
	pod := c.convert(&template.Metadata, &template.Spec, &manifest.PodStatus{}, nil)
	if pod.Invalid != "" {
		f.Addf("spec.template", "%s", pod.Invalid)
	}
	pod.Invalid = f.invalid(&template.Metadata)
	pod.Namespace, pod.Name = Namespace(&in.Metadata), in.Metadata.Name
	pod.Owner = scheduling.Owner{Kind: scheduling.KindDaemonSet, Name: pod.Name}
	pod.Terminating = in.Metadata.Deleted != ""
	pod.Tolerations = withDaemonTolerations(pod.Tolerations, template.Spec.HostNetwork)
	return pod
}

func (c *Pods) convert(metadata *manifest.Metadata, spec *manifest.PodSpec, status *manifest.PodStatus, f Faults) Pod {
	if len(spec.Containers) == 0 && len(f) == 0 {
		f.Addf("spec.containers", "is missing")
	}
	pod := Pod{Pod: scheduling.Pod{
		Labels: orNil(metadata.Labels), Annotations: annotations(metadata),
		NodeName: spec.NodeName, Priority: spec.Priority, Gated: len(spec.SchedulingGates) > 0,
		Requests: c.requests.total(spec, status, &f), HostPorts: hostPorts(spec, &f), NodeSelector: orNil(spec.NodeSelector),
		Unsupported: cmp.Or(metadata.Annotations[manifest.AnnotationUnsupported], unsupported(spec, status)),
		Features:    features(metadata, spec),
	}}
	c.addRules(&pod.Pod, spec, &f)
	for _, volume := range spec.Volumes {
		if volume.HostPath != nil || volume.EmptyDir != nil && volume.EmptyDir.Medium != "Memory" {
			pod.LocalVolumes = append(pod.LocalVolumes, volume.Name)
		} else if volume != (manifest.Volume{Name: volume.Name, EmptyDir: volume.EmptyDir}) {
			pod.mounts = append(pod.mounts, volume)
		}
	}
	if len(pod.mounts) > maxPerPod {
		pod.mounts = nil
		f.Addf("spec.volumes", "the pod has more than %d persistent volumes", maxPerPod)
	}
	if len(f) == 0 {
		f.add(pod.Validate())
	}
	pod.Invalid = f.invalid(metadata)
	return pod
}

func owner(metadata *manifest.Metadata, nodeName string) scheduling.Owner {
	if _, mirror := metadata.Annotations[manifest.AnnotationMirror]; mirror {
		for _, o := range metadata.Owners {
			if o.Kind == scheduling.KindNode {
				nodeName = o.Name
			}
		}
		return scheduling.Owner{Kind: scheduling.KindNode, Name: nodeName}
	}
	var implied scheduling.Owner
	for _, o := range metadata.Owners {
		if o.Controller != nil && *o.Controller {
			return scheduling.Owner{Kind: o.Kind, Name: o.Name}
		}
		if o.Controller == nil && alwaysControls(o.Kind) {
			implied = scheduling.Owner{Kind: o.Kind, Name: o.Name}
		}
	}
	return implied
}

// alwaysControls lists the kinds that own a pod only as its controller, so that a hand-written reference need not say so.
func alwaysControls(kind string) bool {
	switch kind {
	case scheduling.KindReplicaSet, scheduling.KindStatefulSet, scheduling.KindDaemonSet, scheduling.KindNode,
		"ReplicationController", "Job":
		return true
	}
	return false
}

func unsupported(spec *manifest.PodSpec, status *manifest.PodStatus) string {
	switch {
	case spec.SchedulerName != "" && spec.SchedulerName != "default-scheduler":
		return fmt.Sprintf("the scheduler %q", spec.SchedulerName)
	case len(spec.ResourceClaims) > 0:
		return fmt.Sprintf("the DRA claim %q", spec.ResourceClaims[0].Name)
	case status.ExtendedResourceClaim != nil:
		return "an extended resource that a DRA claim provides"
	case spec.WorkloadRef != nil || spec.SchedulingGroup != nil:
		return "gang scheduling"
	case slices.ContainsFunc(spec.Tolerations, comparesNumbers):
		return "a toleration with the operator Gt or Lt"
	}
	return ""
}

// features returns those that kube-scheduler infers from the spec, and asks a node to declare.
func features(metadata *manifest.Metadata, spec *manifest.PodSpec) (needed []string) {
	if saved := metadata.Annotations[manifest.AnnotationFeatures]; saved != "" {
		return strings.Split(saved, ",")
	}
	need := func(feature string, uses bool) {
		if uses && !slices.Contains(needed, feature) {
			needed = append(needed, feature)
		}
	}
	need("UserNamespacesHostNetworkSupport", spec.HostNetwork && !lo.FromPtrOr(spec.HostUsers, true))
	for _, containers := range [...][]manifest.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			for _, rule := range containers[i].RestartRules {
				need("RestartAllContainersOnContainerExits", rule.Action == "RestartAllContainers")
			}
			for _, mount := range containers[i].Mounts {
				need("VolumeBindMountOptions", len(mount.BindOptions) > 0)
			}
		}
	}
	return needed
}

func hostPorts(spec *manifest.PodSpec, f *Faults) []scheduling.HostPort {
	var ports []scheduling.HostPort
	add := func(list string, index int, container *manifest.Container) {
		for i, p := range container.Ports {
			port := scheduling.HostPort{Port: p.HostPort, Protocol: p.Protocol, IP: p.HostIP}
			if spec.HostNetwork {
				port.Port = cmp.Or(p.HostPort, p.ContainerPort)
			}
			if port.Port == 0 {
				continue
			}
			if port.Port < 0 || port.Port > 65535 || !slices.Contains([]string{"", "TCP", "UDP", "SCTP"}, p.Protocol) {
				f.Addf(fmt.Sprintf("spec.%s[%d].ports[%d]", list, index, i), "%d %.40q is not a port of TCP, UDP or SCTP", port.Port, p.Protocol)
			}
			if port.Protocol == "TCP" {
				port.Protocol = ""
			}
			if port.IP == "0.0.0.0" {
				port.IP = ""
			}
			ports = append(ports, port)
		}
	}
	for i := range spec.InitContainers {
		if isSidecar(&spec.InitContainers[i]) {
			add("initContainers", i, &spec.InitContainers[i])
		}
	}
	for i := range spec.Containers {
		add("containers", i, &spec.Containers[i])
	}
	return ports
}

func isSidecar(initContainer *manifest.Container) bool {
	return initContainer.RestartPolicy == "Always"
}

func withDaemonTolerations(own []scheduling.Toleration, hostNetwork bool) []scheduling.Toleration {
	all := slices.Clone(own)
	add := func(condition string, effect scheduling.TaintEffect) {
		toleration := scheduling.Toleration{Key: "node.kubernetes.io/" + condition, Exists: true, Effect: effect}
		if !slices.Contains(all, toleration) {
			all = append(all, toleration)
		}
	}
	add("not-ready", scheduling.NoExecute)
	add("unreachable", scheduling.NoExecute)
	add("disk-pressure", scheduling.NoSchedule)
	add("memory-pressure", scheduling.NoSchedule)
	add("pid-pressure", scheduling.NoSchedule)
	add("unschedulable", scheduling.NoSchedule)
	if hostNetwork {
		add("network-unavailable", scheduling.NoSchedule)
	}
	return all
}
