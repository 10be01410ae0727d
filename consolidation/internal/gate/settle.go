package gate

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
)

const (
	// dropRounds is how often the commands to blame are dropped before half of the unsettled ones are, which bounds the rounds.
	// One in 600 settlings on the benchmarks' clusters takes more; to halve from the start takes 12% longer.
	dropRounds = 5
	// maxFutile is how many pods the replays that fail may hold in all, before a plan that has commands counts as full.
	// Without it, prefix takes 10% longer on web-1000 and ends no cheaper.
	maxFutile = 20_000
)

// settling keeps track of the commands that have been accepted, but not yet replayed with all the others.
type settling struct {
	settled int // the ledger's mark from before those
	Dropped int // commands that passed alone, but not with the others
	futile  int // pods in the replays that showed it
}

// replayed counts the commands' pods that a replay places. Those of one that goes ahead keep their room.
func replayed(commands []*command.Command) int {
	return lo.SumBy(commands, func(c *command.Command) int { return lo.Ternary(c.Method.GoesAhead(), 0, len(c.Change.Moves)) })
}

// Evicts reports whether the plan has a settled command that moves pods.
func (g *Gate) Evicts() bool {
	return slices.ContainsFunc(g.Commands[g.opened:g.settled], func(c *command.Command) bool { return c.Evictions() > 0 })
}

// Accept adds a command that Make has just returned to the plan. Settle may yet drop it.
func (g *Gate) Accept(c *command.Command) {
	g.Book(c)
	// Settling each time that the evictions have doubled keeps the work linear.
	switch {
	case !g.needsSettling():
		g.settled = g.Mark()
	case replayed(g.Commands[g.settled:]) >= replayed(g.Commands[g.opened:g.settled]):
		g.Settle()
	}
}

func (g *Gate) needsSettling() bool { return g.Predicts && replayed(g.Commands[g.settled:]) > 0 }

// Saturated reports whether further commands would mostly compete for room that the plan's own need.
func (g *Gate) Saturated() bool { return g.futile > maxFutile && g.Evicts() }

// Reopen takes all of the plan's commands out again, and returns them.
func (g *Gate) Reopen() []*command.Command {
	g.settled = g.opened
	return g.Rollback(g.opened)
}

// Settle replays the whole plan, and drops commands until no pod is stranded.
// It leaves the settled ones as they were, unless it ends in time, and with a greater saving.
func (g *Gate) Settle() {
	before := slices.Clone(g.Commands[:g.settled])
	for round := 0; g.needsSettling(); round++ {
		stranded := g.replayTogether(false)
		if g.Clock.Overdue() {
			g.Rebook(before)
		} else if len(stranded) > 0 {
			g.futile += replayed(g.Plan())
			g.reconsider(stranded, round)
			continue
		}
		break
	}
	if g.settled < len(before) && g.savings(g.Commands[g.settled:]...) <= g.savings(before[g.settled:]...) {
		g.Rebook(before)
	}
	g.settled = g.Mark()
}

func (g *Gate) savings(commands ...*command.Command) market.Money {
	return lo.SumBy(commands, g.Outlook.Savings)
}

// reconsider takes out the unsettled commands and any from a culprit on, and books again those that still pass.
func (g *Gate) reconsider(stranded []fit.PodID, round int) {
	culprits := g.blame(stranded)
	if unsettled := g.Commands[g.settled:]; round >= dropRounds || g.Saturated() {
		for _, c := range unsettled[len(unsettled)/2:] {
			culprits[c] = stranded[0]
		}
	}
	for c := range culprits {
		g.settled = min(g.settled, slices.Index(g.Commands, c))
	}
	for _, c := range g.Rollback(g.settled) {
		again, why := c, (*refusal.Refusal)(nil)
		switch p, guilty := culprits[c]; {
		case g.Clock.Overdue():
			return
		case guilty:
			why = g.Strands(p)
		case g.check(c, onFilters) != nil: // its replay alone does not depend on the others
			again, why = g.Make(c.Draft)
		}
		if why != nil {
			g.Note(c.Nodes, why)
			g.Dropped++
		} else {
			g.Book(again)
		}
	}
}

// blame picks a command for each stranded pod: its own, or else the last unsettled one that competes for its nodes, or else the last.
//
// A settled command is blamed only if the unsettled ones save more. Were it never, one whose pod
// has just enough room would keep all later ones out: prefix then gets about 10 commands into a plan of web-5000.
func (g *Gate) blame(stranded []fit.PodID) map[*command.Command]fit.PodID {
	unsettled, culprits := g.Commands[g.settled:], map[*command.Command]fit.PodID{}
	atStake := g.savings(unsettled...)
	for _, p := range stranded {
		culprit := g.Removal(g.Nodes[g.Model.Home(p)])
		yields := culprit.Saved == nil && culprit.Method.Consolidates() && g.savings(culprit) < atStake
		if !slices.Contains(unsettled, culprit) && !yields {
			suspects := lo.Filter(unsettled, func(c *command.Command, _ int) bool { return !lo.HasKey(culprits, c) && c.Evictions() > 0 })
			rival, _, _ := lo.FindLastIndexOf(suspects, func(c *command.Command) bool {
				return slices.ContainsFunc(c.Change.Nodes, func(n fit.NodeID) bool { return g.Model.KindAdmits(g.State.Kind(n), p) })
			})
			culprit = cmp.Or(rival, lo.LastOrEmpty(suspects))
		}
		if culprit != nil && !lo.HasKey(culprits, culprit) {
			culprits[culprit] = p
		}
	}
	return culprits
}
