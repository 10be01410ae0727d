package consolidation_test

import (
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestAReplacementListsEveryCheaperLaunch(t *testing.T) {
	s := newOversized()
	s.DaemonSet("agent", 100, 64)

	cmd := s.command(t)

	name := "default-" + cmd.ID + "-1"
	assert.Equal(t, consolidation.Command{
		ID: cmd.ID, Method: consolidation.MethodSingleNode, Reason: nodepool.ReasonUnderutilized, Nodes: []string{"a"},
		Targets: []consolidation.Target{{Node: "a", UID: s.a.UID, NodePool: "default", Price: 0.40}},
		Replacements: []consolidation.Replacement{{
			Name: name, NodePool: "default", InstanceTypes: []string{"small", "medium"}, Zones: []string{"zone-a", "zone-b", "zone-c"},
			CapacityTypes: []cloudprovider.CapacityType{cloudprovider.OnDemand}, MaxPrice: 0.20,
			Cheapest: consolidation.Launch{InstanceType: "small", Zone: "zone-a", CapacityType: cloudprovider.OnDemand, Price: 0.10},
			Requests: scheduling.Resources{scheduling.CPU: 1100, scheduling.Memory: 1088 * scheduling.MiB, scheduling.Pods: 2},
		}},
		Moves: []consolidation.Move{{Pod: "default/web-1", From: "a", To: name}}, MovesPredicted: true,
		Savings: 0.30, Outages: []string{"default/ReplicaSet/web"},
	}, cmd)
}

func TestACommandsIDFollowsItsNodes(t *testing.T) {
	s := newOversized()
	first := s.command(t).ID

	s.Now = s.Now.Add(time.Hour)
	s.Pod("web-2", "a", 1500, 1)
	assert.Equal(t, first, s.command(t).ID, "the same node, for the same reason")

	s.a.UID = "reborn"
	assert.NotEqual(t, first, s.command(t).ID)
}

func TestZonesThatWouldBreakACommandAreLeftOut(t *testing.T) {
	for name, given := range map[string]func(*scene){
		"too dear there": func(s *scene) { s.small.Offerings[1].Price = 0.40 },
		"a DaemonSet there leaves no room": func(s *scene) {
			s.DaemonSet("agent", 1500, 1).Template.NodeSelector = map[string]string{scheduling.LabelZone: "zone-b"}
		},
		"the pool forbids it": func(s *scene) { s.require(scheduling.LabelZone, scheduling.NotIn, "zone-b") },
		"a pod there repels it": func(s *scene) {
			s.spare("x", "small", "zone-b")
			s.Pod("db-1", "x", 1, 1).AntiAffinity = affinityTerm(scheduling.LabelZone, "web")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newOversized()
			given(s)
			assert.Equal(t, []string{"zone-a", "zone-c"}, s.replacement(t).Zones)
		})
	}
}

func TestAReplacementHoldsItsPodsForLess(t *testing.T) {
	const toMedium = "single-node a -> medium"
	play(t, newOversized, []variant{
		{"by memory too", func(s *scene) { s.web.Requests[scheduling.Memory] = 9 * scheduling.GiB }, toMedium},
		{"and by pod count", func(s *scene) { s.small.Allocatable[scheduling.Pods] = 1; s.Pod("web-2", "a", 1, 1) }, toMedium},
		{"a full fit is a fit", func(s *scene) { s.web.Requests[scheduling.CPU] = 2000 }, downsized},
		{"the same price is no saving", func(s *scene) { s.web.Requests[scheduling.CPU] = 4001 }, "a: NotCheaper | large at 0.4/h"},
		{"DaemonSets take their room", func(s *scene) { s.DaemonSet("agent", 1001, 1) }, toMedium},
		{"only where they would land", func(s *scene) {
			s.DaemonSet("agent", 1001, 1).Template.NodeSelector = map[string]string{scheduling.LabelInstanceType: "large"}
		}, downsized},
		{"they ask what their live pods ask", func(s *scene) {
			s.DaemonSet("agent", 1, 1)
			s.edit(func(c *consolidation.Cluster) { c.Pods[len(c.Pods)-1].Requests[scheduling.CPU] = 1001 })
		}, toMedium},
		{"running nodes correct the catalog's allocatable", func(s *scene) {
			b := s.Node("b", "default", "small")
			b.Allocatable[scheduling.CPU], b.Annotations[nodepool.AnnotationDoNotDisrupt] = 900, "true"
		}, toMedium + "; b: DoNotDisrupt"},
		{"a sold-out type is passed over", func(s *scene) { soldOut(s.small) }, toMedium},
	})
	play(t, newScene, []variant{{"equal sums are equal", func(s *scene) { // 0.1 + 0.2 > 0.3 in floating point
		s.options.Brakes.EvictionPrice = new(float64)
		s.Type("both", 6, 24, 0.30)
		s.loaded("a", "default", "small", 2000)
		s.loaded("b", "default", "medium", 4000)
	}, "a: NotCheaper; b: NotCheaper"}})
}

func TestAReplacementIsWhatItsPoolAllows(t *testing.T) {
	const toMedium, size = "single-node a -> medium", "example.com/size"
	start := func() *scene {
		s := newOversized()
		s.small.Labels[size], s.medium.Labels[size], s.large.Labels[size], s.a.Labels[size] = "2", "4", "8", "8"
		return s
	}
	play(t, start, []variant{
		{"In", func(s *scene) { s.require(size, scheduling.In, "4", "8") }, toMedium},
		{"NotIn", func(s *scene) { s.require(size, scheduling.NotIn, "2") }, toMedium},
		{"Gt", func(s *scene) { s.require(size, scheduling.Gt, "2") }, toMedium},
		{"Gte", func(s *scene) { s.require(size, scheduling.Gte, "2") }, downsized},
		{"Lt", func(s *scene) { s.small.Labels[size] = "9"; s.require(size, scheduling.Lt, "9") }, toMedium},
		{"Lte", func(s *scene) { s.small.Labels[size] = "9"; s.require(size, scheduling.Lte, "9") }, downsized},
		{"Exists", func(s *scene) { delete(s.small.Labels, size); s.require(size, scheduling.Exists) }, toMedium},
		{"DoesNotExist", func(s *scene) { s.small.Labels["gpu"] = "t4"; s.require("gpu", scheduling.DoesNotExist) }, toMedium},
		{"a custom key gets a value that the pods select", func(s *scene) {
			s.require("team", scheduling.In, "red")
			s.a.Labels["team"], s.web.NodeSelector = "red", map[string]string{"team": "red"}
		}, downsized},
		{"its taints must be tolerated", func(s *scene) { s.pool.Template.Taints = noSchedule("gpu") }, "a: Unschedulable"},
		{"its startup taints need not be", func(s *scene) { s.pool.Template.StartupTaints = noSchedule("cni") }, downsized},
		{"minValues is met by the cheaper types", func(s *scene) { s.require(size, scheduling.Exists).MinValues = 2 }, downsized},
		{"or the node stays", func(s *scene) { s.require(size, scheduling.Exists).MinValues = 3 }, "a: MinValues | needs 3 values of example.com/size"},
		{"a pool that is not ready launches nothing", func(s *scene) { s.pool.NotReady = true }, "a: Unschedulable"},
		{"nor one that is being deleted", func(s *scene) { s.pool.Deleting = true }, "a: Unschedulable"},
	})
}

func TestHeavierPoolsLaunchFirst(t *testing.T) {
	heavy := func(instanceType string) func(*scene) {
		return func(s *scene) {
			s.Pool("heavy").Weight = 10
			s.Pool("heavy").Template.Requirements = requirement(scheduling.LabelInstanceType, scheduling.In, instanceType)
		}
	}
	play(t, newOversized, []variant{
		{"even at a higher price", heavy("medium"), "single-node a -> medium@heavy"},
		{"unless it has nothing cheaper", heavy("large"), downsized},
		{"or refuses the pods", func(s *scene) { heavy("medium")(s); s.Pool("heavy").Template.Taints = noSchedule("gpu") }, downsized},
		{"or is at its limit", func(s *scene) { heavy("medium")(s); s.Pool("heavy").Limits = scheduling.Resources{scheduling.CPU: 0} }, downsized},
		{"of equal weights, the cheapest wins", func(s *scene) {
			s.require(scheduling.LabelInstanceType, scheduling.NotIn, "small")
			s.Pool("other")
		}, "single-node a -> small@other"},
		{"a static pool launches for no other", func(s *scene) { s.noLaunches(); s.Pool("fixed").Replicas = lo.ToPtr(0) }, "a: Unschedulable"},
	})
}

func TestLimitsCountAReplacementAtItsLargest(t *testing.T) {
	cores := func(n int64) scheduling.Resources { return scheduling.Resources{scheduling.CPU: n * scheduling.Core} }
	play(t, newOversized, []variant{
		{"a pool at its limit is credited with the command's nodes", func(s *scene) { s.pool.Limits = cores(8) }, downsized},
		{"one over it launches nothing", func(s *scene) { s.pool.Limits = cores(7) }, "a: PoolLimit | over its limit of 7 cpu"},
		{"but may still delete", func(s *scene) { s.pool.Limits = cores(7); s.spare("x", "small") }, "single-node a => x"},
		{"another pool gets no credit", func(s *scene) { s.noLaunches(); s.Pool("other").Limits = cores(1) }, "a: PoolLimit | small would take NodePool other"},
		{"a starting node counts", func(s *scene) { s.pool.Limits = cores(9); s.starting("new", "default", s.small) }, "a: PoolLimit"},
		{"so does an earlier command's launch", func(s *scene) {
			s.pool.Limits, s.pool.Disruption.Policy = scheduling.Resources{nodepool.Nodes: 2}, nodepool.WhenCheaper
			s.web.HostPorts = []scheduling.HostPort{{Port: 80}}
			s.Node("b", "default", "medium")
			s.Pod("web-2", "b", 1000, 1).HostPorts = s.web.HostPorts
		}, downsized + "; b: PoolLimit"},
	})

	s := newOversized()
	s.noLaunches()
	s.Pool("other").Limits = cores(3)
	assert.Equal(t, []string{"small"}, s.replacement(t).InstanceTypes, "medium is cheaper too, but over the limit")
}

func reserve(it *cloudprovider.InstanceType, remaining int) {
	it.Offerings = append(it.Offerings, cloudprovider.Offering{Zone: "zone-b", CapacityType: cloudprovider.Reserved, ReservationID: "r-1", Remaining: remaining})
}

func TestPricesAreWhatTheUserPays(t *testing.T) {
	overlay := func(overlays ...cloudprovider.Overlay) func(*scene) {
		return func(s *scene) { s.edit(func(c *consolidation.Cluster) { c.Overlays = overlays }) }
	}
	of := func(name string) scheduling.Requirements {
		return requirement(scheduling.LabelInstanceType, scheduling.In, name)
	}
	play(t, newOversized, []variant{
		{"spot comes before on-demand", func(s *scene) { s.Spot("medium", 0.15) }, "single-node a -> medium/spot"},
		{"unless it is no saving", func(s *scene) { s.Spot("medium", 0.45) }, downsized},
		{"a reservation comes before both", func(s *scene) { s.Spot("small", 0.03); reserve(s.large, 1) }, "single-node a -> large/reserved"},
		{"unless it is used up", func(s *scene) { reserve(s.large, 0) }, downsized},
		{"a node in one costs nothing", func(s *scene) {
			reserve(s.large, 0)
			s.a.Labels[nodepool.LabelCapacityType], s.a.Labels[scheduling.LabelZone] = "reserved", "zone-b"
		}, "a: NotCheaper"},
		{"an overlay discounts the node", overlay(cloudprovider.Overlay{Name: "plan", Requirements: of("large"), PriceAdjustment: "-80%"}), "a: NotCheaper"},
		{"or sets a replacement's price", overlay(cloudprovider.Overlay{Name: "deal", Requirements: of("medium"), Price: lo.ToPtr(0.05)}), "single-node a -> medium"},
		{"the heaviest overlay wins", overlay(
			cloudprovider.Overlay{Name: "deal", Requirements: of("medium"), Price: lo.ToPtr(0.05), Weight: 1},
			cloudprovider.Overlay{Name: "fee", Requirements: of("medium"), PriceAdjustment: "+0.01", Weight: 2},
		), downsized},
		{"an overlay adds capacity", func(s *scene) {
			s.web.Requests["example.com/fuse"] = 1
			overlay(cloudprovider.Overlay{Name: "fuse", Requirements: of("medium"), Capacity: scheduling.Resources{"example.com/fuse": 1}})(s)
		}, "single-node a -> medium"},
	})
}

func TestAllPoolsAndCommandsShareAReservation(t *testing.T) {
	s := newScene()
	reserve(s.large, 2)
	for _, pool := range []string{"red", "green", "blue"} {
		s.loaded(pool, pool, "large", 7000)
	}

	simulation := s.simulate(t)

	assert.InDelta(t, 0.40, simulation.CostAfter, 1e-9, "two of three nodes move into it")
	assert.Zero(t, simulation.Final.Catalog.InstanceTypes[2].Offerings[3].Remaining)
	assert.InDelta(t, 0.80, lo.SumBy(s.plan(t).Commands, func(cmd consolidation.Command) float64 { return cmd.Savings }), 1e-9)
}
