package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/samber/lo"
)

const (
	comparisonHeader = `| cluster | planner | cost per hour | above bound | evictions | per pod moved | rounds | planning time | speed-up | peak memory |
|---|---|--:|--:|--:|--:|--:|--:|--:|--:|
`
	sweepHeader = `| cluster | planner | cap | cost against Karpenter | evictions against Karpenter |
|---|---|--:|--:|--:|
`
)

// tables writes the reports as Markdown. A cell that cannot be worked out is empty.
func tables(reports []report) string {
	text := comparisonHeader + strings.Join(lo.FlatMap(reports, func(r report, _ int) []string { return r.comparisonRows() }), "")
	if rows := lo.FlatMap(reports, func(r report, _ int) []string { return r.sweepRows() }); len(rows) > 0 {
		text += "\n" + sweepHeader + strings.Join(rows, "")
	}
	return text
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func (r report) comparisonRows() []string {
	cluster := fmt.Sprintf("**%s**, %d pods", escapeMarkdown(r.Name), r.Pods)
	rows := []string{row(cluster, "before", fmt.Sprintf("%.2f", r.Cost), r.aboveBound(r.Cost), "", "", "", "", "", "")}
	for _, res := range r.Results {
		if res.EvictionCap == 0 {
			rows = append(rows, row("", res.title(), fmt.Sprintf("%.2f", res.Cost), r.aboveBound(res.Cost), strconv.Itoa(res.Evictions),
				res.evictionsPerPod(), strconv.Itoa(res.Rounds), seconds(res.PlanSeconds), r.speedUp(res), fmt.Sprintf("%d MiB", res.PeakBytes>>20)))
		}
	}
	return rows
}

// sweepRows gives each swept planner's run that was held to Karpenter's own number of evictions.
func (r report) sweepRows() []string {
	peer, _ := r.plain(plannerKarpenter)
	return lo.FilterMap(r.Results, func(res result, _ int) (string, bool) {
		return row(escapeMarkdown(r.Name), res.Planner.title(), strconv.Itoa(res.EvictionCap), change(res.Cost, peer.Cost),
			change(float64(res.Evictions), float64(peer.Evictions))), res.EvictionCap > 0 && res.EvictionCap == peer.Evictions
	})
}

func change(value, base float64) string { return fmt.Sprintf("%+.1f%%", 100*(value/base-1)) }

func (res result) evictionsPerPod() string {
	if res.PodsMoved == 0 {
		return ""
	}
	return fmt.Sprintf("%.2f", float64(res.Evictions)/float64(res.PodsMoved))
}

func (res result) title() string {
	title := res.Planner.title()
	if res.EvictionCap > 0 {
		title += fmt.Sprintf(", at most %d evictions", res.EvictionCap)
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
