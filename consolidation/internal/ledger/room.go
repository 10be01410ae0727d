package ledger

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// room says whose each node's room is. What waiting pods claim outlasts a rollback, as they come before any command.
type room struct {
	nominated  []string                   // by node: why its room is spoken for
	held       []bool                     // by node: a homeless pod could use it
	overbooked []bool                     // by node
	unwanted   []bool                     // by node: a later plan is likely to remove it
	takers     map[fit.KindID][]fit.PodID // see findTakers
	unseated   []fit.PodID                // waiting pods for which no node has room, largest first
	// Candidates lists, best first, the nodes that consolidation was free to remove before this plan had a command.
	Candidates []*snapshot.Node
	indexes    map[snapshot.Method]*fit.RoomIndex
}

func newRoom(s *snapshot.Snapshot) room {
	return room{
		nominated: lo.Map(s.Nodes, func(n *snapshot.Node, _ int) string { return n.Nomination }),
		held:      make([]bool, len(s.Nodes)), overbooked: make([]bool, len(s.Nodes)), unwanted: make([]bool, len(s.Nodes)),
		indexes: map[snapshot.Method]*fit.RoomIndex{},
	}
}

// Nominate says, unless there is a reason already, why the node must stay.
func (l *Ledger) Nominate(n fit.NodeID, why string) { l.nominated[n] = cmp.Or(l.nominated[n], why) }

// Overbook closes the node to the pods of all commands but running ones, which have promised more than it has.
func (l *Ledger) Overbook(n fit.NodeID) {
	l.overbooked[n] = true
	l.dropIndexes()
}

// dropIndexes is for when a node has been closed. It still shelters pods.
func (l *Ledger) dropIndexes() {
	maps.DeleteFunc(l.indexes, func(m snapshot.Method, _ *fit.RoomIndex) bool { return m != snapshot.AnyMethod })
}

// Free reports whether nothing has a claim on the node yet.
func (l *Ledger) Free(n *snapshot.Node) bool {
	return l.removal[n.ID] == nil && l.arrivals[n.ID] == 0 && l.nominated[n.ID] == ""
}

// Available reports whether the node is free, and its pool's budget has room for it.
func (l *Ledger) Available(n *snapshot.Node, m snapshot.Method) bool {
	return l.Free(n) && l.BudgetLeft(n.Pool, m) > 0
}

// Claim says who from outside this plan is removing the node or needs its room, or returns nil.
func (l *Ledger) Claim(n *snapshot.Node) *refusal.Refusal {
	switch by := l.removal[n.ID]; {
	case n.Terminating || by != nil && by.Saved != nil:
		return refusal.New(refusal.Deleting, "it is being drained or deleted already")
	case l.nominated[n.ID] != "":
		return refusal.New(refusal.Nominated, "%s", l.nominated[n.ID])
	}
	return nil
}

// Obstacles yields every reason for which this plan may not remove the node by the method.
func (l *Ledger) Obstacles(n *snapshot.Node, m snapshot.Method) iter.Seq[*refusal.Refusal] {
	var overBudget *refusal.Refusal
	if n.Pool != nil && l.BudgetLeft(n.Pool, m.For(n)) <= 0 {
		overBudget = l.OverBudget(n.Pool, m.For(n))
	}
	return l.Blockers(n, m, snapshot.Standing{Claimed: l.Claim(n), OverBudget: overBudget, Forbids: l.Outlook.Forbids})
}

// Barred reports whether the policies let no method remove the node, after the commands so far.
func (l *Ledger) Barred(n *snapshot.Node) bool {
	return snapshot.Standing{Forbids: l.Outlook.Forbids}.PolicyRefusal(n, snapshot.AnyMethod) != nil
}

// unbarred returns the ranked nodes that the policies would let go.
func (l *Ledger) unbarred() []*snapshot.Node {
	return lo.Reject(l.Ranked, func(n *snapshot.Node, _ int) bool { return l.Barred(n) })
}

// ChooseCandidates is for when all from outside the plan has been booked.
func (l *Ledger) ChooseCandidates() {
	l.Candidates = lo.Filter(l.unbarred(), func(n *snapshot.Node, _ int) bool { return l.Available(n, snapshot.AnyMethod.For(n)) })
	clear(l.indexes)
}

// ExpectToRemove notes nodes that a later plan is likely to remove.
func (l *Ledger) ExpectToRemove(nodes ...*snapshot.Node) {
	for _, n := range nodes {
		l.unwanted[n.ID] = true
	}
	clear(l.indexes)
}

// Unwanted reports whether ExpectToRemove has named the node.
func (l *Ledger) Unwanted(n *snapshot.Node) bool { return l.unwanted[n.ID] }

// Leaving reports whether pods that move to the node would soon have to move again.
func (l *Ledger) Leaving(n *snapshot.Node) bool {
	return l.unwanted[n.ID] || n.Drift != "" || n.Expiring(l.Cluster.Now) || n.Offering != nil && n.Pool.Ending(n.Offering.ReservationID)
}

// Open reports whether a command of the method could move pods to the node, if no other removed it.
// A scale-down goes ahead in any case, so nothing is held against it.
func (l *Ledger) Open(n *snapshot.Node, m snapshot.Method) bool {
	closed := l.overbooked[n.ID] || l.held[n.ID] && m != snapshot.Static
	return n.Usable() && n.Initialized && !closed && (!m.Consolidates() || n.WaitLeft(l.Cluster.Now) == 0)
}

// Receives reports whether a command of the method may move pods to the node.
func (l *Ledger) Receives(n *snapshot.Node, m snapshot.Method) bool {
	return l.Open(n, m) && !n.RemovalRunning && l.removal[n.ID] == nil
}

// Index finds room on the nodes that receive pods by the method, or for AnyMethod on all that shelter them.
func (l *Ledger) Index(m snapshot.Method) *fit.RoomIndex {
	if m.Consolidates() {
		m = snapshot.MultiNode
	}
	if l.indexes[m] == nil {
		l.indexes[m] = fit.NewRoomIndex(l.State, l.fillOrder(l.Candidates, func(n *snapshot.Node) bool {
			return lo.Ternary(m == snapshot.AnyMethod, l.Shelters(n), l.Open(n, m) && !n.RemovalRunning)
		}))
	}
	return l.indexes[m]
}

func (l *Ledger) refresh(c *command.Command) {
	for _, index := range l.indexes {
		for _, n := range c.Change.Nodes {
			index.Refresh(n)
		}
		for _, n := range c.Arrivals {
			index.Refresh(n)
		}
	}
}

// fillOrder lists the nodes that pass a test, in the order in which to fill them: first those that
// will stay anyway, then candidates from the least likely to go, and last those that are leaving.
func (l *Ledger) fillOrder(candidates []*snapshot.Node, accept func(*snapshot.Node) bool) (ids []fit.NodeID) {
	rank := make([]int, len(l.Nodes))
	for i, n := range candidates {
		rank[n.ID] = len(candidates) - i
	}
	for _, n := range l.Nodes {
		if accept(n) {
			ids = append(ids, n.ID)
		}
		if !n.Initialized {
			rank[n.ID] = -1 // launched for pods that wait
		} else if l.Leaving(n) {
			rank[n.ID] += len(l.Nodes)
		}
	}
	slices.SortFunc(ids, func(a, b fit.NodeID) int { return cmp.Or(rank[a]-rank[b], int(a-b)) })
	return ids
}
