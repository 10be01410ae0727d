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
	p := newPage(s)
	inv, sum, bill := newInventory(cluster, plan.Commands), tallyOf(plan.Commands...), cluster.Bill()
	writeHeadline(p, sum, bill.Total, plan.Incomplete)
	if plan.Incomplete {
		p.line(0, yellow.text("Planning stopped early: what it found is sound, but there may be more."))
	} else if sum.commands > 0 {
		p.line(0, faint.text(`That is one round; "dovetail simulate" repeats until nothing is left to gain.`))
	}
	writeIfEstimated(p, cluster.Catalog, estimateNote)
	writeCommitments(p, bill.Commitments, plan.Commitments)
	writeCommands(p, inv, plan.Commands)
	if len(plan.Avoid) > 0 && slices.ContainsFunc(plan.Commands, predicted) {
		p.line(2, faint.textf("It assumes that you soft-taint the nodes likely to go next: %s.", p.list(plan.Avoid, shownNames)))
	}
	writeKept(p, cluster, inv, plan.Kept, plan.Commands)
	return p.flush(w)
}

// Simulation writes a simulation that started from the cluster as text.
func (s Style) Simulation(w io.Writer, cluster *consolidation.Cluster, sim *consolidation.Simulation) error {
	p := newPage(s)
	commands := commandsOf(sim.Rounds)
	inv := inventoryOf(cluster, sim)
	writeHeadline(p, tallyOfAll(sim), sim.CostBefore, !sim.Converged)
	for _, note := range p.timeNotes(sim) {
		p.line(0, plain.text(note))
	}
	if sim.LowerBound > 0 {
		p.line(0, plain.textf("No packing can cost less than %s; this ends %s above that.",
			p.hourly(sim.LowerBound), percent(max(0, sim.CostAfter-sim.LowerBound), sim.LowerBound)))
	}
	if !sim.Converged {
		p.line(0, yellow.text("The simulation stopped early: more rounds may save more."))
	}
	writeIfEstimated(p, cluster.Catalog, estimateNote)
	writeCommitments(p, cluster.Bill().Commitments, sim.Commitments)
	writeRounds(p, sim.Rounds)
	writeCommands(p, inv, commands)
	writeKept(p, &sim.Final, inv, sim.Kept, lastCommands(sim))
	return p.flush(w)
}

func writeHeadline(p *page, sum tally, cost float64, incomplete bool) {
	if sum.idle() && incomplete {
		p.line(0, bold.text("No commands yet"), plain.textf(": the cluster costs %s, %s.", p.hourly(cost), p.monthly(cost)))
		return
	}
	if sum.idle() {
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

// activeRounds drops the empty plan that ends a simulation.
func activeRounds(rounds []consolidation.Round) []consolidation.Round {
	if last := len(rounds) - 1; last >= 0 && len(rounds[last].Commands) == 0 {
		return rounds[:last]
	}
	return rounds
}

func writeRounds(p *page, rounds []consolidation.Round) {
	if rounds = activeRounds(rounds); len(rounds) == 0 {
		return
	}
	p.heading("Rounds")
	rows := [][]cell{faint.figures("round", "commands", "removed", "launched", "evicted", "saves", "cost after")}
	row := func(name string, rounds []consolidation.Round) []cell {
		sum := tallyOf(commandsOf(rounds)...)
		return plain.figures(name, number(sum.commands), number(sum.removed), number(sum.launched), number(sum.evicted),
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
