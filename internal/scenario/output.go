package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
)

// A detail is a part of a plan that is written only where a scenario is about it, so that a change to it makes a small diff.
type detail string

const (
	messages  detail = "messages"
	warnings  detail = "warnings"
	unmanaged detail = "unmanaged"
	reason    detail = "reason"
	savings   detail = "savings"
	moves     detail = "moves"
	predicted detail = "predicted"
	unplaced  detail = "unplaced"
	outages   detail = "outages"
	pacing    detail = "pacing"
	types     detail = "types"
	zones     detail = "zones"
	labels    detail = "labels"
)

var details = []detail{messages, warnings, unmanaged, reason, savings, moves, predicted, unplaced, outages, pacing, types, zones, labels}

// Outline writes a command on one line, such as
//
//	multi-node a b -> small/spot@batch => c
//
// After "->" come the replacements, each as its cheapest type, with its capacity type and pool
// unless they are on-demand and "default". After "=>" come the existing nodes that receive pods.
func Outline(cmd consolidation.Command) string {
	parts := []string{string(cmd.Method)}
	for _, target := range cmd.Targets {
		parts = append(parts, cmp.Or(target.Node, target.NodeClaim))
	}
	launches := lo.Map(cmd.Replacements, func(r consolidation.Replacement, _ int) string { return outlineLaunch(r) })
	if slices.Sort(launches); len(launches) > 0 {
		parts = slices.Concat(parts, []string{"->"}, launches)
	}
	receivers := lo.FilterMap(cmd.Moves, func(m consolidation.Move, _ int) (string, bool) { return m.To, replacementIndex(cmd, m.To) < 0 })
	if slices.Sort(receivers); len(receivers) > 0 {
		parts = slices.Concat(parts, []string{"=>"}, slices.Compact(receivers))
	}
	return strings.Join(parts, " ")
}

func outlineLaunch(r consolidation.Replacement) string {
	launch := fmt.Sprintf("%s/%s@%s", r.Cheapest.InstanceType, r.Cheapest.CapacityType, r.NodePool)
	return strings.Replace(strings.TrimSuffix(launch, "@default"), "/on-demand", "", 1)
}

func replacementIndex(cmd consolidation.Command, name string) int {
	return slices.IndexFunc(cmd.Replacements, func(r consolidation.Replacement) bool { return r.Name == name })
}

func describe(plan consolidation.Plan, shown []detail) string {
	var lines []string
	for _, cmd := range plan.Commands {
		lines = append(lines, Outline(cmd))
		for _, d := range shown {
			for _, values := range d.of(cmd) {
				lines = append(lines, fmt.Sprintf("  %s: %s", d, cmp.Or(strings.Join(values, " "), "none")))
			}
		}
	}
	lines = append(lines, describeKept(plan.Kept, shown)...)
	if slices.Contains(shown, warnings) {
		for _, warning := range plan.Warnings {
			lines = append(lines, "warning: "+warning)
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "nothing")
}

// of returns one list for a detail of a command, one for each replacement for a detail of those, and otherwise none.
func (d detail) of(cmd consolidation.Command) [][]string {
	switch d {
	case reason:
		return [][]string{{string(cmd.Reason)}}
	case savings:
		return [][]string{{fmt.Sprintf("%.6g", cmd.Savings)}}
	case moves:
		return [][]string{lo.Map(cmd.Moves, func(m consolidation.Move, _ int) string {
			if i := replacementIndex(cmd, m.To); i >= 0 {
				return fmt.Sprintf("%s=>#%d", m.Pod, i+1) // its name has a hash in it
			}
			return m.Pod + "=>" + m.To
		})}
	case predicted:
		return [][]string{{strconv.FormatBool(cmd.MovesPredicted)}}
	case unplaced:
		return [][]string{cmd.Unplaced}
	case outages:
		return [][]string{cmd.Outages}
	case pacing:
		return [][]string{lo.Map(cmd.PacedBy, func(p consolidation.Pacing, _ int) string {
			return fmt.Sprintf("%s (%d pods, %d at a time)", p.PodDisruptionBudget, p.Pods, p.Allowed)
		})}
	case types:
		return lo.Map(cmd.Replacements, func(r consolidation.Replacement, _ int) []string { return r.InstanceTypes })
	case zones:
		return lo.Map(cmd.Replacements, func(r consolidation.Replacement, _ int) []string { return r.Zones })
	case labels:
		return lo.Map(cmd.Replacements, func(r consolidation.Replacement, _ int) []string {
			pairs := lo.MapToSlice(r.Labels, func(key, value string) string { return key + "=" + value })
			slices.Sort(pairs)
			return pairs
		})
	default:
		return nil
	}
}

func describeKept(all []consolidation.Kept, shown []detail) []string {
	why := func(kept consolidation.Kept) string {
		if slices.Contains(shown, messages) {
			return string(kept.Code) + ": " + kept.Message
		}
		return string(kept.Code)
	}
	if !slices.Contains(shown, unmanaged) {
		all = lo.Reject(all, func(kept consolidation.Kept, _ int) bool { return kept.Code == consolidation.CodeUnmanaged })
	}
	return lo.Map(lo.PartitionBy(all, why), func(alike []consolidation.Kept, _ int) string {
		names := lo.Map(alike, func(kept consolidation.Kept, _ int) string { return kept.Node })
		return strings.Join(names, " ") + ": " + why(alike[0])
	})
}
