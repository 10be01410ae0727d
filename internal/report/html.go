package report

import (
	"bufio"
	"crypto/sha256"
	_ "embed" // for the page's parts
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
)

var (
	//go:embed html/report.html
	pageTemplate string
	//go:embed html/report.css
	pageStyle template.CSS
	//go:embed html/report.js
	pageScript template.JS
)

// shownBars is how many blockers the page shows before the rest fold away.
const shownBars = 6

// A text is a string from the cluster. The template prints it through Escape.
type text string

func (t text) String() string { return Escape(string(t)) }

func textf(format string, args ...any) text { return text(fmt.Sprintf(format, args...)) }

func texts(all []string) []text { return lo.Map(all, func(s string, _ int) text { return text(s) }) }

// A document is what the page shows. The script only filters, so all of it can be read without one.
type document struct {
	Style      template.CSS
	Script     template.JS
	ScriptHash string

	Headline, Subtitle text
	Notices, Warnings  []text
	Figures            []figure
	Chart              chart
	Blockers           []bar
	MoreBlockers       []bar
	Pools, MorePools   []poolView
	Prediction         string
	Rounds, Kept       []section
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
	cost := newInventory(cluster, nil).cost
	sum := tallyOf(plan.Commands...)
	return s.html(w, "One plan", cluster, &consolidation.Simulation{
		Rounds: []consolidation.Round{{Commands: plan.Commands, CostAfter: cost - sum.savings}},
		Kept:   plan.Kept, Converged: !plan.Incomplete, Warnings: plan.Warnings,
		CostBefore: cost, CostAfter: cost - sum.savings, Final: after,
	})
}

// SimulationHTML writes a simulation that started from the cluster as one self-contained page.
func (s Style) SimulationHTML(w io.Writer, cluster *consolidation.Cluster, sim *consolidation.Simulation) error {
	return s.html(w, "A simulation of "+Count(len(busy(sim.Rounds)), "round"), cluster, sim)
}

func (s Style) html(w io.Writer, kind string, cluster *consolidation.Cluster, sim *consolidation.Simulation) error {
	commands := commandsOf(sim.Rounds)
	inv, sum := newInventory(cluster, commands), tallyOf(commands...)
	hash := sha256.Sum256([]byte(pageScript))
	doc := document{
		Style: pageStyle, Script: pageScript, ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
		Headline: text(s.outcome(sum)),
		Subtitle: textf("%s, for the cluster as of %s", kind, cluster.Now.UTC().Format(time.DateOnly+" 15:04 MST")),
		Warnings: texts(sim.Warnings),
		Figures:  s.figures(cluster, sim, sum),
		Chart:    s.chart(sim),
		Rounds:   s.roundSections(inv, busy(sim.Rounds)),
		Kept:     s.keptSections(inv, sim.Kept),
	}
	doc.Blockers, doc.MoreBlockers = split(s.bars(blockers(&sim.Final, inv, sim.Kept, lastCommands(sim))), shownBars)
	doc.Pools, doc.MorePools = split(s.pools(inv, cluster, &sim.Final), shownPools)
	if cluster.Catalog.Estimated {
		doc.Notices = append(doc.Notices, text(strings.Join(withCaveats(estimateNote, cluster.Catalog), " ")))
	}
	if !sim.Converged {
		doc.Notices = append(doc.Notices, "The run stopped early: there may be more to save.")
	}
	if slices.ContainsFunc(commands, predicted) {
		doc.Prediction = predictionNote
	}

	page, err := template.New("report").Parse(pageTemplate)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(w)
	if err := page.Execute(buffered, doc); err != nil {
		return err
	}
	return buffered.Flush()
}

func split[T any](items []T, n int) (first, rest []T) {
	n = min(n, len(items))
	return items[:n], items[n:]
}

func (s Style) figures(cluster *consolidation.Cluster, sim *consolidation.Simulation, sum tally) []figure {
	cost := figure{"Cost after", text(s.hourly(sim.CostAfter)), text("from " + s.hourly(sim.CostBefore))}
	if sim.CostAfter < sim.CostBefore {
		cost.Detail += textf(", %s less", percent(sim.CostBefore-sim.CostAfter, sim.CostBefore))
	}
	figures := []figure{cost}
	if sim.LowerBound > 0 {
		figures = append(figures, figure{
			"Lower bound", text(s.hourly(sim.LowerBound)),
			textf("the result is %s above it", percent(max(0, sim.CostAfter-sim.LowerBound), sim.LowerBound)),
		})
	}
	return append(figures,
		figure{"Nodes after", text(number(len(sim.Final.Nodes))), text("from " + number(len(cluster.Nodes)))},
		figure{"Evictions", text(number(sum.evicted)), text("in " + Count(sum.commands, "command"))})
}

func (s Style) bars(holds []hold) []bar {
	return lo.Map(holds, func(h hold, _ int) bar {
		return bar{text(h.name), text(s.worth(h)), text(Count(len(h.nodes), "node")), int(100 * share(h.price, holds[0].price))}
	})
}

func (s Style) roundSections(inv inventory, rounds []consolidation.Round) []section {
	return lo.Map(rounds, func(round consolidation.Round, i int) section {
		sum := tallyOf(round.Commands...)
		return section{
			Title:   textf("Round %d", i+1),
			Summary: textf("%s, %s evicted, %s", Count(sum.commands, "command"), Count(sum.evicted, "pod"), s.effect(sum.savings)),
			Entries: lo.Map(round.Commands, func(c consolidation.Command, _ int) entry { return s.commandEntry(inv, &c) }),
		}
	})
}

func (s Style) commandEntry(inv inventory, c *consolidation.Command) entry {
	e := entry{Title: text(title(c)), Money: text(s.hourly(c.Savings))}
	if len(c.Moves) > 0 {
		e.Detail = text("evicts " + destinations(c))
	}
	for _, node := range removedBy(c) {
		e.Lines = append(e.Lines, text("Remove "+strings.Join(lo.Compact([]string{node, inv.types[node], s.priceOf(inv, node)}), ", ")))
	}
	for i := range c.Replacements {
		r := &c.Replacements[i]
		e.Lines = append(e.Lines, textf("Launch %s, %s, %s (%s)", r.Name, r.Cheapest.InstanceType, s.hourly(r.Cheapest.Price), s.terms(r)))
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

func (s Style) keptSections(inv inventory, kept []consolidation.Kept) []section {
	return lo.Map(holdsBy(inv, kept, byCode), func(h hold, _ int) section {
		return section{
			Title:   text(h.name),
			Summary: textf("%s, %s", Count(len(h.nodes), "node"), s.worth(h)),
			Entries: lo.Map(h.nodes, func(k consolidation.Kept, _ int) entry {
				return entry{Title: text(k.Node), Money: text(s.priceOf(inv, k.Node)), Detail: text(k.Message)}
			}),
		}
	})
}
