package consolidation

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/internal/parallel"
)

const (
	// A replay places about this many pods over all its arrival orders, so that a small
	// command, where one stranded pod weighs more, is tried in more of them.
	alonePlacements    = 150
	togetherPlacements = 800
	minOrders          = 2
	maxOrders          = 32
	// nearbyPerKind is how many of the emptiest nodes of each kind take part when one command is replayed alone.
	nearbyPerKind = 96
	// parallelPlacements is the work from which arrival orders are worth a state of their own on each core.
	parallelPlacements = 8000
)

// rehearsals is what the gate needs to try commands as kube-scheduler would run them.
type rehearsals struct {
	scheduler *fit.Scheduler
	// arena is the nodes that can receive pods, and nearby the emptiest of them by kind.
	arena  []fit.NodeID
	nearby []nodesOfKind
}

type nodesOfKind struct {
	kind  fit.KindID
	nodes []fit.NodeID
}

func (r *run) newScheduler() *fit.Scheduler { return fit.NewScheduler(r.Scoring == MostAllocated) }

func (r *run) openRehearsals() {
	if !r.predicts() {
		return
	}
	r.scheduler = r.newScheduler()
	byKind := make([][]fit.NodeID, r.model.NumKinds())
	for _, n := range r.nodes {
		if r.destinationFor(MethodDrift, n) || n.launchedBy != nil && !n.deleting {
			k := r.state.Kind(n.id)
			r.arena, byKind[k] = append(r.arena, n.id), append(byKind[k], n.id)
		}
	}
	for k, nodes := range byKind {
		if len(nodes) > 0 {
			r.state.SortByRoom(nodes)
			r.nearby = append(r.nearby, nodesOfKind{fit.KindID(k), nodes[:min(len(nodes), nearbyPerKind)]})
		}
	}
}

func orders(placements, pods int) int { return min(max(placements/max(pods, 1), minOrders), maxOrders) }

// replayAlone runs the command with no other, and returns a pod that some arrival order strands, or nil.
func (r *run) replayAlone(c *command) *fit.PodID {
	if !r.predicts() || c.method == MethodStatic || len(c.change.Moves) == 0 || c.change.SelfContained() && !c.anyPod(r.model.Topological) {
		return nil
	}
	s, replay := r.before, fit.Replay{Pods: c.pods(), Seed: r.Seed}
	profiles := lo.UniqBy(replay.Pods, r.model.Profile)
	for _, near := range r.nearby {
		if slices.ContainsFunc(profiles, func(p fit.PodID) bool { return r.model.KindAdmits(near.kind, p) }) {
			replay.Nodes = append(replay.Nodes, near.nodes...)
		}
	}
	if s.Abounds(&c.change, replay.Nodes, 0) {
		return nil
	}
	defer s.Rollback(s.Mark())
	firstBin := s.Prepare(&c.change)
	for _, mv := range c.change.Moves {
		replay.Nodes = append(replay.Nodes, mv.To.Node(firstBin))
	}
	for bin := range c.change.Bins {
		replay.Nodes = append(replay.Nodes, firstBin+fit.NodeID(bin))
	}
	if stranded, _ := r.scheduler.ReplayUntilStranded(s, replay, orders(alonePlacements, len(replay.Pods))); len(stranded) > 0 {
		return &stranded[0]
	}
	return nil
}

// liftAll takes the pods of the plan's commands and of running ones off their
// nodes, and returns them as a replay. Static commands go ahead whatever
// happens, so their pods keep their room.
func (r *run) liftAll() fit.Replay {
	replay := fit.Replay{Nodes: slices.Clone(r.arena), Seed: r.Seed + 1}
	for _, p := range r.inTransit {
		if r.state.At(p) != fit.Nowhere {
			replay.Pods = append(replay.Pods, p)
		}
	}
	for _, c := range r.commands {
		if c.method != MethodStatic {
			replay.Pods = append(replay.Pods, c.pods()...)
			for bin := range c.change.Bins {
				replay.Nodes = append(replay.Nodes, c.firstBin+fit.NodeID(bin))
			}
		}
	}
	for _, p := range replay.Pods {
		r.state.Lift(p)
	}
	return replay
}

// replayTogether runs all commands at once, and returns the pods that the first failing arrival order strands.
func (r *run) replayTogether() (stranded []fit.PodID, finished bool) {
	defer r.state.Rollback(r.state.Mark())
	replay := r.liftAll()
	replay.Abandon = r.overdue
	count := orders(togetherPlacements, len(replay.Pods))
	if count*len(replay.Pods) < parallelPlacements {
		stranded, _ = r.scheduler.ReplayUntilStranded(r.state, replay, count)
		return stranded, !r.overdue()
	}
	workers := parallel.Workers(count)
	states, schedulers := []*fit.State{r.state}, []*fit.Scheduler{r.scheduler}
	for range workers - 1 {
		states, schedulers = append(states, r.state.Clone()), append(schedulers, r.newScheduler())
	}
	results := make([][]fit.PodID, workers)
	for first := 0; first < count; first += workers {
		parallel.For(min(workers, count-first), workers, func(_, i int) { results[i] = schedulers[i].Replay(states[i], replay, first+i) })
		if r.overdue() {
			return nil, false
		}
		for _, stranded := range results {
			if len(stranded) > 0 {
				return stranded, true
			}
		}
	}
	return nil, true
}

func (r *run) strands(p fit.PodID) *refusal {
	return refusePod(CodeStranding, r.model.Pod(p),
		"has room only if it is placed as planned: kube-scheduler could give that room to other pods first, and leave it Pending")
}
