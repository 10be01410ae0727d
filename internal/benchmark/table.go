package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

const tableHeader = `| cluster | planner | cost per hour | above bound | evictions | rounds | planning time | speed-up | peak memory |
|---|---|--:|--:|--:|--:|--:|--:|--:|
`

// table writes the reports as Markdown. A cell that cannot be worked out is empty.
func table(reports []report) string {
	var b strings.Builder
	row := func(cells ...string) { b.WriteString("| " + strings.Join(cells, " | ") + " |\n") }
	b.WriteString(tableHeader)
	for _, r := range reports {
		row(fmt.Sprintf("**%s**, %d pods", escapeMarkdown(r.Name), r.Pods), "before", fmt.Sprintf("%.2f", r.Cost), r.aboveBound(r.Cost), "", "", "", "", "")
		for _, res := range r.Results {
			row("", res.title(), fmt.Sprintf("%.2f", res.Cost), r.aboveBound(res.Cost), strconv.Itoa(res.Evictions), strconv.Itoa(res.Rounds),
				seconds(res.PlanSeconds), r.speedUp(res), fmt.Sprintf("%d MiB", res.PeakBytes>>20))
		}
	}
	return b.String()
}

func (res result) title() string {
	title := res.Planner.title()
	if res.EvictionPrice != nil {
		title += ", " + significant(*res.EvictionPrice) + " per eviction"
	}
	if res.Reused {
		title += " (earlier run)"
	}
	if !res.Converged {
		title += " (not converged)"
	}
	return title
}

func (r report) aboveBound(cost float64) string {
	bound := r.lowerBound()
	if bound == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f%%", 100*(cost/bound-1))
}

// speedUp compares with Karpenter's time in the same run. If Karpenter was cut short, the ratio is a floor.
func (r report) speedUp(res result) string {
	peer, ok := r.plain(plannerKarpenter)
	if !ok || peer.Reused || res.Planner == plannerKarpenter || !res.Converged || res.PlanSeconds == 0 {
		return ""
	}
	ratio := significant(peer.PlanSeconds/res.PlanSeconds) + "×"
	if !peer.Converged {
		return "over " + ratio
	}
	return ratio
}

func seconds(s float64) string {
	if s < 1 {
		return significant(s*1000) + " ms"
	}
	return significant(s) + " s"
}

// significant writes three digits, or the whole part if that has more, and never an exponent.
func significant(x float64) string {
	if x <= 0 {
		return "0"
	}
	return strconv.FormatFloat(x, 'f', max(0, 2-int(math.Floor(math.Log10(x)))), 64)
}

// escapeMarkdown keeps a file's name from being read as markup.
func escapeMarkdown(text string) string {
	var b strings.Builder
	for _, r := range text {
		if strings.ContainsRune("\\`*_[]<>|&~", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(printable(r))
	}
	return b.String()
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return unicode.ReplacementChar
}
