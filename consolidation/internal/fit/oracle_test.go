package fit

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// oracle is kube-scheduler's filters in their plainest form: every question
// walks every pod, and nothing is grouped, counted ahead or remembered.
type oracle struct {
	in    Input
	nodes []oracleNode // by NodeID
	// pods are those of the model by PodID, then the DaemonSet pods of launched nodes.
	pods []scheduling.Pod
	// due are DaemonSet pods that do not exist yet. They hold room and ports, and nothing else.
	due []scheduling.Pod
}

type oracleNode struct {
	scheduling.Node
	draining, gone bool
}

func newOracle(in Input, m *Model) *oracle {
	o := &oracle{in: in}
	for p := range PodID(m.NumPods()) {
		o.pods = append(o.pods, *m.Pod(p))
	}
	for _, n := range in.Nodes {
		o.nodes = append(o.nodes, oracleNode{Node: *n})
		for _, d := range o.daemonsFor(n) {
			if !slices.ContainsFunc(podsOn(o.pods, n), func(p scheduling.Pod) bool { return p.Owner == d.Owner }) {
				o.due = append(o.due, d)
			}
		}
	}
	return o
}

func (o *oracle) clone() *oracle {
	return &oracle{in: o.in, nodes: slices.Clone(o.nodes), pods: slices.Clone(o.pods), due: o.due}
}

func (o *oracle) daemonsFor(n *scheduling.Node) (pods []scheduling.Pod) {
	for _, ds := range o.in.DaemonSets {
		p := ds.Template
		p.Namespace, p.NodeName, p.Owner = ds.Namespace, n.Name, scheduling.Owner{Kind: scheduling.KindDaemonSet, Name: ds.Name}
		if p.Selects(n) && tolerated(&p, n) {
			pods = append(pods, p)
		}
	}
	return pods
}

func (o *oracle) launch(n scheduling.Node) {
	o.nodes, o.pods = append(o.nodes, oracleNode{Node: n}), append(o.pods, o.daemonsFor(&n)...)
}

func (o *oracle) drain(n NodeID) {
	node := &o.nodes[n]
	node.draining, node.Taints = true, append(slices.Clone(node.Taints), o.in.DrainTaint)
	for p := range o.pods {
		if o.pods[p].NodeName == node.Name && !o.pods[p].TiedToNode() {
			o.pods[p].NodeName = ""
		}
	}
}

// place binds the pod. Away from home it is a successor, and so not terminating.
func (o *oracle) place(m *Model, p PodID, n NodeID) {
	o.pods[p].NodeName = o.nodes[n].Name
	o.pods[p].Terminating = m.Pod(p).Terminating && m.Home(p) == n
}

func podsOn(pods []scheduling.Pod, n *scheduling.Node) []scheduling.Pod {
	return lo.Filter(pods, func(p scheduling.Pod, _ int) bool { return p.NodeName == n.Name })
}

// placement is a pod on a node that exists.
type placement struct {
	pod  *scheduling.Pod
	node *scheduling.Node
}

func (o *oracle) placements() (all []placement) {
	for n := range o.nodes {
		for p := range o.pods {
			if !o.nodes[n].gone && o.pods[p].NodeName == o.nodes[n].Name {
				all = append(all, placement{&o.pods[p], &o.nodes[n].Node})
			}
		}
	}
	return all
}

// verdict returns the first rule, in kube-scheduler's order, by which the node refuses the pod.
func (o *oracle) verdict(pod PodID, node NodeID) Rule {
	p, n := &o.pods[pod], &o.nodes[node].Node
	neighbours := slices.Concat(podsOn(o.pods, n), podsOn(o.due, n))
	switch {
	case o.nodes[node].draining || o.nodes[node].gone:
		return Draining
	case n.Cordoned && !p.Tolerates(scheduling.Taint{Key: "node.kubernetes.io/unschedulable", Effect: scheduling.NoSchedule}):
		return Cordon
	case !tolerated(p, n):
		return Taint
	case !p.Selects(n):
		return NodeAffinity
	case slices.ContainsFunc(neighbours, func(q scheduling.Pod) bool { return portsClash(p, &q) }):
		return HostPort
	case !hasRoom(p, n, neighbours):
		return Room
	case !withinVolumeLimits(p, n, neighbours):
		return VolumeLimit
	case slices.ContainsFunc(p.Volumes, func(v scheduling.Volume) bool { return !v.NodeAffinity.Matches(n) }):
		return VolumeAffinity
	case !o.spreads(p, n):
		return Spread
	case !o.hasCompany(p, n):
		return PodAffinity
	case slices.ContainsFunc(o.placements(), func(q placement) bool { return o.repels(placement{p, n}, q) }):
		return PodAntiAffinity
	case slices.ContainsFunc(o.placements(), func(q placement) bool { return o.repels(q, placement{p, n}) }):
		return ExistingAntiAffinity
	case !lo.Every(n.Features, p.Features):
		return DeclaredFeature
	case slices.ContainsFunc(o.in.Vetoes, func(v Veto) bool { return v.Refusal(p.Labels, n.Labels) != "" }):
		return Vetoed
	}
	return None
}

func tolerated(p *scheduling.Pod, n *scheduling.Node) bool {
	return lo.EveryBy(n.Taints, func(t scheduling.Taint) bool { return t.Effect == scheduling.PreferNoSchedule || p.Tolerates(t) })
}

func portsClash(p, q *scheduling.Pod) bool {
	everywhere := func(ip string) bool { return ip == "" || ip == "0.0.0.0" }
	for _, a := range p.HostPorts {
		for _, b := range q.HostPorts {
			if a.Port == b.Port && cmp.Or(a.Protocol, "TCP") == cmp.Or(b.Protocol, "TCP") && (a.IP == b.IP || everywhere(a.IP) || everywhere(b.IP)) {
				return true
			}
		}
	}
	return false
}

func hasRoom(p *scheduling.Pod, n *scheduling.Node, neighbours []scheduling.Pod) bool {
	for name, amount := range p.Requests {
		used := lo.SumBy(neighbours, func(q scheduling.Pod) int64 { return q.Requests[name] })
		if amount > 0 && used+amount > n.Allocatable[name] {
			return false
		}
	}
	return int64(len(neighbours)) < n.Allocatable[scheduling.Pods]
}

func withinVolumeLimits(p *scheduling.Pod, n *scheduling.Node, neighbours []scheduling.Pod) bool {
	for driver, limit := range n.VolumeLimits {
		count := func(pods []scheduling.Pod) int {
			named, unnamed := map[string]bool{}, 0
			for _, q := range pods {
				for _, v := range q.Volumes {
					switch {
					case v.Driver != driver:
					case v.Name == "":
						unnamed++
					default:
						named[v.Name] = true
					}
				}
			}
			return len(named) + unnamed
		}
		if after := count(append(slices.Clip(neighbours), *p)); after > count(neighbours) && after > limit {
			return false
		}
	}
	return true
}

func (o *oracle) spreads(p *scheduling.Pod, n *scheduling.Node) bool {
	hard := lo.Reject(p.Spread, func(c scheduling.SpreadConstraint, _ int) bool { return c.ScheduleAnyway })
	labelled := func(n *scheduling.Node) bool {
		return lo.EveryBy(hard, func(c scheduling.SpreadConstraint) bool { return lo.HasKey(n.Labels, c.TopologyKey) })
	}
	for _, c := range hard {
		if !labelled(n) {
			return false
		}
		counts := map[string]int{}
		for _, other := range o.nodes {
			if other.gone || !labelled(&other.Node) || !c.IgnoreNodeAffinity && !p.Selects(&other.Node) || c.HonorTaints && !tolerated(p, &other.Node) {
				continue
			}
			counts[other.Labels[c.TopologyKey]] += lo.CountBy(podsOn(o.pods, &other.Node), func(q scheduling.Pod) bool { return spreadCounts(p, c, &q) })
		}
		lowest := slices.Min(append(slices.Collect(maps.Values(counts)), math.MaxInt32))
		if len(counts) < int(c.MinDomains) {
			lowest = 0
		}
		if counts[n.Labels[c.TopologyKey]]+lo.Ternary(c.Selector.Matches(p.Labels), 1, 0)-lowest > int(c.MaxSkew) {
			return false
		}
	}
	return true
}

func spreadCounts(p *scheduling.Pod, c scheduling.SpreadConstraint, q *scheduling.Pod) bool {
	if q.Terminating || q.Namespace != p.Namespace || !c.Selector.Matches(q.Labels) || !agree(p, q, c.MatchLabelKeys, true) {
		return false
	}
	return len(c.Selector.MatchLabels)+len(c.Selector.MatchExpressions)+len(lo.PickByKeys(p.Labels, c.MatchLabelKeys)) > 0
}

// agree reports whether q has, or lacks, p's value for each of the keys that p has.
func agree(p, q *scheduling.Pod, keys []string, same bool) bool {
	return lo.EveryBy(keys, func(key string) bool {
		return !lo.HasKey(p.Labels, key) || (lo.HasKey(q.Labels, key) && q.Labels[key] == p.Labels[key]) == same
	})
}

func (o *oracle) termPicks(p *scheduling.Pod, t scheduling.PodAffinityTerm, q *scheduling.Pod) bool {
	namespace, _ := lo.Find(o.in.Namespaces, func(ns scheduling.Namespace) bool { return ns.Name == q.Namespace })
	covered := slices.Contains(t.Namespaces, q.Namespace) ||
		t.NamespaceSelector.Matches(lo.Assign(namespace.Labels, map[string]string{"kubernetes.io/metadata.name": q.Namespace})) ||
		len(t.Namespaces) == 0 && t.NamespaceSelector == nil && q.Namespace == p.Namespace
	return covered && t.Selector.Matches(q.Labels) && agree(p, q, t.MatchLabelKeys, true) && agree(p, q, t.MismatchLabelKeys, false)
}

func together(key string, a, b *scheduling.Node) bool {
	return lo.HasKey(a.Labels, key) && lo.HasKey(b.Labels, key) && a.Labels[key] == b.Labels[key]
}

func (o *oracle) repels(holder, other placement) bool {
	return slices.ContainsFunc(holder.pod.AntiAffinity, func(t scheduling.PodAffinityTerm) bool {
		return t.Weight == 0 && together(t.TopologyKey, holder.node, other.node) && o.termPicks(holder.pod, t, other.pod)
	})
}

func (o *oracle) hasCompany(p *scheduling.Pod, n *scheduling.Node) bool {
	terms := lo.Filter(p.Affinity, func(t scheduling.PodAffinityTerm, _ int) bool { return t.Weight == 0 })
	meetsAll := func(q *scheduling.Pod) bool {
		return lo.EveryBy(terms, func(t scheduling.PodAffinityTerm) bool { return o.termPicks(p, t, q) })
	}
	company := lo.Filter(o.placements(), func(q placement, _ int) bool { return meetsAll(q.pod) })
	met, first := true, meetsAll(p)
	for _, t := range terms {
		if !lo.HasKey(n.Labels, t.TopologyKey) {
			return false
		}
		met = met && slices.ContainsFunc(company, func(q placement) bool { return together(t.TopologyKey, n, q.node) })
		first = first && !slices.ContainsFunc(company, func(q placement) bool { return lo.HasKey(q.node.Labels, t.TopologyKey) })
	}
	return met || first
}
