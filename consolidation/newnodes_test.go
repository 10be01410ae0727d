package consolidation_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// newWitnessed is newOversized with a second large node, b, which stays and receives nothing. Both show what the pool's nodes are like.
func newWitnessed() *scene {
	s := newOversized()
	s.b = s.Node("b", "default", "large", "zone-b")
	s.b.Annotations[nodepool.AnnotationDoNotDisrupt], s.b.Cordoned = "true", true
	return s
}

const family = "karpenter.k8s.aws/instance-family"

// The plans for newWitnessed, by the least that will do for a.
const (
	bySmall  = "single-node a -> small; b: DoNotDisrupt"
	byMedium = "single-node a -> medium; b: DoNotDisrupt"
	byLarge  = "a: NotCheaper; b: DoNotDisrupt"
	byNone   = "a: Unschedulable; b: DoNotDisrupt"
)

func (s *scene) onBoth(change func(*scheduling.Node)) {
	change(s.a)
	change(s.b)
}

func (s *scene) labelBoth(key, value string) {
	s.onBoth(func(n *scheduling.Node) { n.Labels[key] = value })
}

func (s *scene) staticPod(name string, n *scheduling.Node, milliCPU int64) *scheduling.Pod {
	p := s.Pod(name+"-"+n.Name, n.Name, milliCPU, 64)
	p.Owner = scheduling.Owner{Kind: scheduling.KindNode, Name: n.Name}
	return p
}

func (s *scene) nodeClass(class nodepool.NodeClass) {
	class.NodeClassRef = nodepool.NodeClassRef{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass", Name: "default"}
	s.pool.Template.NodeClass = class.NodeClassRef
	s.edit(func(c *consolidation.Cluster) { c.NodeClasses = append(c.NodeClasses, class) })
}

func TestANewNodeGetsTheLabelsThatItsPoolsNodesDo(t *testing.T) {
	needs := func(s *scene, key, value string) { s.web.NodeSelector = map[string]string{key: value} }
	play(t, newWitnessed, []variant{
		{"one that a controller adds", func(s *scene) { s.labelBoth("ready", "true"); needs(s, "ready", "true") }, bySmall},
		{"but not one node's own", func(s *scene) { s.a.Labels["ready"] = "true"; needs(s, "ready", "true") }, byNone},
		{"nor one on which they differ", func(s *scene) { s.a.Labels["ready"], s.b.Labels["ready"] = "true", "no"; needs(s, "ready", "true") }, byNone},
		{"a node that is not ready has no say", func(s *scene) { s.a.Labels["ready"], s.b.NotReady = "true", true; needs(s, "ready", "true") }, bySmall},
		{"one that tells of the machine holds for its type alone", func(s *scene) {
			s.labelBoth("example.com/gpu-model", "l4")
			needs(s, "example.com/gpu-model", "l4")
		}, byLarge},
		{"or for its family, if it tells of the chips", func(s *scene) {
			s.medium.Labels[family], s.large.Labels[family], s.small.Labels[family] = "g5", "g5", "m5"
			s.labelBoth(family, "g5")
			s.labelBoth("nvidia.com/gpu.present", "true")
			needs(s, "nvidia.com/gpu.present", "true")
		}, byMedium},
		{"a word within another says nothing", func(s *scene) { s.labelBoth("research", "true"); needs(s, "research", "true") }, bySmall},
		{"another type may have the label after all", func(s *scene) {
			s.labelBoth("default-disk", "true")
			s.web.NodeAffinity = scheduling.NodeAffinity{{MatchExpressions: requirement("default-disk", scheduling.NotIn, "true")}}
		}, byNone},
		{"one that the template no longer has is gone", func(s *scene) {
			s.labelBoth("tier", "old")
			s.onBoth(func(n *scheduling.Node) { s.Claim(n.Name).Requirements = requirement("tier", scheduling.In, "old") })
			needs(s, "tier", "old")
		}, byNone},
		{"a pod that shuns such a label has nowhere to go", func(s *scene) {
			s.labelBoth("ready", "true")
			s.web.NodeAffinity = scheduling.NodeAffinity{{MatchExpressions: requirement("ready", scheduling.DoesNotExist)}}
		}, byNone},
	})
}

func TestAnyKeyThatRepeatsTheZoneIsAnAlias(t *testing.T) {
	s := newWitnessed()
	s.onBoth(func(n *scheduling.Node) { n.Labels["disk.example.com/place"] = n.Labels[scheduling.LabelZone] })
	s.web.Volumes = []scheduling.Volume{{Name: "data", NodeAffinity: nodesWith("disk.example.com/place", "zone-c")}}
	assert.Equal(t, []string{"zone-c"}, s.replacement(t).Zones)
}

func TestAutoModesKeysAreAnsweredByKarpenters(t *testing.T) {
	s := newWitnessed()
	s.small.Labels["karpenter.k8s.aws/instance-category"], s.medium.Labels["karpenter.k8s.aws/instance-category"] = "t", "m"
	s.labelBoth("eks.amazonaws.com/instance-category", "m")
	s.require("eks.amazonaws.com/instance-category", scheduling.In, "m")
	assert.Equal(t, []string{"medium"}, s.replacement(t).InstanceTypes)
}

func TestANewNodeRunsWhatItsPoolsNodesDo(t *testing.T) {
	play(t, newWitnessed, []variant{
		{"a static pod of all", func(s *scene) { s.onBoth(func(n *scheduling.Node) { s.staticPod("proxy", n, 1001) }) }, byMedium},
		{"which takes no more than it asks", func(s *scene) { s.onBoth(func(n *scheduling.Node) { s.staticPod("proxy", n, 1000) }) }, bySmall},
		{"at its largest", func(s *scene) { s.staticPod("proxy", s.a, 100); s.staticPod("proxy", s.b, 1001) }, byMedium},
		{"not that of one", func(s *scene) { s.staticPod("probe", s.b, 1001) }, bySmall},
		{"unless it is the newest", func(s *scene) { s.staticPod("probe", s.b, 1001); s.b.Created = s.Now }, byMedium},
		{"a DaemonSet that selects a late label", func(s *scene) {
			s.labelBoth("ready", "true")
			s.DaemonSet("agent", 1001, 64).Template.NodeSelector = map[string]string{"ready": "true"}
		}, byMedium},
		{"even one that only some nodes get", func(s *scene) {
			s.b.Labels["ready"] = "true"
			s.DaemonSet("agent", 1001, 64).Template.NodeSelector = map[string]string{"ready": "true"}
		}, byMedium},
		{"but not one that none gets", func(s *scene) {
			s.DaemonSet("agent", 1001, 64).Template.NodeSelector = map[string]string{"ready": "true"}
		}, bySmall},
		{"a pod marked as a DaemonSet's, which need not move", func(s *scene) {
			s.onBoth(func(n *scheduling.Node) {
				s.Pod("sensor-"+n.Name, n.Name, 1001, 64).Annotations[scheduling.AnnotationDaemonSetPod] = "true"
			})
		}, byMedium},
		{"a pool without nodes runs what the others do", func(s *scene) {
			s.onBoth(func(n *scheduling.Node) { s.staticPod("proxy", n, 1001) })
			s.Pool("fresh").Weight = 10
		}, "single-node a -> medium@fresh; b: DoNotDisrupt"},
	})
}

func TestANewNodeIsTheSizeThatItsPoolsNodesShow(t *testing.T) {
	const disk = scheduling.EphemeralStorage
	listDisks := func(s *scene) {
		for _, it := range []*cloudprovider.InstanceType{s.small, s.medium, s.large} {
			it.Allocatable[disk] = 18 * scheduling.GiB
		}
		s.web.Requests[disk] = 50 * scheduling.GiB
		s.onBoth(func(n *scheduling.Node) { n.Allocatable[disk] = 90 * scheduling.GiB })
	}
	twoTypes := func(s *scene) {
		s.b.Labels[scheduling.LabelInstanceType], s.b.Allocatable[scheduling.CPU], s.b.Allocatable[scheduling.Memory] = "medium", 4000, 16*scheduling.GiB
	}
	play(t, newWitnessed, []variant{
		{"a low limit on pods holds for every type", func(s *scene) {
			s.onBoth(func(n *scheduling.Node) { n.Allocatable[scheduling.Pods] = 1 })
			s.DaemonSet("agent", 1, 1)
		}, byNone},
		{"so does a reservation", func(s *scene) { s.onBoth(func(n *scheduling.Node) { n.Allocatable[scheduling.CPU] -= 1001 }) }, byMedium},
		{"a larger disk on one type may be that type's own", listDisks, byLarge},
		{"on two, it is the pool's", func(s *scene) { listDisks(s); twoTypes(s) }, bySmall},
		{"unless they have disks of their own", func(s *scene) {
			listDisks(s)
			twoTypes(s)
			s.medium.Labels["karpenter.k8s.aws/instance-local-nvme"], s.large.Labels["karpenter.k8s.aws/instance-local-nvme"] = "100", "100"
		}, byMedium},
		{"a node that lacks nothing does not outweigh one that does", func(s *scene) { twoTypes(s); s.a.Allocatable[scheduling.CPU] -= 1001 }, byMedium},
		{"a network interface that pods do not get costs each type its share", func(s *scene) {
			s.small.Labels[family], s.small.Allocatable[scheduling.Pods], s.large.Allocatable[scheduling.Pods] = "m5", 29, 58
			s.onBoth(func(n *scheduling.Node) { n.Allocatable[scheduling.Pods] = 44 })
			for i := range 20 {
				s.Pod(fmt.Sprint("tiny-", i), "a", 1, 1)
			}
			s.options.Brakes.MaxReplacements = 1
		}, byMedium},
		{"a type that the catalog lacks still shows the limit", func(s *scene) {
			c := s.Node("c", "other", "large")
			c.Labels[scheduling.LabelInstanceType], c.Allocatable[scheduling.Pods] = "newest", 0
			s.Pool("other").Weight, s.Pool("other").Disruption.ConsolidateAfter = 10, nodepool.Never
		}, bySmall + "; c: ConsolidationDisabled"},
		{"or if the node class says so", func(s *scene) { listDisks(s); s.nodeClass(nodepool.NodeClass{Disk: 100 * scheduling.GiB}) }, bySmall},
		{"a class that has shrunk since they started wins", func(s *scene) { listDisks(s); s.nodeClass(nodepool.NodeClass{Disk: 20 * scheduling.GiB}) }, byNone},
		{"the class's kubelet reserves", func(s *scene) {
			s.nodeClass(nodepool.NodeClass{Kubelet: nodepool.Kubelet{SystemReserved: scheduling.Resources{scheduling.CPU: 1001}}})
		}, byMedium},
		{"and keeps a threshold", func(s *scene) {
			s.nodeClass(nodepool.NodeClass{Kubelet: nodepool.Kubelet{EvictionHard: map[string]string{"memory.available": "90%"}}})
		}, byMedium},
		{"and counts pods by the core", func(s *scene) {
			s.pool.Template.Kubelet.PodsPerCore = 1
			s.Pod("web-2", "a", 1, 1)
			s.DaemonSet("agent", 1, 1)
			s.options.Brakes.MaxReplacements = 1
		}, byMedium},
		{"a computed setting leaves only the types that run", func(s *scene) {
			s.nodeClass(nodepool.NodeClass{Kubelet: nodepool.Kubelet{Computed: true}})
		}, byLarge + " | not a plain number"},
		{"a driver without a limit in the catalog gets the cluster's lowest", func(s *scene) {
			s.spare("c", "large").VolumeLimits, s.medium.VolumeLimits, s.large.VolumeLimits = map[string]int{"disk": 1}, map[string]int{"disk": 2}, map[string]int{"disk": 2}
			s.web.Volumes = []scheduling.Volume{{Name: "x", Driver: "disk"}, {Name: "y", Driver: "disk"}}
		}, byMedium},
		{"a feature is known only of the types that declare it", func(s *scene) {
			s.onBoth(func(n *scheduling.Node) { n.Features = []string{"Resize"} })
			s.web.Features = []string{"Resize"}
		}, byLarge},
	})
}

func TestANodeClassNarrowsWhatIsLaunched(t *testing.T) {
	reserve := func(s *scene) {
		s.medium.Offerings = append(s.medium.Offerings, cloudprovider.Offering{Zone: "zone-a", CapacityType: cloudprovider.Reserved, ReservationID: "block", Remaining: 1})
	}
	play(t, newWitnessed, []variant{
		{"to the types that have an image", func(s *scene) {
			s.small.Labels[scheduling.LabelArch] = "arm64"
			s.nodeClass(nodepool.NodeClass{Images: []scheduling.Requirements{requirement(scheduling.LabelArch, scheduling.In, "amd64")}})
		}, byMedium},
		{"to the zones that have a subnet", func(s *scene) {
			s.web.NodeSelector = map[string]string{scheduling.LabelZone: "zone-a"}
			s.nodeClass(nodepool.NodeClass{Zones: []string{"zone-b"}})
		}, byNone},
		{"to its own reservations", func(s *scene) { reserve(s); s.nodeClass(nodepool.NodeClass{Reservations: map[string]time.Time{}}) }, bySmall},
		{"of which a capacity block is one", func(s *scene) {
			reserve(s)
			s.nodeClass(nodepool.NodeClass{Reservations: map[string]time.Time{"block": s.Now.Add(2 * time.Hour)}})
		}, "single-node a -> medium/reserved; b: DoNotDisrupt"},
		{"until its last hour", func(s *scene) {
			reserve(s)
			s.nodeClass(nodepool.NodeClass{Reservations: map[string]time.Time{"block": s.Now.Add(59 * time.Minute)}})
		}, bySmall},
		{"a faulty one launches nothing", func(s *scene) { s.nodeClass(nodepool.NodeClass{Invalid: "spec: bad"}) }, byNone + " | EC2NodeClass default is faulty"},
	})
}

func TestARequirementThatTheCatalogCannotAnswerNeverWidens(t *testing.T) {
	const key = "karpenter.azure.com/sku-family"
	play(t, newWitnessed, []variant{
		{"only the types that are seen to meet it", func(s *scene) {
			s.labelBoth(key, "D")
			s.require(key, scheduling.In, "D")
		}, byLarge + " | the catalog does not know the label " + key},
		{"also for one that excludes", func(s *scene) { s.labelBoth(key, "D"); s.require(key, scheduling.NotIn, "N") }, byLarge},
	})
}

func TestACustomKeyTakesTheValueThatThePodsNeed(t *testing.T) {
	for name, allowed := range map[string]scheduling.Requirements{
		"In": requirement("team", scheduling.In, "blue", "red"), "Exists": requirement("team", scheduling.Exists), "NotIn": requirement("team", scheduling.NotIn, "blue"),
	} {
		s := newOversized()
		s.pool.Template.Requirements, s.a.Labels["team"], s.web.NodeSelector = allowed, "red", map[string]string{"team": "red"}
		assert.Equal(t, map[string]string{"team": "red"}, s.replacement(t).Labels, name)
	}
}

// Karpenter's manual splits a workload between spot and on-demand pools in this way.
func TestASpreadOverACustomKeyIsKept(t *testing.T) {
	s := newScene()
	s.require("share", scheduling.In, "1", "2", "3")
	for i, name := range []string{"a", "b", "c"} {
		s.Node(name, "default", lo.Ternary(name == "c", "large", "small")).Labels["share"] = fmt.Sprint(i + 1)
		s.Pod("web-"+name, name, 1500, 512).Spread = spreadOver("share", "web")
	}
	assert.Equal(t, map[string]string{"share": "3"}, s.replacement(t).Labels)
}

func TestASimulationDoesNotForgetAPoolThatItHasEmptied(t *testing.T) {
	s := newScene()
	s.Node("idle", "tight", "large").Allocatable[scheduling.Pods] = 0
	s.loaded("a", "default", "large", 500)
	s.loaded("b", "default", "large", 7600)
	s.require(scheduling.LabelInstanceType, scheduling.In, "large")
	simulation := s.simulate(t)
	assert.Equal(t, []string{"a", "b"}, lo.Map(simulation.Final.Nodes, func(n scheduling.Node, _ int) string { return n.Name }))
	assert.LessOrEqual(t, simulation.LowerBound, simulation.CostAfter)
}

func TestExplainSaysWhereEachAssumptionCameFrom(t *testing.T) {
	s := newWitnessed()
	s.labelBoth("ready", "true")
	s.onBoth(func(n *scheduling.Node) { s.staticPod("proxy", n, 100); n.Allocatable[scheduling.CPU] = 7000 })
	s.nodeClass(nodepool.NodeClass{Zones: []string{"zone-a"}, Kubelet: nodepool.Kubelet{MaxPods: 20}})
	e, err := s.planner(t).Explain(t.Context(), s.cluster(), "a")
	require.NoError(t, err)
	assert.Equal(t, []string{
		"is in a zone with a subnet: zone-a <- EC2NodeClass default",
		"has the labels ready=true <- the pool's 2 nodes",
		"has cpu 7 as large, not 8 <- the least that a running node of the type reports",
		"has cpu 1 as small, not 2 (and likewise as 1 more) <- the pool's 2 nodes, carried over to other types",
		"has pods 20 as large, not 110 (and likewise as 2 more) <- EC2NodeClass default",
		"runs the static pod default/proxy (cpu=100m,memory=64Mi) <- the pool's 2 nodes",
		"is otherwise as listed <- the catalog and the pool's template",
	}, lo.Map(e.Assumptions, func(a consolidation.Assumption, _ int) string { return a.Claim + " <- " + a.Source }))
}
