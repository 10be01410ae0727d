package plantest

import (
	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	labelReady    = "example.com/ready"
	labelLocation = "example.com/location"
	featureResize = "Resize"
)

// traits are what all of a pool's nodes turn out to have, although neither the catalog nor its template says so.
type traits struct {
	ready, located bool // which of the two late labels they get
	features       []string
	maxPods        int64
	agents         []scheduling.Pod
	// class is nil if the cluster has none for the pool.
	class *nodepool.NodeClass
}

// traits draws those of each pool, by its name, and adds the node classes that tell of some.
func (s source) traits(cluster *consolidation.Cluster) map[string]traits {
	if !s.has(LateLabels) {
		return nil
	}
	byPool := map[string]traits{}
	for _, pool := range lo.ToSlicePtr(cluster.NodePools) {
		t := traits{ready: !s.oneIn(4), located: !s.oneIn(3), features: pick(s, []string{featureResize}, nil), maxPods: pick[int64](s, 0, 0, 5, 8)}
		if s.oneIn(2) {
			t.agents = append(t.agents, newPod(scheduling.Owner{Kind: scheduling.KindNode, Name: "proxy"}, pick[int64](s, 100, 700), 256))
		}
		if s.oneIn(4) {
			marked := newPod(scheduling.Owner{Kind: "Sensor", Name: "sensor"}, pick[int64](s, 100, 500), 128)
			marked.Annotations[scheduling.AnnotationDaemonSetPod] = "true"
			t.agents = append(t.agents, marked)
		}
		if !pool.IsGroup() && s.oneIn(3) {
			pool.Template.NodeClass = nodepool.NodeClassRef{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass", Name: pool.Name}
			t.class = &nodepool.NodeClass{NodeClassRef: pool.Template.NodeClass, Zones: pick(s, zones[:2], zones[1:], nil), Kubelet: nodepool.Kubelet{MaxPods: int(t.maxPods)}}
			if s.oneIn(2) {
				t.class.Images = []scheduling.Requirements{{where(scheduling.LabelArch, scheduling.In, "amd64")}}
			}
			cluster.NodeClasses = append(cluster.NodeClasses, *t.class)
		}
		byPool[pool.Name] = t
	}
	return byPool
}

// showOn gives a new node its traits, and returns the pods that come with it.
func (t traits) showOn(node *scheduling.Node) []scheduling.Pod {
	if t.ready {
		node.Labels[labelReady] = "true"
	}
	if t.located {
		node.Labels[labelLocation] = node.Labels[scheduling.LabelZone]
	}
	if node.Features = t.features; t.class != nil && t.maxPods > 0 || t.maxPods > 0 && t.maxPods < node.Allocatable[scheduling.Pods] {
		node.Allocatable[scheduling.Pods] = t.maxPods
	}
	return lo.Map(t.agents, func(pod scheduling.Pod, _ int) scheduling.Pod {
		pod.Name, pod.NodeName = pod.Owner.Name+"-"+node.Name, node.Name
		if pod.Owner.Kind == scheduling.KindNode {
			pod.Owner.Name = node.Name
		}
		return pod
	})
}

// addLateRules makes a workload depend on what a node is not launched with.
func (s source) addLateRules(pod *scheduling.Pod) {
	if s.sometimes(LateLabels, 3) {
		pod.NodeSelector = lo.Assign(pod.NodeSelector, pick(s, map[string]string{labelReady: "true"}, map[string]string{labelLocation: zones[0]}))
	}
	if s.sometimes(LateLabels, 8) {
		pod.Features = []string{featureResize}
	}
}
