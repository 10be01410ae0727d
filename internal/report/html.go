package report

import (
	"io"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
)

// shownBars is how many blockers the page shows before the rest fold away.
const shownBars = 6

// A document is the page of a plan or a simulation. The script only filters, so all of it can be read without one.
type document struct {
	frame
	Figures          []figure
	Chart            chart
	Blockers         []bar
	MoreBlockers     []bar
	Pools, MorePools []poolView
	Prediction       string
	Rounds, Kept     []section
}

type figure struct{ Label, Value, Detail text }

type bar struct {
	Name, Money, Nodes text
	Percent            int
}

// A section is a list that folds away.
type section struct {
	Title, Summary text
	Entries        []entry
}

type entry struct {
	Title, Money, Detail text
	Flags                []string
	Lines                []text
}

// PlanHTML writes a plan for the cluster as one self-contained page.
func (s Style) PlanHTML(w io.Writer, cluster *consolidation.Cluster, plan *consolidation.Plan) error {
	after, err := cluster.Apply(plan.Commands...)
	if err != nil {
		return err
	}
	cost := cluster.Bill().Total
	sum := tallyOf(plan.Commands...)
	return writeHTML(w, currency(s.Currency), "One plan", cluster, &consolidation.Simulation{
		Rounds: []consolidation.Round{{Commands: plan.Commands, CostAfter: cost - sum.savings}},
		Kept:   plan.Kept, Converged: !plan.Incomplete, Warnings: plan.Warnings,
		CostBefore: cost, CostAfter: cost - sum.savings, Commitments: plan.Commitments, Final: after,
	})
}

// SimulationHTML writes a simulation that started from the cluster as one self-contained page.
func (s Style) SimulationHTML(w io.Writer, cluster *consolidation.Cluster, sim *consolidation.Simulation) error {
	return writeHTML(w, currency(s.Currency), "A simulation of "+Count(len(activeRounds(sim.Rounds)), "round"), cluster, sim)
}

func writeHTML(w io.Writer, cur currency, kind string, cluster *consolidation.Cluster, sim *consolidation.Simulation) error {
	commands := commandsOf(sim.Rounds)
	inv, sum := inventoryOf(cluster, sim), tallyOfAll(sim)
	doc := document{
		frame: frame{
			Headline: text(cur.outcome(sum)), Subtitle: textf("%s, for the cluster as of %s", kind, minute(cluster.Now)),
			Notices: texts(slices.Concat(cur.timeNotes(sim), estimateNotice(cluster.Catalog))), Warnings: texts(sim.Warnings),
		},
		Figures: keyFigures(cur, cluster, sim, sum),
		Chart:   roundsChart(cur, sim),
		Rounds:  roundSections(cur, inv, activeRounds(sim.Rounds)),
		Kept:    keptSections(cur, inv, sim.Kept),
	}
	doc.Blockers, doc.MoreBlockers = split(barsOf(cur, blockers(&sim.Final, inv, sim.Kept, lastCommands(sim))), shownBars)
	doc.Pools, doc.MorePools = split(poolViews(cur, inv, cluster, &sim.Final), shownPools)
	if !sim.Converged {
		doc.Notices = append(doc.Notices, "The run stopped early: there may be more to save.")
	}
	if slices.ContainsFunc(commands, predicted) {
		doc.Prediction = predictionNote
	}
	return writePage(w, "report.html", doc)
}

func split[T any](items []T, n int) (first, rest []T) {
	n = min(n, len(items))
	return items[:n], items[n:]
}

func keyFigures(cur currency, cluster *consolidation.Cluster, sim *consolidation.Simulation, sum tally) []figure {
	cost := figure{"Cost after", text(cur.hourly(sim.CostAfter)), text("from " + cur.hourly(sim.CostBefore))}
	if sim.CostAfter < sim.CostBefore {
		cost.Detail += textf(", %s less", percent(sim.CostBefore-sim.CostAfter, sim.CostBefore))
	}
	figures := []figure{cost}
	if sim.LowerBound > 0 {
		figures = append(figures, figure{
			"Lower bound", text(cur.hourly(sim.LowerBound)),
			textf("the result is %s above it", percent(max(0, sim.CostAfter-sim.LowerBound), sim.LowerBound)),
		})
	}
	figures = append(figures, commitmentFigures(cur, cluster.Bill().Commitments, sim.Commitments)...)
	return append(figures,
		figure{"Nodes after", text(number(len(sim.Final.Nodes))), text("from " + number(len(cluster.Nodes)))},
		figure{"Evictions", text(number(sum.evicted)), text("in " + Count(sum.commands, "command"))})
}

func barsOf(cur currency, groups []keptGroup) []bar {
	return lo.Map(groups, func(g keptGroup, _ int) bar {
		return bar{text(g.name), text(cur.worth(g)), text(Count(len(g.nodes), "node")), int(100 * share(g.price, groups[0].price))}
	})
}

func roundSections(cur currency, inv inventory, rounds []consolidation.Round) []section {
	return lo.Map(rounds, func(round consolidation.Round, i int) section {
		sum := tallyOf(round.Commands...)
		return section{
			Title:   textf("Round %d", i+1),
			Summary: textf("%s, %s evicted, %s", Count(sum.commands, "command"), Count(sum.evicted, "pod"), cur.effect(sum.savings)),
			Entries: lo.Map(round.Commands, func(c consolidation.Command, _ int) entry { return commandEntry(cur, inv, &c) }),
		}
	})
}

func commandEntry(cur currency, inv inventory, c *consolidation.Command) entry {
	e := entry{Title: text(title(c)), Money: text(cur.hourly(c.Savings))}
	if len(c.Moves) > 0 {
		e.Detail = text(verbFor(c) + "s " + destinations(c))
	}
	for _, node := range removedBy(c) {
		e.Lines = append(e.Lines, text("Remove "+strings.Join(lo.Compact([]string{node, inv.types[node], cur.priceOf(inv, node)}), ", ")))
	}
	for i := range c.Replacements {
		r := &c.Replacements[i]
		e.Lines = append(e.Lines, textf("Launch %s, %s, %s (%s)", r.Name, r.Cheapest.InstanceType, cur.hourly(r.Cheapest.Price), cur.terms(r)))
	}
	flag := func(name, lead string, items []string) {
		if len(items) > 0 {
			e.Flags, e.Lines = append(e.Flags, name), append(e.Lines, text(lead+strings.Join(items, ", ")))
		}
	}
	flag("strands", "No room for ", c.Unplaced)
	flag("outage", "No ready replica left of ", c.Outages)
	flag("paced", "Paced by PDB ", pacings(c))
	for _, moves := range lo.PartitionBy(c.Moves, func(m consolidation.Move) string { return m.To }) {
		pods := lo.Map(moves, func(m consolidation.Move, _ int) string { return m.Pod })
		e.Lines = append(e.Lines, textf("To %s: %s", moves[0].To, strings.Join(pods, ", ")))
	}
	return e
}

func keptSections(cur currency, inv inventory, kept []consolidation.Kept) []section {
	return lo.Map(groupKept(inv, kept, byCode), func(g keptGroup, _ int) section {
		return section{
			Title:   text(g.name),
			Summary: textf("%s, %s", Count(len(g.nodes), "node"), cur.worth(g)),
			Entries: lo.Map(g.nodes, func(k consolidation.Kept, _ int) entry {
				return entry{Title: text(k.Node), Money: text(cur.priceOf(inv, k.Node)), Detail: text(k.Message)}
			}),
		}
	})
}
