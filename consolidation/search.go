package consolidation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
)

// Search decides which sets of nodes to try to remove together. It can make a
// plan worse, but not unsafe: only the gate adds commands. It must be
// deterministic, and safe for concurrent calls with different handles.
type Search interface {
	// Search should return soon after the context ends. An error fails the plan, unless it is the context's.
	Search(ctx context.Context, w *WhatIf) error
}

// SearchFunc is a Search that is a function.
type SearchFunc func(context.Context, *WhatIf) error

// Search calls f.
func (f SearchFunc) Search(ctx context.Context, w *WhatIf) error { return f(ctx, w) }

// WhatIf is a search's handle on the plan being made. It is valid until the
// search returns, and must not be used by two goroutines at once.
type WhatIf struct {
	run    *run
	random *rand.Rand
}

// Outcome is the result of trying to remove some nodes.
type Outcome struct {
	run     *run
	command *command
	refusal *refusal
	// seen is the number of commands that the plan had, and has lost, when it was tried.
	seen [2]int
}

// OK reports whether the nodes can go.
func (o Outcome) OK() bool { return o.command != nil }

// Savings returns what the command would save per hour, or 0.
func (o Outcome) Savings() float64 {
	if !o.OK() {
		return 0
	}
	return o.command.savings().float()
}

// Evictions returns the number of pods that the command would move.
func (o Outcome) Evictions() int {
	if !o.OK() {
		return 0
	}
	return len(o.command.change.Moves)
}

// Replacements returns the number of nodes that the command would launch.
func (o Outcome) Replacements() int {
	if !o.OK() {
		return 0
	}
	return o.command.replacements()
}

// Refusal says why the nodes cannot go. It is zero if they can.
func (o Outcome) Refusal() Kept {
	if o.refusal == nil {
		return Kept{}
	}
	return o.refusal.Kept
}

// Candidates returns, best first, the nodes that a multi-node command may still
// remove. Empty nodes are never among them. The caller may reorder the slice.
func (w *WhatIf) Candidates() (free []Candidate) {
	for _, n := range w.run.candidates {
		if len(n.movers) > 0 && within(n, MethodMultiNode) && w.run.policyRefusal(n, MethodMultiNode) == nil {
			free = append(free, Candidate{w.run, n})
		}
	}
	return free
}

// Budget returns how many more nodes the named pool's budgets let this plan consolidate.
func (w *WhatIf) Budget(pool string) int {
	if p := w.run.poolByName[pool]; p != nil {
		return max(p.budgetLeft(MethodMultiNode.reason()), 0)
	}
	return 0
}

// MaxNodes returns the most nodes that a command on the named pool may remove, or 0 if there is no cap.
func (w *WhatIf) MaxNodes(pool string) int { return w.run.brakesOf(w.run.poolByName[pool]).MaxNodes }

// Rand returns a generator seeded with Options.Seed.
func (w *WhatIf) Rand() *rand.Rand { return w.random }

// Try asks the gate whether the nodes' pods fit on the other nodes and at most
// one replacement, for less. If that replacement could be of a type being removed,
// only cheaper types count: to delete the other nodes would do as well. Try changes nothing.
func (w *WhatIf) Try(candidates ...Candidate) Outcome {
	r := w.run
	o := Outcome{run: r, seen: r.version()}
	var nodes []*node
	for _, c := range candidates {
		if c.run != r || slices.Contains(nodes, c.node) || len(c.node.movers) == 0 || !c.node.free() || c.node.deleting {
			o.refusal = refusef(CodeInvalid, "the nodes must be different ones from Candidates")
			return o
		}
		nodes = append(nodes, c.node)
	}
	switch {
	case len(nodes) == 0:
		o.refusal = refusef(CodeInvalid, "there are no nodes to remove")
	case r.expired():
		o.refusal = outOfTime()
	default:
		d := newDraft(methodOn(nodes), nodes)
		d.belowOwnTypes = len(nodes) > 1
		if o.command, o.refusal = r.whatIf(d); o.refusal != nil {
			note(nodes, o.refusal)
		}
	}
	return o
}

// Commit adds the outcome's command to the plan, and reports whether it is there.
// An outcome from before another Commit passes the gate again. In a large plan
// a command can still be dropped later, if it strands a pod when all run together.
func (w *WhatIf) Commit(o Outcome) bool {
	r, c := w.run, o.command
	if c == nil || o.run != r {
		return false
	}
	if o.seen != r.version() {
		if c, _ = r.review(c.draft); c == nil {
			return false
		}
	}
	r.accept(c)
	return c.nodes[0].removal != nil
}

func (r *run) version() [2]int { return [2]int{len(r.commands), r.dropped} }

func outOfTime() *refusal { return refusef(CodeDeadline, "time ran out before it was tried") }

func (r *run) search() {
	w := &WhatIf{r, rand.New(rand.NewPCG(r.Seed, 0))}
	name := fmt.Sprintf("Search %T", r.Search)
	r.guard(name, func() {
		if err := r.Search.Search(r.ctx, w); err != nil && (!r.expired() || !errors.Is(err, r.ctx.Err())) {
			r.failed(name, err)
		}
	})
	if r.pluginError() == nil {
		r.settle()
	}
}
