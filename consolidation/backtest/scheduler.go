package backtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/place"
	"github.com/dovetail/dovetail/internal/words"
	"github.com/dovetail/dovetail/scheduling"
)

// longWait is far more than a launch takes.
const longWait = 30 * time.Minute

func schedulable(p *scheduling.Pod) bool { return p.NodeName == "" && !p.Gated }

// schedule binds the pods that it can, and reports whether one has newly found no room. It preempts none.
func (f *fleet) schedule() (newlyWaiting bool) {
	if !f.stirred {
		return false
	}
	if len(f.podsWhere(schedulable)) > 0 {
		for p, node := range f.chooseNodes() {
			p.NodeName, p.Started = node, f.Now
			f.notePodEvent(node)
		}
	}
	waiting := map[string]time.Time{}
	for _, p := range f.podsWhere(schedulable) {
		since, known := f.waiting[p.Key()]
		waiting[p.Key()], p.NominatedNodeName, newlyWaiting = lo.Ternary(known, since, f.Now), "", newlyWaiting || !known
	}
	f.waiting, f.stirred = waiting, false
	return newlyWaiting
}

// chooseNodes takes the pods by priority, the nominated ones first and the rest at random. Each goes
// to its nominated node, or else to one of those with the best score.
func (f *fleet) chooseNodes() map[*scheduling.Pod]string {
	planner := &f.options.Executor.Planner
	nodes := lo.Map(lo.ToSlicePtr(f.Nodes), func(n *scheduling.Node, _ int) *scheduling.Node { return asScheduled(n) })
	state := fit.Compile(fit.Input{Nodes: nodes, Pods: f.Pods, Namespaces: f.Namespaces, Services: f.Services, Vetoes: vetoesOf(planner), Scores: true})
	model := state.Model()
	first, end := model.Residents(fit.Nowhere)
	queue := lo.Filter(lo.RangeFrom(first, int(end-first)), func(p fit.PodID, _ int) bool { return schedulable(model.Pod(p)) && model.Fault(p) == nil })
	f.random.Shuffle(len(queue), func(i, j int) { queue[i], queue[j] = queue[j], queue[i] })
	slices.SortStableFunc(queue, func(a, b fit.PodID) int {
		p, q := model.Pod(a), model.Pod(b)
		return cmp.Or(cmp.Compare(q.Priority, p.Priority), cmp.Compare(q.NominatedNodeName, p.NominatedNodeName))
	})
	chosen := map[*scheduling.Pod]string{}
	place.All(model, queue, func(p fit.PodID) bool {
		n := fit.NodeID(slices.IndexFunc(nodes, func(n *scheduling.Node) bool { return n.Name == model.Pod(p).NominatedNodeName }))
		if n == fit.Nowhere || !state.Fits(p, n) {
			best := state.Favourites(p, planner.Scoring == consolidation.MostAllocated)
			if len(best) == 0 {
				return false
			}
			n = best[f.random.IntN(len(best))]
		}
		state.Place(p, n)
		chosen[model.Pod(p)] = nodes[n].Name
		return true
	})
	return chosen
}

// asScheduled closes a node that is not ready or is being deleted, even to a pod that tolerates everything.
func asScheduled(n *scheduling.Node) *scheduling.Node {
	if n = market.AsScheduled(n); n.NotReady || n.Deleting {
		n = lo.ToPtr(*n)
		n.Allocatable = nil
	}
	return n
}

// vetoesOf has the scheduler keep to the rules that the planner was told of.
func vetoesOf(o *consolidation.Options) []fit.Veto {
	return lo.Map(slices.Sorted(maps.Keys(o.Constraints)), func(name string, _ int) (veto fit.Veto) {
		veto.PodLabels, veto.NodeLabels = o.Constraints[name].Reads()
		veto.Refusal = func(pod, node map[string]string) string {
			return lo.Ternary(o.Constraints[name].Permits(pod, node).Allowed(), "", name)
		}
		return veto
	})
}

// longWaits warns of the pods that no launch has helped, since a fleet that leaves pods out is cheap for no good reason.
func (f *fleet) longWaits() []string {
	stuck := lo.Keys(lo.PickBy(f.waiting, func(_ string, since time.Time) bool { return f.Now.Sub(since) > longWait }))
	if len(stuck) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s had waited for over half an hour in the end, and cost nothing; the first is %s", words.Plural(len(stuck), "pod"), slices.Min(stuck))}
}
