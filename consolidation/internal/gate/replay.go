package gate

import (
	"slices"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/internal/parallel"
)

// rigour is how hard a replay looks for a stranded pod. It places about so many pods over all its
// arrival orders, so that a small command, where one stranded pod weighs more, is tried in more of them.
// On web-200 and tight-200, the first order finds 78% of the strandings that a far longer search does, 8 orders 95%, and 32 over 99%.
type rigour struct{ placements, minOrders, maxOrders int }

func (r rigour) orders(pods int) int {
	return lo.Clamp(r.placements/max(pods, 1), r.minOrders, r.maxOrders)
}

var ofOneCommand = rigour{150, 2, 64}

// ofPlan has the last word. Of the many close calls that it sees, some pass a few orders by luck: with a fifth of the placements,
// the benchmarks' plans strand three times as many pods. A large cluster has more close calls, so it gets more orders.
func ofPlan(podsInCluster int) rigour {
	const podsPerShare, mostShares = 30_000, 5 // on web-5000, five leave a simulation 0.002 stranded pods to expect, and one 0.06
	shares := lo.Clamp(podsInCluster/podsPerShare, 1, mostShares)
	return rigour{4000 * shares, 8, 64 * shares}
}

const (
	// recheckOrders is the least number of arrival orders in which a command that has passed before is tried, if one strands a pod.
	// Of 3,535 sound drains, 22 are refused without it and 1 with it.
	recheckOrders = 8
	// nearbyPerKind is how many of the emptiest nodes of each kind take part when one command is replayed alone.
	// With all of them, prefix takes 17% longer on web-1000, for the same cost.
	nearbyPerKind = 96
	// parallelPlacements is the number from which arrival orders are worth running side by side, each on a state of its own.
	// To copy the state for less makes a plan of web-5000 take 20% longer.
	parallelPlacements = 8000
	// podsWithinGrace is about the most that can still be replayed together once time is up.
	podsWithinGrace = 1000
)

// replayer is where the gate tries commands as kube-scheduler would run them. Until a drain is about to
// begin, it is as if no command were running, so that a replay gives the same in a plan and in its validation.
type replayer struct {
	scheduler *fit.Scheduler
	// open is the nodes that can receive pods, and nearby the emptiest of them, by kind.
	open   []fit.NodeID
	nearby [][]fit.NodeID
}

func newReplayer(g *Gate) (a replayer) {
	if !g.Predicts {
		return a
	}
	a.scheduler = fit.NewScheduler(g.MostAllocated)
	a.open = lo.FilterMap(g.Nodes, func(n *snapshot.Node, _ int) (fit.NodeID, bool) {
		return n.ID, g.Open(n, snapshot.Drift) && lo.Ternary(g.BeforeDrain, !n.RemovalRunning, !n.IsReplacement)
	})
	for _, nodes := range lo.PartitionBy(a.open, g.Alone.Kind) {
		g.Alone.SortByRoom(nodes)
		a.nearby = append(a.nearby, lo.Slice(nodes, 0, nearbyPerKind))
	}
	return a
}

func needsReplay(g *Gate, c *command.Command) bool {
	return g.Predicts && !c.Method.GoesAhead() && len(c.Change.Moves) > 0 && (!c.Change.SelfContained() || c.AnyPod(g.Model.Topological))
}

// noPodIsStranded runs the command with no other.
func noPodIsStranded(g *Gate, c *command.Command) *refusal.Refusal {
	if !needsReplay(g, c) {
		return nil
	}
	s, replay := g.Alone, fit.Replay{Pods: c.Pods(), Seed: g.Seed}
	profiles := lo.UniqBy(replay.Pods, g.Model.Profile)
	for _, nodes := range g.nearby {
		if slices.ContainsFunc(profiles, func(p fit.PodID) bool { return g.Model.KindAdmits(s.Kind(nodes[0]), p) }) {
			replay.Nodes = append(replay.Nodes, nodes...)
		}
	}
	if s.Abounds(&c.Change, replay.Nodes, 0) {
		return nil
	}
	defer s.Rollback(s.Mark())
	replay.Nodes = appendDestinations(replay.Nodes, c, s.Prepare(&c.Change))
	return g.Strands(g.stranded(s, replay, ofOneCommand, c.PassedBefore)...)
}

// drainsCoexist runs a command that is about to drain with those that are draining.
// It is not held up for another's pod that would be stranded without it too.
func drainsCoexist(g *Gate, c *command.Command) *refusal.Refusal {
	if !g.BeforeDrain || !g.Predicts || c.Evictions() == 0 {
		return nil
	}
	mark := g.Mark()
	g.Book(c)
	stranded := g.replayTogether(true)
	g.Rollback(mark)
	if len(stranded) > 0 && len(g.replayTogether(true)) > 0 {
		stranded = lo.Intersect(c.Pods(), stranded)
	}
	return g.Strands(stranded...)
}

func appendDestinations(nodes []fit.NodeID, c *command.Command, firstBin fit.NodeID) []fit.NodeID {
	for _, n := range c.Arrivals {
		nodes = append(nodes, n)
	}
	for _, n := range c.Bought {
		if n.ID != fit.Nowhere && n.Usable() {
			nodes = append(nodes, n.ID)
		}
	}
	return append(nodes, lo.RangeFrom(firstBin, len(c.Change.Bins))...)
}

// replayTogether runs the booked commands at once, and returns the pods that the first failing arrival order strands.
// The pods of those that go ahead whatever happens keep their room. Before a drain, so do those that wait for a launch.
func (g *Gate) replayTogether(passedBefore bool) []fit.PodID {
	if g.Clock.Overdue() {
		return nil
	}
	defer g.State.Rollback(g.State.Mark())
	replay := fit.Replay{Nodes: slices.Clone(g.open), Seed: g.Seed + 1}
	for _, c := range g.Commands {
		waits := len(c.Launches) > 0 || slices.ContainsFunc(c.Bought, func(b command.Bought) bool { return !b.Initialized })
		if !c.Method.GoesAhead() && (!g.BeforeDrain || !waits) {
			replay.Pods, replay.Nodes = append(replay.Pods, c.Pods()...), appendDestinations(replay.Nodes, c, c.FirstBin)
		}
	}
	replay.Abandon = lo.Ternary(len(replay.Pods) > podsWithinGrace, g.Clock.OverdueAtOnce, g.Clock.Overdue)
	for _, p := range replay.Pods {
		g.State.Lift(p)
	}
	return g.stranded(g.State, replay, ofPlan(g.Model.NumPods()), passedBefore)
}

// stranded returns the pods that the first failing arrival order leaves Pending. What has passed before has survived many
// orders, so one unlucky order more is no sign that the cluster has changed; stranding in over a quarter of them is.
func (g *Gate) stranded(s *fit.State, replay fit.Replay, how rigour, passedBefore bool) []fit.PodID {
	orders := how.orders(len(replay.Pods))
	pods := g.firstStranded(s, replay, orders)
	if len(pods) == 0 || !passedBefore {
		return pods
	}
	orders = max(orders, recheckOrders)
	strandedIn := g.scheduler.Replays(s, replay)
	failures := lo.CountBy(lo.Range(orders), func(order int) bool { return len(strandedIn(order)) > 0 })
	return lo.Ternary(4*failures > orders, pods, nil)
}

func (g *Gate) firstStranded(s *fit.State, replay fit.Replay, orders int) (pods []fit.PodID) {
	workers := parallel.Workers(orders)
	if workers == 1 || orders*len(replay.Pods) < parallelPlacements {
		pods, _ = g.scheduler.ReplayUntilStranded(s, replay, orders)
		return pods
	}
	strandedIn := append(lo.Times(workers-1, func(int) func(int) []fit.PodID {
		return fit.NewScheduler(g.MostAllocated).Replays(s.Clone(), replay)
	}), g.scheduler.Replays(s, replay))
	results := make([][]fit.PodID, orders)
	var failed atomic.Int64 // the orders after one that has failed are skipped, as they cannot be the first to
	failed.Store(int64(orders))
	parallel.For(orders, workers, func(worker, order int) {
		if int64(order) < failed.Load() {
			if results[order] = strandedIn[worker](order); len(results[order]) > 0 {
				failed.Store(int64(order))
			}
		}
	})
	pods, _ = lo.Find(results, func(pods []fit.PodID) bool { return len(pods) > 0 })
	return pods
}

// Strands says that the first of the pods, if there is one, could be left Pending.
func (g *Gate) Strands(pods ...fit.PodID) *refusal.Refusal {
	if len(pods) == 0 {
		return nil
	}
	return refusal.OfHomeless(refusal.Stranding, g.Model, pods[0],
		"has room only if it is placed as planned: kube-scheduler could give that room to other pods first, and leave it Pending")
}
