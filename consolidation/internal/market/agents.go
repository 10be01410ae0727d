package market

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/scheduling"
)

// An agent is a pod that comes with a node although no selector says that it will: a static pod,
// one marked as a DaemonSet's, or a DaemonSet's that selects a label which cannot be foreseen.
type agent struct {
	// pod selects by those labels alone that can be foreseen.
	pod *scheduling.Pod
	// daemonSet is its template, if it has one. Where that selects a node outright, the pod is counted already.
	daemonSet *scheduling.Pod
}

// An agentSet is the agents of one witness. A new node is like one of the witnesses, so it runs one set.
// Taking them whole spares matching pods from node to node, which their names do not allow.
type agentSet []agent

// Agents returns every pod that [Blueprint.AgentsOn] can. Their names lack a node's.
func (b *Blueprint) Agents() []*scheduling.Pod {
	return lo.Uniq(lo.Map(lo.Flatten(b.agentSets), func(a agent, _ int) *scheduling.Pod { return a.pod }))
}

// AgentsOn returns the pods that a new node runs beside those of the DaemonSets that select it: the heaviest set.
func (b *Blueprint) AgentsOn(n *scheduling.Node) (heaviest []*scheduling.Pod) {
	for _, set := range b.agentSets {
		pods := lo.FilterMap(set, func(a agent, _ int) (*scheduling.Pod, bool) {
			return a.pod, a.pod.Selects(n) && (a.daemonSet == nil || !a.daemonSet.Selects(n))
		})
		if weight(pods) > weight(heaviest) {
			heaviest = pods
		}
	}
	return heaviest
}

// WithoutAgentsRoom returns a node that has no pods yet, less the room that its agents will take.
func (b *Blueprint) WithoutAgentsRoom(n *scheduling.Node) *scheduling.Node {
	left := *n
	for _, p := range b.AgentsOn(AsScheduled(n)) {
		for name, amount := range lo.Assign(p.Requests, scheduling.Resources{scheduling.Pods: 1}) {
			left.Allocatable = with(left.Allocatable, name, left.Allocatable[name]-amount)
		}
	}
	return &left
}

// weight counts a core as 4 GiB, as general machines have it, and a pod's slot as a tenth of a core.
func weight(pods []*scheduling.Pod) float64 {
	return lo.SumBy(pods, func(p *scheduling.Pod) float64 {
		return 0.1 + float64(p.Requests[scheduling.CPU])/scheduling.Core + float64(p.Requests[scheduling.Memory])/(4*scheduling.GiB)
	})
}

// learnAgents takes a pool that has no witness to run what the cluster's other nodes do.
func learnAgents(b *Blueprint, s *survey) (agentSets []agentSet) {
	l := agentLearner{b, s.daemonSets, lo.CoalesceSliceOrEmpty(b.witnesses, s.witnesses), map[owner]bool{}, map[string]agent{}}
	static := lo.Map(usualStaticPods(l.witnesses), l.agentFor)
	for _, w := range l.witnesses {
		others := lo.Filter(w.tied, func(p *scheduling.Pod, _ int) bool { return !isStatic(p) && !l.foreseen(p) })
		set := slices.Concat(static, lo.Map(inOrder(others), l.agentFor))
		if len(set) > 0 && !slices.ContainsFunc(agentSets, func(other agentSet) bool { return slices.Equal(other, set) }) {
			agentSets = append(agentSets, set)
		}
	}
	return agentSets
}

// usualStaticPods returns as many as most witnesses run, or more if all the newest do, so that one node's
// own are left out. Of the witnesses that run that many, the heaviest counts.
func usualStaticPods(witnesses []*witness) []*scheduling.Pod {
	if len(witnesses) == 0 {
		return nil
	}
	count := func(w *witness, _ int) int { return lo.CountBy(w.tied, isStatic) }
	latest := lo.LatestBy(witnesses, func(w *witness) time.Time { return w.Created }).Created
	newest := lo.Filter(witnesses, func(w *witness, _ int) bool { return w.Created.Equal(latest) })
	median := slices.Sorted(slices.Values(lo.Map(witnesses, count)))[(len(witnesses)-1)/2]
	usual := max(median, slices.Min(lo.Map(newest, count)))

	sets := lo.FilterMap(witnesses, func(w *witness, i int) ([]*scheduling.Pod, bool) {
		return lo.Filter(w.tied, func(p *scheduling.Pod, _ int) bool { return isStatic(p) }), count(w, i) == usual
	})
	return inOrder(lo.MaxBy(sets, func(a, b []*scheduling.Pod) bool { return weight(inOrder(a)) > weight(inOrder(b)) }))
}

func isStatic(p *scheduling.Pod) bool { return p.Owner.Kind == scheduling.KindNode }

func inOrder(pods []*scheduling.Pod) []*scheduling.Pod {
	slices.SortFunc(pods, func(a, b *scheduling.Pod) int { return cmp.Compare(a.Key(), b.Key()) })
	return pods
}

// agentLearner makes one agent of the like pods of many witnesses.
type agentLearner struct {
	pool       *Blueprint
	daemonSets map[owner]*scheduling.Pod
	witnesses  []*witness     // whose pods are copied
	verdicts   map[owner]bool // of foreseen
	agents     map[string]agent
}

// selectorOf returns the pod's DaemonSet's template, or what the pod shows of it: its own affinity only pins it to its node.
func (l agentLearner) selectorOf(p *scheduling.Pod) *scheduling.Pod {
	return cmp.Or(l.daemonSets[owner{p.Namespace, p.Owner}], &scheduling.Pod{NodeSelector: p.NodeSelector})
}

// foreseen reports whether the pod is a DaemonSet's whose selector says on which new nodes it runs.
func (l agentLearner) foreseen(p *scheduling.Pod) bool {
	if p.Owner.Kind != scheduling.KindDaemonSet {
		return false
	}
	o := owner{p.Namespace, p.Owner}
	verdict, known := l.verdicts[o]
	if !known {
		_, verdict = l.foreseeable(l.selectorOf(p))
		l.verdicts[o] = verdict
	}
	return verdict
}

// foreseeable returns a pod that selects as p does by the labels that are known of every new node, and whether p reads no others.
func (l agentLearner) foreseeable(p *scheduling.Pod) (loosened scheduling.Pod, whole bool) {
	whole = true
	known := func(key string) bool {
		label, learnt := l.pool.learnt[l.pool.source(key)]
		ok := learnt && label.scope == nodelabel.PerPool || l.pool.Decides(key) || l.pool.isCustom(key) || perNode(key) ||
			slices.ContainsFunc(l.witnesses, func(w *witness) bool { return w.of != l.pool && w.of.template.names(key) })
		whole = whole && ok
		return ok
	}
	loosened.NodeSelector = lo.PickBy(p.NodeSelector, func(key, _ string) bool { return known(key) })
	for _, term := range p.NodeAffinity {
		left := lo.Filter(term.MatchExpressions, func(r scheduling.Requirement, _ int) bool { return known(r.Key) })
		if len(left) == 0 && len(term.MatchExpressions) > 0 { // an empty term would pick no node
			left = scheduling.Requirements{{Key: scheduling.LabelHostname, Operator: scheduling.Exists}}
		}
		loosened.NodeAffinity = append(loosened.NodeAffinity, scheduling.NodeSelectorTerm{MatchExpressions: left, MatchFields: term.MatchFields})
	}
	return loosened, whole
}

func (l agentLearner) agentFor(p *scheduling.Pod, _ int) agent {
	name := lo.Ternary(isStatic(p) || p.Owner.Name == "", strings.TrimSuffix(p.Name, "-"+p.NodeName), p.Owner.Name)
	identity := fmt.Sprint(p.Namespace, p.Owner.Kind, name, p.Requests, p.NodeSelector)
	if a, known := l.agents[identity]; known {
		return a
	}
	selector, template := l.selectorOf(p), *p
	loosened, _ := l.foreseeable(selector)
	template.Name, template.NodeName, template.NodeSelector, template.NodeAffinity = name, "", loosened.NodeSelector, loosened.NodeAffinity
	l.agents[identity] = agent{&template, lo.Ternary(p.Owner.Kind == scheduling.KindDaemonSet, selector, nil)}
	return l.agents[identity]
}
