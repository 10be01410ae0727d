package method

import (
	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// Empty removes the nodes that have no pod to move.
func Empty(r *Run) {
	for _, n := range r.Candidates {
		if len(n.Movers) == 0 && r.Available(n, snapshot.Empty) && !r.Clock.Expired() {
			r.attempt(command.NewDraft(snapshot.Empty, n), r.Make)
		}
	}
}
