package ledger

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/place"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// SeatWaitingPods gives room to pending pods, and to those on terminating nodes, and reports whether that changed the state.
//
// They come before all commands, running ones too, but use last the nodes that those being validated remove, running
// ones' replacements, and the room that either counts on. So they get the same room whichever of a plan's commands have begun.
func (l *Ledger) SeatWaitingPods() (changed bool) {
	var waiting []fit.PodID
	before := l.State.Mark()
	for _, n := range l.Nodes {
		if n.Terminating {
			l.State.Drain(n.ID)
			waiting = append(waiting, slices.Concat(n.Movers, n.Expendable)...)
		}
	}
	for _, p := range l.Residents(fit.Nowhere) {
		obj := l.Model.Pod(p)
		if n := l.NodeByName[obj.NominatedNodeName]; n != nil {
			l.Nominate(n.ID, "pod "+obj.Key()+" is nominated to it")
		}
		if !obj.Gated && !obj.Terminating && !obj.TiedToNode() {
			waiting = append(waiting, p)
		}
	}
	if len(waiting) > 0 {
		l.unseated = l.seat(l.LargestFirst(waiting))
		l.HoldFor(l.unseated)
		l.findTakers(l.unseated)
	}
	return l.State.Mark() > before
}

// Homeless returns the waiting pods that no node has room for, and that no command provides for, largest first.
func (l *Ledger) Homeless() []fit.PodID {
	return lo.Filter(l.unseated, func(p fit.PodID, _ int) bool { return l.State.At(p) == fit.Nowhere })
}

// seat returns the pods that find no room.
func (l *Ledger) seat(pods []fit.PodID) []fit.PodID {
	going := map[*snapshot.Node]bool{}
	for _, o := range l.Validating {
		for _, t := range o.Targets {
			going[l.Target(t)] = true
		}
	}
	spokenFor := func(n fit.NodeID, _ int) bool { return going[l.Nodes[n]] || l.Nodes[n].IsReplacement }
	last, first := lo.FilterReject(l.fillOrder(l.unbarred(), l.Shelters), spokenFor)
	seats := slices.Concat(first, last)
	all := fit.NewRoomIndex(l.State, seats)
	outsideGroups := fit.NewRoomIndex(l.State, lo.Reject(seats, func(n fit.NodeID, _ int) bool { return l.Nodes[n].InGroup() }))
	put := func(p fit.PodID, n fit.NodeID) bool {
		if n == fit.Nowhere {
			return false
		}
		l.State.Place(p, n)
		all.Refresh(n)
		if obj := l.Model.Pod(p); obj.Owner.Kind == snapshot.KindBuffer {
			l.Nominate(n, "CapacityBuffer "+obj.Namespace+"/"+obj.Owner.Name+" needs its room")
		} else {
			l.Nominate(n, "waiting pod "+obj.Key()+" needs its room")
		}
		return true
	}
	pods = place.All(l.Model, pods, func(p fit.PodID) bool {
		n := l.NodeByName[l.Model.Pod(p).NominatedNodeName]
		return n != nil && l.Model.Home(p) == fit.Nowhere && l.Shelters(n) && put(p, n.ID) // even if it does not fit yet: it is preempting others
	})
	provided := providedNodes(l.Snapshot)
	pods = place.All(l.Model, pods, func(p fit.PodID) bool {
		n := provided[l.Model.Pod(p).Key()]
		return n != nil && l.State.Fits(p, n.ID) && put(p, n.ID)
	})
	among := func(p fit.PodID) *fit.RoomIndex {
		return lo.Ternary(snapshot.Expendable(l.Model.Pod(p)), outsideGroups, all)
	}
	findNow := func(p fit.PodID) fit.NodeID {
		defer l.State.Rollback(l.State.Mark())
		l.WithoutNodesToCome(l.State)
		return among(p).Find(p)
	}
	promised := promisedRoom(l.Snapshot)
	return place.All(l.Model, pods,
		func(p fit.PodID) bool { return put(p, among(p).FindBeside(p, promised)) },
		func(p fit.PodID) bool {
			n := among(p).Find(p)
			// A buffer is no pod that kube-scheduler could put on a replacement first, and did without that room so far.
			return n != fit.Nowhere && (!l.Nodes[n].IsReplacement || l.Model.Pod(p).Owner.Kind != snapshot.KindBuffer) && put(p, n)
		},
		func(p fit.PodID) bool { return len(l.ToCome) > 0 && l.Model.Topological(p) && put(p, findNow(p)) })
}

// providedNodes returns, by pod, the node that a running command has launched for it. Packed any other way, the pods might seem to need more.
func providedNodes(s *snapshot.Snapshot) map[string]*snapshot.Node {
	nodes := map[string]*snapshot.Node{}
	for _, o := range s.Running {
		for _, mv := range lo.Ternary(o.Method == snapshot.Provision, o.Moves, nil) {
			if n := s.Launched[mv.To]; n != nil && n.ID != fit.Nowhere && s.Shelters(n) {
				nodes[mv.Pod] = n
			}
		}
	}
	return nodes
}

// promisedRoom returns what running commands, and those being validated, have yet to move to each node.
func promisedRoom(s *snapshot.Snapshot) map[fit.NodeID]fit.Promise {
	arrivals := map[fit.NodeID][]fit.PodID{}
	for _, o := range lo.UniqBy(slices.Concat(s.Validating, s.Running), func(o *snapshot.SavedCommand) string { return o.ID }) {
		pods := s.MoversByKey(lo.Compact(lo.Map(o.Targets, func(t snapshot.Target, _ int) *snapshot.Node { return s.Target(t) })))
		for _, mv := range o.Moves {
			if to := cmp.Or(s.Launched[mv.To], s.NodeByName[mv.To]); to != nil && lo.HasKey(pods, mv.Pod) {
				arrivals[to.ID] = append(arrivals[to.ID], pods[mv.Pod])
			}
		}
	}
	return lo.MapValues(arrivals, func(pods []fit.PodID, _ fit.NodeID) fit.Promise { return s.Model.Promise(pods) })
}

// HoldFor closes the nodes that a homeless pod of a node that is going could use if they had room.
// A pending or expendable pod that fits nowhere closes none.
func (l *Ledger) HoldFor(homeless []fit.PodID) {
	homeless = lo.Filter(homeless, func(p fit.PodID, _ int) bool { return l.IsMover(p) })
	for _, p := range lo.UniqBy(homeless, l.Model.Class) {
		why := "pod " + l.Model.Pod(p).Key() + " of a deleting node has no home yet, and could use it"
		for _, n := range l.Nodes {
			if !l.held[n.ID] && !n.Going() && l.State.Admits(p, n.ID) {
				l.held[n.ID] = true
				l.Nominate(n.ID, why)
				l.dropIndexes()
			}
		}
	}
}

// findTakers notes, for each kind of new node, the unseated pods that kube-scheduler would put on one that is large enough.
func (l *Ledger) findTakers(unseated []fit.PodID) {
	samples := lo.Filter(lo.UniqBy(unseated, l.Model.Class), func(p fit.PodID, _ int) bool {
		obj := l.Model.Pod(p)
		return obj.Owner.Kind != snapshot.KindBuffer && obj.Unsupported == ""
	})
	if len(samples) == 0 {
		return
	}
	l.takers = map[fit.KindID][]fit.PodID{}
	for _, k := range l.Launchable {
		mark := l.State.Mark()
		n := l.State.Launch(lo.LastOrEmpty(l.ByKind[k]).Option, l.Model.Boundless())
		l.takers[k] = lo.Filter(samples, func(p fit.PodID, _ int) bool { return l.State.Fits(p, n) })
		l.State.Rollback(mark)
	}
}

// Taker returns a waiting pod that has no room yet, and would go to a new node of the offer as soon as that is up.
func (l *Ledger) Taker(o *snapshot.Offer) (p fit.PodID, found bool) {
	return lo.Find(l.takers[o.Kind], func(p fit.PodID) bool { return o.Room.Holds(l.Model.Requests(p)) })
}
