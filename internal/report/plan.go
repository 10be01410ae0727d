package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/dovetail/dovetail/consolidation"
)

const shownRounds = 8

// Plan writes a plan for the cluster as text.
func (s Style) Plan(w io.Writer, cluster *consolidation.Cluster, plan *consolidation.Plan) error {
	p := &page{Style: s}
	inv, sum := newInventory(cluster, plan.Commands), tallyOf(plan.Commands...)
	p.headline(sum, inv.cost, plan.Incomplete)
	if plan.Incomplete {
		p.line(0, yellow.text("Planning stopped early: what it found is sound, but there may be more."))
	} else if sum.commands > 0 {
		p.line(0, faint.text(`That is one round; "dovetail simulate" repeats until nothing is left to gain.`))
	}
	p.estimate(cluster)
	p.commands(inv, plan.Commands)
	if len(plan.Avoid) > 0 && slices.ContainsFunc(plan.Commands, predicted) {
		p.line(2, faint.textf("It assumes that you soft-taint the nodes likely to go next: %s.", p.list(plan.Avoid, shownNames)))
	}
	p.kept(cluster, inv, plan.Kept, plan.Commands)
	return p.flush(w)
}

// Simulation writes a simulation that started from the cluster as text.
func (s Style) Simulation(w io.Writer, cluster *consolidation.Cluster, sim *consolidation.Simulation) error {
	p := &page{Style: s}
	commands := commandsOf(sim.Rounds)
	inv := newInventory(cluster, commands)
	p.headline(tallyOf(commands...), sim.CostBefore, !sim.Converged)
	if sim.LowerBound > 0 {
		p.line(0, plain.textf("No packing can cost less than %s; this ends %s above that.",
			s.hourly(sim.LowerBound), percent(max(0, sim.CostAfter-sim.LowerBound), sim.LowerBound)))
	}
	if !sim.Converged {
		p.line(0, yellow.text("The simulation stopped early: more rounds may save more."))
	}
	p.estimate(cluster)
	p.rounds(sim.Rounds)
	p.commands(inv, commands)
	p.kept(&sim.Final, inv, sim.Kept, lastCommands(sim))
	return p.flush(w)
}

func (p *page) headline(sum tally, cost float64, incomplete bool) {
	if sum.commands == 0 && incomplete {
		p.line(0, bold.text("No commands yet"), plain.textf(": the cluster costs %s, %s.", p.hourly(cost), p.monthly(cost)))
		return
	}
	if sum.commands == 0 {
		p.line(0, bold.text(p.outcome(sum)), plain.textf(": the cluster stays at %s, %s.", p.hourly(cost), p.monthly(cost)))
		return
	}
	outcome := gain
	if sum.savings < 0 {
		outcome = caution
	}
	p.line(0, outcome.text(p.outcome(sum)), plain.text(": "+p.change(cost, cost-sum.savings)+"."))
	p.line(0, plain.textf("%s: %s removed, %s launched, %s evicted.",
		Count(sum.commands, "command"), Count(sum.removed, "node"), number(sum.launched), Count(sum.evicted, "pod")))
}

func (s Style) outcome(sum tally) string {
	switch {
	case sum.commands == 0:
		return "No commands"
	case sum.savings < 0:
		return fmt.Sprintf("Adds %s, %s", s.hourly(-sum.savings), s.monthly(-sum.savings))
	default:
		return fmt.Sprintf("Saves %s, %s", s.hourly(sum.savings), s.monthly(sum.savings))
	}
}

func (s Style) change(before, after float64) string {
	words := fmt.Sprintf("from %s to %s", s.hourly(before), s.hourly(after))
	if after < before {
		words += ", " + percent(before-after, before) + " less"
	}
	return words
}

// busy drops the empty plan that ends a simulation.
func busy(rounds []consolidation.Round) []consolidation.Round {
	if last := len(rounds) - 1; last >= 0 && len(rounds[last].Commands) == 0 {
		return rounds[:last]
	}
	return rounds
}

func (p *page) rounds(rounds []consolidation.Round) {
	if rounds = busy(rounds); len(rounds) == 0 {
		return
	}
	p.heading("Rounds")
	rows := [][]cell{figures(faint, "round", "commands", "removed", "launched", "evicted", "saves", "cost after")}
	row := func(name string, rounds []consolidation.Round) []cell {
		sum := tallyOf(commandsOf(rounds)...)
		return figures(plain, name, number(sum.commands), number(sum.removed), number(sum.launched), number(sum.evicted),
			p.hourly(sum.savings), p.hourly(rounds[len(rounds)-1].CostAfter))
	}
	shown, rest := head(p, rounds, shownRounds)
	for i := range shown {
		rows = append(rows, row(number(i+1), shown[i:i+1]))
	}
	if len(rest) > 0 {
		rows = append(rows, row(fmt.Sprintf("%d-%d", len(shown)+1, len(rounds)), rest))
	}
	p.table(2, rows)
}

func figures(i ink, texts ...string) (row []cell) {
	for _, text := range texts {
		row = append(row, i.figure(text))
	}
	return row
}
