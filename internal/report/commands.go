package report

import (
	"cmp"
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

func writeCommands(p *page, inv inventory, commands []consolidation.Command) {
	if len(commands) == 0 {
		return
	}
	p.heading("Commands")
	shown, rest := head(p, commands, shownCommands)
	for i := range shown {
		writeCommand(p, inv, fmt.Sprintf("%d. ", i+1), &shown[i])
	}
	if len(rest) > 0 {
		p.line(2, faint.textf("and %s more commands, %s", number(len(rest)), p.effect(tallyOf(rest...).savings)))
	}
	if slices.ContainsFunc(commands, predicted) {
		p.line(2, faint.text(predictionNote))
	}
}

func writeCommand(p *page, inv inventory, label string, c *consolidation.Command) {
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
	p.table(2+len(label), append(rows, disruptionRows(p, c)...))
}

// disruptionRows lists what a command costs the workloads.
func disruptionRows(p *page, c *consolidation.Command) (rows [][]cell) {
	if len(c.Moves) > 0 {
		rows = append(rows, []cell{cyan.text(verbFor(c)), plain.text(destinations(c))})
		if p.style.All {
			for _, move := range c.Moves {
				rows = append(rows, []cell{{}, plain.textf("%s: %s -> %s", move.Pod, cmp.Or(move.From, "(pending)"), move.To)})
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
