package plantest_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// A scene is a sound plan that a test then breaks, in the cluster or in the command.
// Nodes a and b, of 0.40 each, give way to one of 0.10. Their pods go to it and to node c.
type scene struct {
	plantest.Builder
	options         consolidation.Options
	pool            *nodepool.NodePool
	a, b, c         *scheduling.Node
	web1, web2, db1 *scheduling.Pod // on a, b and c
	small           *cloudprovider.InstanceType
	cmd             consolidation.Command
	replacement     *consolidation.Replacement
	earlier         []consolidation.Command
	kept            []consolidation.Kept
	classes         []nodepool.NodeClass
}

func newScene() *scene {
	s := &scene{}
	s.small = s.Type("small", 2, 8, 0.10)
	s.Type("large", 8, 32, 0.40)
	s.Spot("small", 0.10)
	s.Spot("large", 0.40)
	s.pool = s.Pool("default")
	s.a, s.b, s.c = s.Node("a", "default", "large"), s.Node("b", "default", "large", "zone-c"), s.Node("c", "default", "small")
	s.web1, s.web2, s.db1 = s.Pod("web-1", "a", 500, 512), s.Pod("web-2", "b", 500, 512), s.Pod("db-1", "c", 1000, 512)
	s.web1.Owner.Kind, s.web2.Owner.Kind = "Job", "Job" // which need no balance over zones
	s.cmd = consolidation.Command{
		ID: "merge", Method: consolidation.MethodMultiNode, Reason: nodepool.ReasonUnderutilized, Nodes: []string{"a", "b"},
		Targets: []consolidation.Target{{Node: "a", UID: s.a.UID, NodePool: "default"}, {Node: "b", UID: s.b.UID, NodePool: "default"}},
		Replacements: []consolidation.Replacement{{
			Name: "new", NodePool: "default", InstanceTypes: []string{"small"}, Zones: []string{"zone-a", "zone-b"},
			CapacityTypes: []cloudprovider.CapacityType{cloudprovider.OnDemand}, MaxPrice: 0.10,
			Cheapest: consolidation.Launch{InstanceType: "small", Zone: "zone-b", CapacityType: cloudprovider.OnDemand, Price: 0.10},
		}},
		Moves:   []consolidation.Move{{Pod: "default/web-1", From: "a", To: "c"}, {Pod: "default/web-2", From: "b", To: "new"}},
		Savings: 0.70,
	}
	s.replacement = &s.cmd.Replacements[0]
	s.kept = []consolidation.Kept{{Node: "c", Code: consolidation.CodeDestination, Message: "it receives pods"}}
	return s
}

func (s *scene) asCase() plantest.Case {
	cluster := s.Cluster()
	cluster.NodeClasses = s.classes
	return plantest.Case{Options: s.options, Cluster: cluster, Plan: consolidation.Plan{Commands: append(s.earlier, s.cmd), Kept: s.kept}}
}

func (s *scene) launchAs(kind cloudprovider.CapacityType) {
	s.replacement.CapacityTypes[0], s.replacement.Cheapest.CapacityType = kind, kind
}

func (s *scene) onSpot() {
	s.a.Labels[nodepool.LabelCapacityType], s.b.Labels[nodepool.LabelCapacityType] = "spot", "spot"
}

func (s *scene) shareDisk() {
	s.web1.Volumes = []scheduling.Volume{{Name: "data", ReadWriteOnce: true}}
	s.web2.Volumes = s.web1.Volumes
}

// asGroup gives the pool a node in each of the replacement's zones, and in no other.
func (s *scene) asGroup(group nodepool.Group) {
	s.pool.Group, s.b.Labels[scheduling.LabelZone] = &group, "zone-b"
}

func (s *scene) eachNode(change func(*scheduling.Node)) {
	lo.ForEach([]*scheduling.Node{s.a, s.b, s.c}, func(n *scheduling.Node, _ int) { change(n) })
}

// onlyB makes it a single-node command.
func (s *scene) onlyB() {
	s.cmd.Method, s.cmd.Nodes, s.cmd.Targets = consolidation.MethodSingleNode, s.cmd.Nodes[1:], s.cmd.Targets[1:]
	s.cmd.Moves, s.cmd.Savings = s.cmd.Moves[1:], 0.30
}

// provide makes it a launch for a pod that waits, and that only the new node would take.
func (s *scene) provide() *scheduling.Pod {
	s.options.Provision, s.cmd.Method, s.cmd.Nodes, s.cmd.Targets = true, consolidation.MethodProvision, nil, nil
	s.cmd.Moves = []consolidation.Move{{Pod: "default/job-1", To: "new"}}
	s.eachNode(func(n *scheduling.Node) { n.Cordoned = true })
	return s.Pod("job-1", "", 1500, 512)
}

func app(name string) *scheduling.Selector {
	return &scheduling.Selector{MatchLabels: map[string]string{"app": name}}
}

func term(key, workload string) []scheduling.PodAffinityTerm {
	return []scheduling.PodAffinityTerm{{TopologyKey: key, Selector: app(workload)}}
}

func inZone(zone string) scheduling.Requirements {
	return scheduling.Requirements{{Key: scheduling.LabelZone, Operator: scheduling.In, Values: []string{zone}}}
}

type breakage struct {
	invariant, complaint string
	apply                func(*scene)
}

func TestTheSceneIsSound(t *testing.T) {
	readers := lo.Reject(plantest.Invariants(), func(i plantest.Invariant, _ int) bool { return i.Name == "determinism" })
	s := newScene()
	assert.NoError(t, plantest.Verify(s.asCase(), readers...))
	s.asGroup(nodepool.Group{MinSize: 2, MaxSize: lo.ToPtr(4)})
	assert.NoError(t, plantest.Verify(s.asCase(), readers...))
	s = newScene()
	s.provide()
	assert.NoError(t, plantest.Verify(s.asCase(), invariant("provision")))
}

func TestARunningCommandsReplacementCountsWhereItWasLaunched(t *testing.T) {
	for launchedIn, balanced := range map[string]bool{"zone-a": true, "zone-b": false} {
		s := newScene()
		s.onlyB() // web-2 goes to zone-b
		s.web1.Owner.Kind, s.web2.Owner.Kind = scheduling.KindReplicaSet, scheduling.KindReplicaSet
		other := *s.replacement
		other.Name = "other" // at its cheapest, in zone-b too
		c := s.asCase()
		c.Cluster.InFlight = []consolidation.Command{{
			ID: "z", Nodes: []string{"a"}, Replacements: []consolidation.Replacement{other}, Moves: []consolidation.Move{{Pod: "default/web-1", From: "a", To: "other"}},
		}}
		c.Cluster.NodeClaims = append(c.Cluster.NodeClaims, nodepool.NodeClaim{
			Name: "other", Allocatable: s.small.Allocatable, Labels: map[string]string{nodepool.LabelNodePool: "default", scheduling.LabelZone: launchedIn},
		})

		err := plantest.Verify(c, invariant("preferences"))

		assert.Equal(t, balanced, err == nil, "%s: %v", launchedIn, err)
	}
}

func TestAPodThatARunningCommandHasNoMoveForMayGoToAnyZone(t *testing.T) {
	s := newScene()
	s.onlyB()
	s.web1.Owner.Kind, s.web2.Owner.Kind, s.replacement.Cheapest.Zone = scheduling.KindReplicaSet, scheduling.KindReplicaSet, "zone-a"
	c := s.asCase()
	require.ErrorContains(t, plantest.Verify(c, invariant("preferences")), "ends up with 2")

	c.Cluster.InFlight = []consolidation.Command{{ID: "z", Method: consolidation.MethodStatic, Nodes: []string{"a"}}}

	assert.NoError(t, plantest.Verify(c, invariant("preferences")))
}

func TestSurchargesCountTowardsThePriceOfEvictions(t *testing.T) {
	s := newScene() // it saves 0.70 and one node, with two evictions
	s.options.Brakes = nodepool.Brakes{EvictionPrice: lo.ToPtr(0.40), NodeSurcharge: 0.10}
	assert.NoError(t, plantest.Verify(s.asCase(), invariant("brakes")))
	s.options.Brakes.NodeSurcharge = 0.05
	assert.ErrorContains(t, plantest.Verify(s.asCase(), invariant("brakes")), "must save 0.75")
}

func TestInvariantsCatchBrokenPlans(t *testing.T) {
	for _, b := range slices.Concat(brokenCommands, brokenPlacements, brokenPurchases, brokenGroups, brokenNewNodes, brokenProvisions) {
		t.Run(b.invariant+"/"+b.complaint, func(t *testing.T) {
			s := newScene()
			b.apply(s)
			err := plantest.Verify(s.asCase(), invariant(b.invariant))
			require.ErrorContains(t, err, b.complaint)
			assert.True(t, strings.HasPrefix(err.Error(), b.invariant+": "))
		})
	}
}

var brokenCommands = []breakage{
	{"commands", "it removes 2 nodes", func(s *scene) { s.cmd.Method = consolidation.MethodSingleNode }},
	{"commands", "displaces 2 pods", func(s *scene) { s.cmd.Method, s.cmd.Reason = consolidation.MethodEmpty, nodepool.ReasonEmpty }},
	{"commands", "a is removed twice", func(s *scene) { s.cmd.Nodes = append(s.cmd.Nodes, "a") }},
	{"commands", "name and UID of a", func(s *scene) { s.a.UID = "reborn" }},
	{"commands", `name "c" is empty or taken`, func(s *scene) { s.replacement.Name = "c" }},

	{"candidates", "Unmanaged", func(s *scene) { delete(s.a.Labels, nodepool.LabelNodePool) }},
	{"candidates", "Invalid", func(s *scene) { s.web1.Invalid = "unreadable" }},
	{"candidates", "NotInitialized", func(s *scene) { delete(s.a.Labels, nodepool.LabelInitialized) }},
	{"candidates", "Deleting", func(s *scene) { s.Claim("a").Deleting = true }},
	{"candidates", "Nominated", func(s *scene) { s.Pod("job-1", "", 1, 1).NominatedNodeName = "a" }},
	{"candidates", "a must be kept as DoNotDisrupt", func(s *scene) { s.web1.Annotations[nodepool.AnnotationDoNotDisrupt] = "2h" }},
	{"candidates", "b must be kept as DoNotDisrupt", func(s *scene) { s.web2.Owner = scheduling.Owner{} }},
	{"candidates", "StaticPool", func(s *scene) { s.pool.Replicas = lo.ToPtr(3) }},
	{"candidates", "ConsolidationDisabled", func(s *scene) { s.pool.Disruption.ConsolidateAfter = nodepool.Never }},
	{"candidates", "ConsolidateAfter", func(s *scene) { s.pool.Disruption.ConsolidateAfter = 48 * time.Hour }},
	{"candidates", "has not drifted", func(s *scene) { s.cmd.Method = consolidation.MethodDrift }},

	{"pdbs", "does not let pod default/web-1 go", func(s *scene) { s.PDB("web", "0") }},
	{"pdbs", "under 2 budgets", func(s *scene) { s.PDB("web", "1"); s.PDB("db", "1").Selector = &scheduling.Selector{} }},
	{"pdbs", "budget default/web", func(s *scene) {
		s.PDB("web", "1").Status = &scheduling.PodDisruptionBudgetStatus{DisruptionsAllowed: 1, Stale: true}
	}},

	{"budgets", "2 nodes of pool default would be disrupted, and its budgets allow 1", func(s *scene) { s.pool.Disruption.Budgets = nil }},
	{"budgets", "3 nodes of pool default would be disrupted", func(s *scene) {
		s.pool.Disruption.Budgets, s.c.NotReady = []nodepool.Budget{{Nodes: "2"}}, true
	}},
	{"budgets", "allow 0", func(s *scene) {
		s.pool.Disruption.Budgets = []nodepool.Budget{{Nodes: "0", Schedule: "0 9 * * *", Duration: 8 * time.Hour}}
	}},

	{"policy", "policy WhenCheaper", func(s *scene) { s.pool.Disruption.Policy = nodepool.WhenCheaper }},
	{"policy", "policy WhenUnderutilized", func(s *scene) { s.onlyB(); s.pool.Disruption.Policy = nodepool.WhenUnderutilized }},
	{"preferences", "one of them loses some", func(s *scene) { // from 2, 1 and 1 to 2 and 2
		s.web1.Owner = scheduling.Owner{Kind: scheduling.KindReplicaSet, Name: "web"}
		s.web2.Owner = s.web1.Owner
		s.Pod("web-3", "c", 10, 10).Owner = s.web1.Owner
		s.Pod("web-4", s.Node("d", "default", "small", "zone-b").Name, 10, 10).Owner = s.web1.Owner
		s.kept = append(s.kept, consolidation.Kept{Node: "d", Code: consolidation.CodeNotCheaper, Message: "it is full"})
	}},
	{"policy", "policy Balanced", func(s *scene) { s.pool.Disruption.Policy, s.cmd.Savings = nodepool.Balanced, 0.2 }},
	{"policy", "policy Never", func(s *scene) {
		s.pool.Disruption.Policy = "Never"
		s.options.Policies = map[nodepool.PolicyName]consolidation.Policy{"Never": consolidation.PolicyFuncs{
			WorthFunc: func(consolidation.Proposal) consolidation.Verdict { return consolidation.Refuse("no") },
		}}
	}},

	{"brakes", "must save 0.75", func(s *scene) { s.options.Brakes.MinSavings = 0.75 }},
	{"brakes", "must save 1", func(s *scene) { s.pool.Annotations[nodepool.AnnotationEvictionPrice] = "0.5" }},
	{"brakes", "2 nodes into 1", func(s *scene) { s.options.Brakes.MaxNodes = 1 }},
	{"brakes", "must be 48h", func(s *scene) { s.options.Brakes.MinNodeAge = 48 * time.Hour }},
	{"brakes", "c is left with less than 30%", func(s *scene) { s.options.Brakes.HeadroomPercent = 30 }},
	{"brakes", "evictions to 2, and the cap is 1", func(s *scene) { s.options.EvictionCap = 1 }},
	{"brakes", "default/web would lose all", func(s *scene) { s.options.ForbidOutages = true }},

	{"static", "from 3 nodes to 2, and wants 3", func(s *scene) { s.pool.Replicas, s.cmd.Method = lo.ToPtr(3), consolidation.MethodStatic }},
	{"static", "loses 2 nodes and gains 1", func(s *scene) { s.pool.Replicas, s.cmd.Method = lo.ToPtr(3), consolidation.MethodDrift }},

	{"kept", "the plan lists []", func(s *scene) { s.kept = nil }},
	{"kept", "the first reason is DoNotDisrupt", func(s *scene) { s.c.Annotations[nodepool.AnnotationDoNotDisrupt] = "true" }},
	{"kept", "does not apply", func(s *scene) { s.kept[0].Code = consolidation.CodeStaticPool }},

	{"determinism", "gives another plan", func(s *scene) { s.cmd.ID = "made up" }},
	{"validate", "refused by itself", func(s *scene) { s.PDB("web", "0") }},
}

var brokenPlacements = []breakage{
	{"pods-placed", "the pods that need a home", func(s *scene) { s.Pod("web-3", "a", 1, 1) }},
	{"pods-placed", "cannot be moved", func(s *scene) { s.web1.Unsupported = "a resource claim" }},
	{"pods-placed", "may not receive pods", func(s *scene) { s.c.Deleting = true }},
	{"pods-placed", "on c: insufficient cpu", func(s *scene) { s.db1.Requests[scheduling.CPU], s.db1.Terminating = 1501, true }},
	{"pods-placed", "too many pods", func(s *scene) { s.c.Allocatable[scheduling.Pods] = 1 }},
	{"pods-placed", "cordoned", func(s *scene) { s.c.Cordoned = true }},
	{"pods-placed", "on new: a taint", func(s *scene) {
		s.pool.Template.Taints = []scheduling.Taint{{Key: "gpu", Effect: scheduling.NoExecute}}
	}},
	{"pods-placed", "on new: node affinity", func(s *scene) { s.web2.NodeSelector = map[string]string{scheduling.LabelZone: "zone-b"} }},
	{"pods-placed", "on new: insufficient cpu", func(s *scene) { // only in the zone that is not the cheapest
		s.DaemonSet("agent", 1600, 1).Template.NodeSelector = map[string]string{scheduling.LabelZone: "zone-a", scheduling.LabelHostname: "new"}
	}},
	{"pods-placed", "host port 80", func(s *scene) {
		s.web1.HostPorts, s.db1.HostPorts = []scheduling.HostPort{{Port: 80, IP: "10.0.0.1"}}, []scheduling.HostPort{{Port: 80, Protocol: "TCP"}}
	}},
	{"pods-placed", "out of reach", func(s *scene) {
		s.web1.Volumes = []scheduling.Volume{{Name: "data", NodeAffinity: scheduling.NodeAffinity{{MatchExpressions: inZone("zone-b")}}}}
	}},
	{"pods-placed", "on new: 2 volumes of disk", func(s *scene) { // a new node has the lowest limit seen
		s.c.VolumeLimits, s.web2.Volumes = map[string]int{"disk": 1}, []scheduling.Volume{{Name: "x", Driver: "disk"}, {Name: "y", Driver: "disk"}}
	}},
	{"pods-placed", "pod affinity", func(s *scene) { s.web2.Affinity = term(scheduling.LabelZone, "db") }},
	{"pods-placed", "web-2 does not fit on new: anti-affinity", func(s *scene) { s.web2.AntiAffinity = term(scheduling.LabelZone, "db") }},
	{"pods-placed", "web-1 does not fit on c: anti-affinity", func(s *scene) { // the other way, and from another namespace
		s.db1.Namespace, s.db1.AntiAffinity = "data", term(scheduling.LabelHostname, "web")
		s.db1.AntiAffinity[0].NamespaceSelector = &scheduling.Selector{}
	}},
	{"pods-placed", "nodes draining, pod default/web-2", func(s *scene) { // zone-c counts until b is gone
		s.replacement.Zones, s.replacement.Cheapest.Zone = []string{"zone-a"}, "zone-a"
		s.web2.Spread = []scheduling.SpreadConstraint{{TopologyKey: scheduling.LabelZone, MaxSkew: 1, Selector: app("web")}}
	}},
	{"pods-placed", "skew over kubernetes.io/hostname would be 2", func(s *scene) {
		s.Pod("web-3", "c", 1, 1)
		s.cmd.Moves[0], s.cmd.Moves[1] = s.cmd.Moves[1], s.cmd.Moves[0]
		s.web1.Spread = []scheduling.SpreadConstraint{{TopologyKey: scheduling.LabelHostname, MaxSkew: 1, Selector: app("web"), HonorTaints: true, MinDomains: 3}}
	}},
	{"pods-placed", "constraint never refuses", func(s *scene) {
		s.options.Constraints = map[string]consolidation.Constraint{"never": consolidation.ConstraintFunc{
			Func: func(_, _ map[string]string) consolidation.Verdict { return consolidation.Refuse("no") },
		}}
	}},
	{"pods-placed", "after [merge]", func(s *scene) { // the room on c is promised twice
		s.Node("d", "default", "small")
		s.Pod("job-1", "d", 600, 1)
		s.earlier = []consolidation.Command{{Nodes: []string{"d"}, Moves: []consolidation.Move{{Pod: "default/job-1", From: "d", To: "c"}}}}
	}},
	{"disks", "web-1 goes to c without default/web-2", (*scene).shareDisk},
	{"disks", "kube-scheduler could part", func(s *scene) { s.shareDisk(); s.cmd.Moves[0].To, s.cmd.MovesPredicted = "new", true }},
	{"waiting-pods", "default/job-1 had room on a", func(s *scene) { s.Pod("job-1", "", 4000, 1) }},
	{"preferences", "had at most 1 pods in a zone, and ends up with 2", func(s *scene) {
		s.web1.Owner.Kind, s.web2.Owner.Kind, s.replacement.Cheapest.Zone = scheduling.KindReplicaSet, scheduling.KindReplicaSet, "zone-a"
	}},
	{"preferences", "on one kubernetes.io/hostname", func(s *scene) {
		s.cmd.Moves[0].To = "new"
		s.web1.Spread = []scheduling.SpreadConstraint{{TopologyKey: scheduling.LabelHostname, MaxSkew: 1, Selector: app("web"), ScheduleAnyway: true}}
	}},
}

var brokenPurchases = []breakage{
	{"launches", "can launch nothing", func(s *scene) { s.pool.NotReady = true }},
	{"launches", "only deletions", func(s *scene) { s.options.DeleteOnly = true }},
	{"launches", "not on offer", func(s *scene) { s.small.Offerings[1].Unavailable = true }},
	{"launches", "in zone-a breaks its pool's requirement", func(s *scene) { s.pool.Template.Requirements = inZone("zone-b") }},
	{"launches", "minValues is 2", func(s *scene) {
		s.pool.Template.Requirements = scheduling.Requirements{{Key: scheduling.LabelInstanceType, Operator: scheduling.Exists, MinValues: 2}}
	}},

	{"limits", "from 18000 to 4000 cpu", func(s *scene) { s.pool.Limits = scheduling.Resources{scheduling.CPU: 17 * scheduling.Core} }},
	{"limits", "from 0 to 8000 cpu", func(s *scene) { // at its largest, and with no credit for another pool's nodes
		s.Pool("other").Limits = scheduling.Resources{scheduling.CPU: 4 * scheduling.Core}
		s.replacement.NodePool, s.replacement.InstanceTypes = "other", []string{"small", "large"}
	}},
	{"limits", "reservation r has 0 left", func(s *scene) {
		s.small.Offerings = append(s.small.Offerings, cloudprovider.Offering{Zone: "zone-b", CapacityType: cloudprovider.Reserved, ReservationID: "r"})
		s.replacement.Cheapest.ReservationID = "r"
	}},

	{"price", "not 0.75", func(s *scene) { s.cmd.Savings = 0.75 }},
	{"price", "costs from 0.1 to 0.4", func(s *scene) { s.replacement.InstanceTypes = []string{"small", "large"} }},
	{"price", "can cost 0.4, and the nodes cost 0.4", func(s *scene) {
		s.onlyB()
		s.replacement.InstanceTypes, s.replacement.MaxPrice = []string{"small", "large"}, 0.40
	}},
	{"price", "a costs nothing, and has pods", func(s *scene) { s.a.Labels[nodepool.LabelCapacityType], s.cmd.Savings = "reserved", 0.30 }},
	{"price", "price of a is unknown", func(s *scene) { s.a.Labels[scheduling.LabelInstanceType], s.cmd.Savings = "retired", 0.30 }},

	{"spot", "does not allow spot-to-spot", func(s *scene) { s.onSpot(); s.launchAs(cloudprovider.Spot) }},
	{"spot", "all spot, but new is [on-demand]", (*scene).onSpot},
	{"spot", "offers 1 spot types, and must offer 15", func(s *scene) {
		s.onSpot()
		s.onlyB()
		s.launchAs(cloudprovider.Spot)
		s.options.SpotToSpot = true
	}},
}

var brokenGroups = []breakage{
	{"groups", "from 3 nodes to 2, and its minimum is 3", func(s *scene) { s.asGroup(nodepool.Group{MinSize: 3}) }},
	{"groups", "4 nodes at once, and its maximum is 3", func(s *scene) { s.asGroup(nodepool.Group{MaxSize: lo.ToPtr(3)}) }},
	{"groups", "has no node.kubernetes.io/instance-type small", func(s *scene) {
		s.asGroup(nodepool.Group{})
		s.c.Labels[scheduling.LabelInstanceType] = "large"
	}},
	{"groups", "leaves out zone-a", func(s *scene) { s.asGroup(nodepool.Group{}); s.replacement.Zones = []string{"zone-b"} }},
	{"candidates", "a runs the control plane", func(s *scene) { s.a.Labels["node-role.kubernetes.io/etcd"] = "true" }},
	{"candidates", "a must be kept as NotReady", func(s *scene) { s.asGroup(nodepool.Group{}); s.a.NotReady = true }},
	{"candidates", "DoNotDisrupt", func(s *scene) { s.asGroup(nodepool.Group{}); s.web1.LocalVolumes = []string{"cache"} }},
	{"candidates", "DoNotDisrupt", func(s *scene) { s.asGroup(nodepool.Group{}); s.web1.Namespace = "kube-system" }},
	{"candidates", "DoNotDisrupt", func(s *scene) { s.web1.Annotations[scheduling.AnnotationSafeToEvict] = "on-completion" }},
	{"pods-placed", "the expendable pods are [default/job-1]", func(s *scene) { s.asGroup(nodepool.Group{}); s.Pod("job-1", "a", 1, 1).Priority = -11 }},
}

var brokenNewNodes = []breakage{
	{"pods-placed", "on new: insufficient cpu", func(s *scene) { // a DaemonSet that selects a late label
		s.eachNode(func(n *scheduling.Node) { n.Labels["ready"] = "true" })
		s.DaemonSet("agent", 1600, 1).Template.NodeSelector = map[string]string{"ready": "true", scheduling.LabelHostname: "new"}
	}},
	{"pods-placed", "on new: insufficient memory", func(s *scene) {
		s.cmd.Moves[0].To = "new"
		s.eachNode(func(n *scheduling.Node) {
			s.Pod("proxy-"+n.Name, n.Name, 1, 7500).Owner = scheduling.Owner{Kind: scheduling.KindNode, Name: n.Name}
		})
	}},
	{"pods-placed", "on new: node affinity", func(s *scene) { // one node's label is not the pool's
		s.b.Labels["ready"], s.web2.NodeSelector = "true", map[string]string{"ready": "true"}
	}},
	{"pods-placed", "in zone-a): with the nodes draining, pod default/web-2 does not fit on new: node affinity", func(s *scene) {
		s.eachNode(func(n *scheduling.Node) { n.Labels["place"] = n.Labels[scheduling.LabelZone] })
		s.web2.NodeSelector = map[string]string{"place": "zone-b"}
	}},
	{"pods-placed", "on new: too many pods", func(s *scene) { // the limit of the large nodes is the pool's
		s.c.Labels[nodepool.LabelNodePool], s.a.Allocatable[scheduling.Pods], s.b.Allocatable[scheduling.Pods], s.cmd.Moves[0].To = "", 1, 1, "new"
	}},
	{"pods-placed", "lacks a feature", func(s *scene) { s.b.Features, s.web2.Features = []string{"Resize"}, []string{"Resize"} }},
	{"launches", "its node class cannot launch", func(s *scene) {
		s.pool.Template.NodeClass = nodepool.NodeClassRef{Name: "default"}
		s.classes = []nodepool.NodeClass{{NodeClassRef: s.pool.Template.NodeClass, Zones: []string{"zone-b"}}}
	}},
}

var brokenProvisions = []breakage{
	{"provision", "provisioning is off", func(s *scene) { s.provide(); s.options.Provision = false }},
	{"provision", "no pod needs new", func(s *scene) { s.provide(); s.cmd.Moves = nil }},
	{"provision", "does not wait for a node", func(s *scene) { s.provide().Gated = true }},
	{"provision", "gets room twice", func(s *scene) { s.provide(); s.cmd.Moves = append(s.cmd.Moves, s.cmd.Moves[0]) }},
	{"provision", "has room on a already", func(s *scene) { s.provide(); s.a.Cordoned = false }},
	{"provision", "insufficient cpu", func(s *scene) { s.provide().Requests[scheduling.CPU] = 2500 }},
}
