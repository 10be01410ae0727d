package method

import (
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// Empty removes the nodes that have no pod to move, but for those that a commitment pays for in any case.
func Empty(r *Run) {
	for n := range r.emptyNodes {
		if d := command.NewDraft(snapshot.Empty, n); n.Cover == nil || r.Outlook.Worth(d.Removal()) > 0 {
			r.attempt(d, r.Make)
		} else {
			r.Note(d.Nodes, refusal.New(refusal.Deferred, "a commitment pays for it, so it stays until a plan has no pods to move"))
		}
	}
}

// ReleaseIdle removes the rest, once the other methods have shown that they have no use for them.
func ReleaseIdle(r *Run) {
	if !r.Bill.Committed() || slices.ContainsFunc(r.Plan(), func(c *command.Command) bool { return c.Method != snapshot.Empty && !c.Method.GoesAhead() }) {
		return
	}
	for n := range r.emptyNodes {
		r.attempt(command.NewDraft(snapshot.Empty, n), r.Make)
	}
}

func (r *Run) emptyNodes(yield func(*snapshot.Node) bool) {
	for _, n := range r.Candidates {
		if len(n.Movers) == 0 && r.Available(n, snapshot.Empty) && !r.Clock.Expired() && !yield(n) {
			return
		}
	}
}
