package report

import (
	"fmt"
	"slices"

	"github.com/dovetail/dovetail/consolidation"
)

// How much of each list a report shows without Style.All.
const (
	shownCommands     = 8
	shownCommandNodes = 4
	shownNames        = 3
	shownWorkloads    = 2
)

const predictionNote = "Where pods go is a prediction: kube-scheduler places them, and may choose other nodes."

// title says in a few words what a command does.
func title(c *consolidation.Command) string {
	removed, launched := len(removedBy(c)), len(c.Replacements)
	noun := "node"
	switch c.Method {
	case consolidation.MethodStatic:
		if removed == 0 {
			return "Scale up by " + Count(launched, noun)
		}
		return "Scale down by " + Count(removed, noun)
	case consolidation.MethodEmpty:
		noun = "empty node"
	case consolidation.MethodDrift:
		noun = "drifted node"
	case consolidation.MethodMultiNode, consolidation.MethodSingleNode:
		if 0 < launched && launched < removed {
			return fmt.Sprintf("Merge %s into %d", Count(removed, noun), launched)
		}
	}
	if launched == 0 {
		return "Delete " + Count(removed, noun)
	}
	return fmt.Sprintf("Replace %s with %d", Count(removed, noun), launched)
}

func (p *page) commands(inv inventory, commands []consolidation.Command) {
	if len(commands) == 0 {
		return
	}
	p.heading("Commands")
	shown, rest := head(p, commands, shownCommands)
	for i := range shown {
		p.command(inv, fmt.Sprintf("%d. ", i+1), &shown[i])
	}
	if len(rest) > 0 {
		p.line(2, faint.textf("and %s more commands, %s", number(len(rest)), p.effect(tallyOf(rest...).savings)))
	}
	if slices.ContainsFunc(commands, predicted) {
		p.line(2, faint.text(predictionNote))
	}
}

func predicted(c consolidation.Command) bool { return c.MovesPredicted && len(c.Moves) > 0 }

// effect words a saving, which drift and static pools can make negative.
func (s Style) effect(savings float64) string {
	if savings < 0 {
		return "adding " + s.hourly(-savings)
	}
	return "saving " + s.hourly(savings)
}

func (p *page) command(inv inventory, label string, c *consolidation.Command) {
	effect := green
	if c.Savings < 0 {
		effect = yellow
	}
	p.line(2, plain.text(label), bold.text(title(c)), plain.text(", "), effect.text(p.effect(c.Savings)))

	var rows [][]cell
	removed, rest := head(p, removedBy(c), shownCommandNodes)
	for _, node := range removed {
		rows = append(rows, []cell{red.text("remove"), plain.text(node), plain.text(inv.types[node]), plain.figure(p.priceOf(inv, node))})
	}
	if len(rest) > 0 {
		rows = append(rows, []cell{red.text("remove"), faint.textf("%s more nodes", number(len(rest)))})
	}
	launched, others := head(p, c.Replacements, shownCommandNodes)
	for i := range launched {
		r := &launched[i]
		rows = append(rows, []cell{
			green.text("launch"), plain.text(r.Name), plain.text(r.Cheapest.InstanceType),
			plain.figure(p.hourly(r.Cheapest.Price)), faint.text(p.terms(r)),
		})
	}
	if len(others) > 0 {
		rows = append(rows, []cell{green.text("launch"), faint.textf("%s more nodes", number(len(others)))})
	}
	p.table(2+len(label), append(rows, p.disruption(c)...))
}

// terms says how and where a replacement is bought, and what else would do.
func (s Style) terms(r *consolidation.Replacement) string {
	terms := string(r.Cheapest.CapacityType)
	if r.Cheapest.Zone != "" {
		terms += ", " + r.Cheapest.Zone
	}
	if others := len(r.InstanceTypes) - 1; others > 0 {
		terms += fmt.Sprintf("; or %s up to %s", Count(others, "other type"), s.hourly(r.MaxPrice))
	}
	return terms
}

// disruption lists what a command costs the workloads.
func (p *page) disruption(c *consolidation.Command) (rows [][]cell) {
	if len(c.Moves) > 0 {
		rows = append(rows, []cell{cyan.text("evict"), plain.text(destinations(c))})
		if p.All {
			for _, move := range c.Moves {
				rows = append(rows, []cell{{}, plain.textf("%s: %s -> %s", move.Pod, move.From, move.To)})
			}
		}
	}
	if len(c.Unplaced) > 0 {
		rows = append(rows, []cell{alarm.text("strand"), plain.text("no room for " + p.list(c.Unplaced, shownNames))})
	}
	if len(c.Outages) > 0 {
		rows = append(rows, []cell{yellow.text("outage"), plain.text("no ready replica left of " + p.list(c.Outages, shownWorkloads))})
	}
	if len(c.PacedBy) > 0 {
		rows = append(rows, []cell{yellow.text("paced"), plain.text("by PDB " + p.list(pacings(c), shownWorkloads))})
	}
	return rows
}

func pacings(c *consolidation.Command) (words []string) {
	for _, pacing := range c.PacedBy {
		words = append(words, fmt.Sprintf("%s (%d of %s at a time)", pacing.PodDisruptionBudget, pacing.Allowed, Count(pacing.Pods, "pod")))
	}
	return words
}

// destinations sums up where a command's pods go.
func destinations(c *consolidation.Command) string {
	toNew := 0
	for _, move := range c.Moves {
		if slices.ContainsFunc(c.Replacements, func(r consolidation.Replacement) bool { return r.Name == move.To }) {
			toNew++
		}
	}
	launched := "the new node"
	if len(c.Replacements) > 1 {
		launched += "s"
	}
	pods := Count(len(c.Moves), "pod")
	switch toNew {
	case 0:
		return pods + ", to existing nodes"
	case len(c.Moves):
		return pods + ", to " + launched
	}
	return fmt.Sprintf("%s: %d to %s, %d to existing ones", pods, toNew, launched, len(c.Moves)-toNew)
}
