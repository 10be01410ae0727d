package consolidation

import (
	"cmp"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// destinations lists the nodes that pass a test, in the order in which to fill
// them: first those that will stay anyway, then candidates from the least
// likely to go, and last those whose days are numbered.
func (r *run) destinations(accept func(*node) bool) []fit.NodeID {
	return r.fillOrder(r.candidates, accept)
}

// seats is destinations for waiting pods. Running commands do not change the order,
// so that Validate gives those pods the room that Plan gave them, and not a command's.
func (r *run) seats(accept func(*node) bool) []fit.NodeID {
	ids := r.fillOrder(r.ranked(r.mayGoInTime), accept)
	if r.validating == nil {
		return ids
	}
	going, staying := lo.FilterReject(ids, func(id fit.NodeID, _ int) bool { return slices.Contains(r.validating.Nodes, r.nodes[id].Name) })
	return append(staying, going...)
}

func (r *run) fillOrder(candidates []*node, accept func(*node) bool) []fit.NodeID {
	rank := make([]int, len(r.nodes))
	for i, n := range candidates {
		rank[n.id] = len(candidates) - i
	}
	var ids []fit.NodeID
	for _, n := range r.nodes {
		if accept(n) {
			ids = append(ids, n.id)
		}
		if !n.initialized {
			rank[n.id] = -1 // launched for pods that wait
		} else if r.comesLast(n) {
			rank[n.id] += len(r.nodes)
		}
	}
	slices.SortFunc(ids, func(a, b fit.NodeID) int { return cmp.Or(rank[a]-rank[b], int(a-b)) })
	return ids
}

// seatWaitingPods gives room to pending pods, and to those on deleting nodes, before any command can take it.
func (r *run) seatWaitingPods() {
	var waiting []fit.PodID
	for _, n := range r.nodes {
		if n.deleting {
			r.state.Drain(n.id)
			waiting = append(waiting, n.movers...)
		}
		// Where a running command's pods have not moved, it may have been abandoned, and its launch is no spread domain.
		if n.virtual && n.launchedBy != nil {
			r.after.Drain(n.id)
			r.after.Remove(n.id)
		}
	}
	first, end := r.model.Residents(fit.Nowhere)
	for p := first; p < end; p++ {
		obj := r.model.Pod(p)
		if n := r.nodeByName[obj.NominatedNodeName]; n != nil {
			n.nominated = cmp.Or(n.nominated, "pod "+obj.Key()+" is nominated to it")
		}
		if !obj.Gated && !obj.Terminating && !obj.TiedToNode() {
			waiting = append(waiting, p)
		}
	}
	if len(waiting) == 0 {
		return
	}

	usable := func(n *node) bool {
		return !n.deleting && !n.closed && n.fault == "" && (!n.NotReady || !n.initialized)
	}
	index := fit.NewRoomIndex(r.state, r.seats(usable))
	outsideGroups := sync.OnceValue(func() *fit.RoomIndex {
		return fit.NewRoomIndex(r.state, r.seats(func(n *node) bool { return usable(n) && !n.inGroup() }))
	})
	seat := func(p fit.PodID, n *node) {
		r.state.Place(p, n.id)
		index.Refresh(n.id)
		if n.nominated == "" {
			n.nominated = waiter(r.model.Pod(p)) + " needs its room"
		}
	}
	waiting = r.seatAsPromised(r.largestFirst(waiting), usable, seat)
	homeless := placeAll(r.model, waiting, func(p fit.PodID) bool {
		among := index
		if expendable(r.model.Pod(p)) {
			among = outsideGroups()
		}
		id := among.Find(p)
		if id != fit.Nowhere {
			seat(p, r.nodes[id])
		}
		return id != fit.Nowhere
	})
	r.holdNodesFor(homeless)
}

// seatAsPromised seats the pods that a nomination or a running command has a node for, and returns the others.
func (r *run) seatAsPromised(pods []fit.PodID, usable func(*node) bool, seat func(fit.PodID, *node)) []fit.PodID {
	promised, order := map[string]*node{}, map[string]int{}
	for _, c := range r.running() {
		for _, mv := range c.Moves {
			promised[mv.Pod], order[mv.Pod] = cmp.Or(r.launched[mv.To], r.nodeByName[mv.To]), len(order)+1
		}
	}
	if len(promised) > 0 {
		slices.SortStableFunc(pods, func(a, b fit.PodID) int { return order[r.model.Pod(a).Key()] - order[r.model.Pod(b).Key()] })
	}
	for _, p := range pods {
		if lo.HasKey(promised, r.model.Pod(p).Key()) && r.model.Home(p) != fit.Nowhere {
			r.inTransit = append(r.inTransit, p)
		}
	}
	return placeAll(r.model, pods, func(p fit.PodID) bool {
		obj := r.model.Pod(p)
		if n := r.nodeByName[obj.NominatedNodeName]; n != nil && r.model.Home(p) == fit.Nowhere && usable(n) {
			seat(p, n) // even if it does not fit yet: it is preempting others
			return true
		}
		n := promised[obj.Key()]
		if n == nil || !usable(n) || !r.state.Fits(p, n.id) {
			return false
		}
		seat(p, n)
		return true
	})
}

// holdNodesFor closes the nodes that a homeless pod of a deleting node could use if they had room.
// A pending pod that fits nowhere holds nothing.
func (r *run) holdNodesFor(homeless []fit.PodID) {
	seen := map[fit.ClassID]bool{}
	open := slices.DeleteFunc(slices.Clone(r.nodes), func(n *node) bool { return n.deleting })
	for _, p := range homeless {
		if r.model.Home(p) == fit.Nowhere || seen[r.model.Class(p)] {
			continue
		}
		seen[r.model.Class(p)] = true
		why := "pod " + r.model.Pod(p).Key() + " of a deleting node has no home yet, and could use it"
		open = slices.DeleteFunc(open, func(n *node) bool {
			if !r.state.Admits(p, n.id) {
				return false
			}
			n.closed, n.nominated = true, cmp.Or(n.nominated, why)
			return true
		})
	}
}

// placeAll tries to place each pod, and returns those left over. Placing one
// can make way for another, by affinity or spread, so it goes round again.
func placeAll(m *fit.Model, pods []fit.PodID, place func(fit.PodID) bool) []fit.PodID {
	for {
		var left []fit.PodID
		for _, p := range pods {
			if !place(p) {
				left = append(left, p)
			}
		}
		if len(left) == len(pods) || !slices.ContainsFunc(left, m.Topological) {
			return left
		}
		pods = left
	}
}
