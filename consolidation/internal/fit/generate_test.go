package fit

import (
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/scheduling"
)

// Names and values are few, so that selectors often match.
var (
	testZones      = []string{"a", "b", "c"}
	testNamespaces = []string{"red", "red", "red", "blue"}
	testTopologies = []string{hostname, zone, zone, "rack"}
	testFeatures   = []string{"Resize", "Restart"}
	testTaints     = []scheduling.Taint{
		{Key: "dedicated", Effect: scheduling.NoSchedule}, {Key: "dedicated", Value: "x", Effect: scheduling.NoExecute},
		{Key: "soft", Effect: scheduling.PreferNoSchedule},
	}
)

// scenario is a generated cluster, and the nodes that could be launched into it.
type scenario struct {
	Input
	offers []scheduling.Node // by OptionID: every type in every zone
}

type generator struct {
	t *rapid.T
	// rarity is, for each kind of rule, one in how many pods have it. With all common, the first filters would hide the rest.
	rarity map[string]int
}

func oneOf[T any](g *generator, options ...T) T {
	return rapid.SampledFrom(options).Draw(g.t, "option")
}

func (g *generator) oneIn(n int) bool { return rapid.IntRange(1, n).Draw(g.t, "chance") == n }

func (g *generator) upTo(least, most int) int { return rapid.IntRange(least, most).Draw(g.t, "count") }

// maybe makes one or two values for a pod that is to have the rule, and none for another.
func maybe[T any](g *generator, rule string, one func() T) []T {
	if g.rarity[rule] == 0 {
		g.rarity[rule] = oneOf(g, 50, 2, 4)
	}
	if !g.oneIn(g.rarity[rule]) {
		return nil
	}
	return lo.Times(oneOf(g, 1, 1, 2), func(int) T { return one() })
}

func drawScenario(t *rapid.T) scenario {
	g := &generator{t: t, rarity: map[string]int{}}
	sc := scenario{Input: Input{
		DrainTaint: drainTaint, Scores: g.oneIn(2), Preferences: oneOf(g, KeepApart, IgnorePreferences, RespectPreferences),
		Namespaces: []scheduling.Namespace{{Name: "blue", Labels: labels{"team": "x"}}},
	}}
	for i := range g.upTo(2, 6) {
		n := g.node(fmt.Sprint("n", i))
		if g.oneIn(10) {
			n.Labels[hostname] = "shared"
		} else if g.oneIn(15) {
			delete(n.Labels, hostname)
		}
		n.Cordoned = g.oneIn(12)
		sc.Nodes = append(sc.Nodes, &n)
	}
	for range g.upTo(1, 2) {
		instanceType := g.node("")
		for _, z := range testZones {
			instanceType.Labels = lo.Assign(instanceType.Labels, labels{zone: z})
			sc.offers = append(sc.offers, instanceType)
		}
	}
	for i := range g.upTo(0, 2) {
		g.addDaemonSet(&sc, fmt.Sprint("daemon", i))
	}
	for i := range g.upTo(2, 6) {
		g.addWorkload(&sc, fmt.Sprint("workload", i))
	}
	if g.oneIn(6) {
		key := oneOf(g, "rack", hostname)
		sc.Vetoes = []Veto{{PodLabels: []string{"revision"}, NodeLabels: []string{key}, Refusal: func(pod, node map[string]string) string {
			return lo.Ternary(pod["revision"] == "2" && (node[key] == "1" || node[key] == "n1"), "not here", "")
		}}}
	}
	return sc
}

func (g *generator) node(name string) scheduling.Node {
	n := scheduling.Node{
		Name: name, Labels: labels{hostname: name, zone: oneOf(g, testZones...), "rack": oneOf(g, "1", "2", "")},
		Allocatable: scheduling.Resources{
			scheduling.CPU: oneOf[int64](g, 8000, 4000, 1000), scheduling.Memory: oneOf[int64](g, 16, 4) * scheduling.GiB,
			scheduling.Pods: oneOf[int64](g, 30, 30, 4), gpu: oneOf[int64](g, 2, 0),
		},
		VolumeLimits: map[string]int{"disk": oneOf(g, 1, 2, 9), "file": oneOf(g, 9, 0)},
		Features:     oneOf(g, testFeatures, testFeatures[:1], nil),
	}
	if g.oneIn(8) {
		delete(n.Labels, oneOf(g, zone, "rack"))
	}
	if g.oneIn(5) {
		n.Taints = []scheduling.Taint{oneOf(g, testTaints...)}
	}
	return n
}

func (g *generator) addDaemonSet(sc *scenario, name string) {
	template := g.template()
	template.Volumes = nil
	sc.DaemonSets = append(sc.DaemonSets, scheduling.DaemonSet{Namespace: template.Namespace, Name: name, Template: template})
	for _, n := range sc.Nodes {
		if p := template; !g.oneIn(4) {
			p.Name, p.NodeName, p.Owner = name+"-"+n.Name, n.Name, scheduling.Owner{Kind: scheduling.KindDaemonSet, Name: name}
			sc.Pods = append(sc.Pods, p)
		}
	}
}

// addWorkload puts replicas anywhere, as a cluster's rules hold only at the time of scheduling.
func (g *generator) addWorkload(sc *scenario, name string) {
	p := g.template()
	for i := range g.upTo(1, 5) {
		if g.oneIn(4) { // a replica that differs in one respect must not share its siblings' class
			other := g.template()
			oneOf(g,
				func() { p.Labels = other.Labels }, func() { p.Requests = other.Requests }, func() { p.HostPorts = other.HostPorts },
				func() { p.Volumes = other.Volumes }, func() { p.NodeSelector = other.NodeSelector }, func() { p.Spread = other.Spread },
				func() { p.NodeAffinity = other.NodeAffinity }, func() { p.Tolerations = other.Tolerations },
				func() { p.Affinity = other.Affinity }, func() { p.AntiAffinity = other.AntiAffinity },
				func() { p.Features = other.Features },
			)()
		}
		p.Name, p.Owner = fmt.Sprint(name, "-", i), scheduling.Owner{Kind: scheduling.KindStatefulSet, Name: name}
		p.NodeName = lo.Ternary(g.oneIn(4), "", oneOf(g, sc.Nodes...).Name)
		p.Terminating, p.Phase = p.NodeName != "" && g.oneIn(8), lo.Ternary(g.oneIn(20), scheduling.Succeeded, "")
		sc.Pods = append(sc.Pods, p)
	}
}

func (g *generator) template() scheduling.Pod {
	p := scheduling.Pod{
		Namespace: oneOf(g, testNamespaces...),
		Labels:    lo.OmitByValues(labels{"app": oneOf(g, "web", "db"), "revision": oneOf(g, "1", "2", "")}, []string{""}),
		Requests: scheduling.Resources{
			scheduling.CPU: oneOf[int64](g, 100, 0, 500, 1000), scheduling.Memory: oneOf[int64](g, 100, 0, 2048) * scheduling.MiB,
			gpu: int64(len(maybe(g, "gpu", func() bool { return true }))),
		},
		HostPorts: maybe(g, "ports", func() scheduling.HostPort {
			return scheduling.HostPort{Port: oneOf[int32](g, 80, 80, 443), Protocol: oneOf(g, "", "TCP", "UDP"), IP: oneOf(g, "", "0.0.0.0", "127.0.0.1", "127.0.0.2")}
		}),
		Volumes: maybe(g, "volumes", func() scheduling.Volume {
			return scheduling.Volume{Name: oneOf(g, "", "v1", "v2"), Driver: oneOf(g, "disk", "disk", "file", ""), NodeAffinity: maybe(g, "volume zones", g.nodeTerm)}
		}),
		NodeAffinity:    maybe(g, "node affinity", g.nodeTerm),
		NodePreferences: maybe(g, "preferences", func() scheduling.NodePreference { return scheduling.NodePreference{Weight: 10, Term: g.nodeTerm()} }),
		Tolerations: maybe(g, "tolerations", func() scheduling.Toleration {
			return scheduling.Toleration{Key: oneOf(g, "dedicated", drainTaint.Key, ""), Exists: g.oneIn(2), Effect: oneOf(g, "", scheduling.NoSchedule)}
		}),
		Affinity:     maybe(g, "affinity", g.podTerm),
		AntiAffinity: maybe(g, "anti-affinity", g.podTerm),
		Spread:       maybe(g, "spread", g.spread),
		Features:     maybe(g, "features", func() string { return oneOf(g, testFeatures...) }),
	}
	if g.oneIn(10) {
		p.NodeSelector = oneOf(g, labels{zone: "a"}, labels{"rack": ""}, labels{hostname: "n1"})
	}
	return p
}

func (g *generator) nodeTerm() scheduling.NodeSelectorTerm {
	operator := oneOf(g, scheduling.NotIn, scheduling.In)
	if g.oneIn(6) {
		return scheduling.NodeSelectorTerm{MatchFields: scheduling.Requirements{{Key: scheduling.FieldNodeName, Operator: operator, Values: []string{"n0"}}}}
	}
	return scheduling.NodeSelectorTerm{MatchExpressions: scheduling.Requirements{oneOf(g,
		scheduling.Requirement{Key: zone, Operator: operator, Values: []string{oneOf(g, testZones...)}},
		scheduling.Requirement{Key: hostname, Operator: operator, Values: []string{"n1", "shared"}},
		scheduling.Requirement{Key: "rack", Operator: scheduling.Gt, Values: []string{"1"}},
		scheduling.Requirement{Key: oneOf(g, "rack", hostname), Operator: oneOf(g, scheduling.Exists, scheduling.DoesNotExist)},
	)}}
}

func (g *generator) selector() *scheduling.Selector {
	expression := func(operator scheduling.Operator, values ...string) *scheduling.Selector {
		return &scheduling.Selector{MatchExpressions: scheduling.Requirements{{Key: "app", Operator: operator, Values: values}}}
	}
	return oneOf(g, app("web"), app("db"), expression(scheduling.In, "web", "db"), expression(scheduling.NotIn, "db"),
		expression(scheduling.Exists), &scheduling.Selector{}, nil)
}

func (g *generator) podTerm() scheduling.PodAffinityTerm {
	return scheduling.PodAffinityTerm{
		TopologyKey: oneOf(g, testTopologies...), Selector: g.selector(), Weight: oneOf[int32](g, 0, 0, 0, 50),
		Namespaces:        oneOf(g, nil, nil, []string{"blue"}, []string{"red", "blue"}),
		NamespaceSelector: oneOf(g, nil, nil, nil, &scheduling.Selector{}, &scheduling.Selector{MatchLabels: labels{"team": "x"}}),
		MatchLabelKeys:    oneOf(g, nil, nil, []string{"revision"}),
		MismatchLabelKeys: oneOf(g, nil, nil, nil, []string{"revision"}),
	}
}

func (g *generator) spread() scheduling.SpreadConstraint {
	return scheduling.SpreadConstraint{
		TopologyKey: oneOf(g, testTopologies...), Selector: g.selector(), MaxSkew: oneOf[int32](g, 1, 1, 2), MinDomains: oneOf[int32](g, 0, 0, 3),
		MatchLabelKeys: oneOf(g, nil, nil, []string{"revision"}),
		ScheduleAnyway: g.oneIn(5), IgnoreNodeAffinity: g.oneIn(3), HonorTaints: g.oneIn(3),
	}
}

func (sc scenario) compile() *State {
	c := NewCompiler(sc.Input)
	for _, n := range sc.offers {
		c.AddOption(c.AddKind(&n), c.Vector(n.Allocatable), n.VolumeLimits, 0)
	}
	return c.Finish()
}

// launched returns the node that the option becomes.
func (sc scenario) launched(option OptionID, n int) scheduling.Node {
	node := sc.offers[option]
	node.Name, node.Labels = fmt.Sprint("new", n), maps.Clone(node.Labels)
	node.Labels[hostname] = node.Name
	return node
}

// podsWhere lists the pods that a plan could move and that meet the condition.
func podsWhere(s *State, condition func(PodID) bool) []PodID {
	return slices.DeleteFunc(lo.RangeFrom(PodID(0), s.Model().NumPods()), func(p PodID) bool { return s.Model().Pod(p).TiedToNode() || !condition(p) })
}

func homeless(s *State) []PodID {
	return podsWhere(s, func(p PodID) bool { return s.At(p) == Nowhere })
}

func allNodes(s *State) []NodeID { return lo.RangeFrom(NodeID(0), len(s.nodes)) }
