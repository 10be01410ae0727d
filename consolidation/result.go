package consolidation

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	idBytes = 5
	// maxPoolPrefix keeps a replacement's name within the 63 characters of a label value.
	maxPoolPrefix = 44
)

// result writes the accepted commands, and why each other node stays, as a Plan.
func (r *run) result() Plan {
	plan := Plan{Version: PlanVersion, Commands: []Command{}, Kept: make([]Kept, 0, len(r.cluster.Nodes))}
	names := r.takenNames()
	for _, c := range r.commands {
		out := r.export(c, names)
		plan.Commands = append(plan.Commands, out)
		r.Logger.DebugContext(r.ctx, "command", "id", out.ID, "method", out.Method, "nodes", out.Nodes, "savings", out.Savings)
	}
	for _, n := range r.nodes {
		if n.virtual || n.removal != nil {
			continue
		}
		kept := r.whyKept(n).Kept
		kept.Node = n.Name
		plan.Kept = append(plan.Kept, kept)
		if r.predicts() && r.settledPods > 0 && n.receives() && r.comesLast(n) {
			plan.Avoid = append(plan.Avoid, n.Name)
		}
	}
	plan.Incomplete, plan.Warnings = r.cut.Load(), lo.Uniq(r.warnings)
	if len(plan.Warnings) == 0 {
		plan.Warnings = nil
	}
	plan.Stats = r.stats
	plan.Stats.DeadlineHit = plan.Incomplete
	plan.PlanSeconds = time.Since(r.started).Seconds()
	return plan
}

func (r *run) whyKept(n *node) *refusal {
	if r.state == nil {
		return outOfTime()
	}
	if n.drift != "" {
		if why := cmp.Or(r.blocker(n, MethodDrift), n.closest); why != nil {
			drifted := *r.detailed(why)
			drifted.Message += "; it has drifted: " + n.drift
			return &drifted
		}
	}
	if why := r.blocker(n, anyMethod); why != nil {
		return why
	}
	switch {
	case n.arrivals > 0:
		return refusef(CodeDestination, "this plan moves %s to it", plural(n.arrivals, "pod", "pods"))
	case n.closest != nil:
		return r.detailed(n.closest)
	case r.cut.Load():
		return outOfTime()
	}
	return refusef(CodeDeferred, "commands that were dropped from this plan held its budget or room; the next plan tries it")
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:idBytes])
}

// takenNames returns the names that no new replacement may have.
func (r *run) takenNames() map[string]bool {
	taken := map[string]bool{}
	if len(r.commands) > 0 {
		for _, n := range r.nodes {
			taken[n.Name], taken[n.claim.Name] = true, true
		}
	}
	return taken
}

func (r *run) export(c *command, taken map[string]bool) Command {
	out := Command{
		Method: c.method, Reason: c.method.reason(),
		Nodes: []string{}, Targets: []Target{}, Replacements: []Replacement{}, Moves: make([]Move, 0, len(c.change.Moves)),
		MovesPredicted: r.predicts() && len(c.change.Moves) > 0,
		Savings:        c.savings().float(),
		Outages:        r.outagesOf(c.nodes, nil),
		PacedBy:        r.pacing(c.nodes),
	}
	parts := []string{string(out.Reason)}
	for _, n := range slices.SortedFunc(slices.Values(c.nodes), func(a, b *node) int { return int(a.id - b.id) }) {
		t := Target{NodeClaim: n.claim.Name, UID: n.claim.UID, NodePool: n.pool.Name, Price: n.price.float()}
		if !n.virtual {
			t.Node, t.UID, out.Nodes = n.Name, n.UID, append(out.Nodes, n.Name)
		}
		out.Targets, parts = append(out.Targets, t), append(parts, t.Node, t.NodeClaim, t.UID)
	}
	if len(c.nodes) == 0 {
		parts = append(parts, c.only.Name, c.only.UID, fmt.Sprint(len(taken)))
	}
	// A name can be taken by an earlier launch of a static pool, or one left from a command that was abandoned.
	for attempt := 0; ; attempt++ {
		out.ID = digest(append(parts, fmt.Sprint(attempt))...)
		if len(c.launches) == 0 || !slices.ContainsFunc(replacementNames(c, out.ID), func(name string) bool { return taken[name] }) {
			break
		}
	}
	for bin, name := range replacementNames(c, out.ID) {
		taken[name], out.Replacements = true, append(out.Replacements, r.exportReplacement(c, bin, name))
	}

	for _, mv := range c.change.Moves {
		move := Move{Pod: r.model.Pod(mv.Pod).Key(), From: r.nodes[r.model.Home(mv.Pod)].Name}
		if bin, toBin := mv.To.Bin(); toBin {
			move.To = out.Replacements[bin].Name
		} else {
			move.To = r.nodes[mv.To].Name
		}
		out.Moves = append(out.Moves, move)
	}
	for _, p := range slices.Concat(c.unplaced, lo.FlatMap(c.nodes, func(n *node, _ int) []fit.PodID { return n.expendable })) {
		out.Unplaced = append(out.Unplaced, r.model.Pod(p).Key())
	}
	return out
}

func replacementNames(c *command, id string) []string {
	return lo.Map(c.launches, func(l launchSet, bin int) string {
		prefix := strings.TrimRight(l.pool.Name[:min(len(l.pool.Name), maxPoolPrefix)], ".-")
		return fmt.Sprintf("%s-%s-%d", prefix, id, bin+1)
	})
}

func (r *run) exportReplacement(c *command, bin int, name string) Replacement {
	l := c.launches[bin]
	custom := l.cheapest().line.custom
	rep := Replacement{
		Name: name, NodePool: l.pool.Name,
		InstanceTypes: lo.Uniq(lo.Map(l.offers, func(o *offer, _ int) string { return o.of.Name })),
		Zones:         zonesOf(l.offers),
		CapacityTypes: []cloudprovider.CapacityType{capacityTypes[l.cheapest().shelf]},
		Cheapest:      l.cheapest().launch(),
		MaxPrice:      l.dearest().price.float(),
		Requests:      scheduling.Resources{},
		Labels:        lo.Ternary(len(custom) > 0, maps.Clone(custom), nil),
	}
	rep.Annotations = l.pool.OverlayAnnotations(rep.InstanceTypes)
	if l.pool.IsGroup() {
		rep.After = l.pool.lastCreated()
	}
	// The least overhead of any kind, so that the requests rule out no launch that is listed.
	overhead := slices.Clone(r.model.Overhead(l.cheapest().kind))
	for _, o := range l.kinds {
		overhead.LowerTo(r.model.Overhead(o.kind))
	}
	requests := r.model.Demand(c.podsOn(bin))
	requests.Add(overhead)
	for d, amount := range requests {
		if amount > 0 {
			rep.Requests[r.model.Resources()[d]] = amount
		}
	}
	return rep
}

// maxExplainedWork bounds, in pods times nodes, the counting of refusals for the messages of one plan.
const maxExplainedWork = 200_000

// detailed adds to a pod that fits nowhere the numbers of nodes that refuse it, by rule.
func (r *run) detailed(why *refusal) *refusal {
	if why.homeless == nil || why.Code != CodeUnschedulable || r.explained > maxExplainedWork || r.cut.Load() {
		return why
	}
	r.explained += len(r.nodes)
	e := r.explainPod(*why.homeless)
	if e.Fitting > 0 || len(e.Refusals) == 0 {
		return why
	}
	counts := lo.Map(e.Refusals[:min(len(e.Refusals), 3)], func(c RuleCount, _ int) string { return fmt.Sprint(c.Nodes, " ", c.Rule) })
	more := *why
	more.Message += fmt.Sprintf(" (0/%d nodes are available: %s)", e.Nodes, strings.Join(counts, ", "))
	return &more
}
