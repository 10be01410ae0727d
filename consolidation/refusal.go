package consolidation

import (
	"fmt"
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/scheduling"
)

// refusal is why a node stays or a command does not pass. It is a result, not an error.
type refusal struct {
	Kept
	// nearest is the replacement that came closest, if any.
	nearest *offer
	// homeless is the pod that fits nowhere, if that is the reason.
	homeless *fit.PodID
	// fix is what to change about it, where its code alone does not tell.
	fix string
}

func refusef(code Code, format string, args ...any) *refusal {
	return &refusal{Kept: Kept{Code: code, Message: fmt.Sprintf(format, args...)}}
}

func refusePod(code Code, p *scheduling.Pod, format string, args ...any) *refusal {
	return &refusal{Kept: Kept{Code: code, Message: "pod " + p.Key() + " " + fmt.Sprintf(format, args...), Pod: p.Key()}}
}

func (why *refusal) near(o *offer) *refusal {
	why.nearest = o
	return why
}

func (why *refusal) fixedBy(fix string) *refusal {
	why.fix = fix
	return why
}

// at returns a copy that names the node.
func (why *refusal) at(n *node) *refusal {
	named := *why
	named.Node = n.Name
	return &named
}

// closeness lists the ways in which an attempt fails, from the farthest from success to the nearest.
var closeness = []Code{
	CodeUnschedulable, CodeNotCheaper, CodeCommandSize, CodeNodeSurcharge, CodeCloudsZone, CodePoolLimit, CodeMinValues,
	CodeSpotToSpotDisabled, CodeSpotFlexibility, CodeGroupMinimum, CodeSharedDisk, CodeHeadroom, CodePreference, CodeExpiring,
	CodeEvictionPrice, CodeMinSavings, CodeOutage, CodePolicy, CodeStranding, CodeDeferred,
}

// closer returns the refusal that tells the operator more. Either may be nil; a tie goes to a.
func closer(a, b *refusal) *refusal {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	case a.Code == b.Code && a.nearest != nil && b.nearest != nil && b.nearest.price < a.nearest.price && a.Code == CodeNotCheaper:
		return b
	case slices.Index(closeness, b.Code) > slices.Index(closeness, a.Code):
		return b
	}
	return a
}

// note records a failed attempt on its nodes. That several nodes fit nowhere,
// or cost no more than their replacement, says little about any one of them.
func note(nodes []*node, why *refusal) {
	if len(nodes) > 1 && why.vague() {
		return
	}
	why = why.sharedBy(nodes)
	for _, n := range nodes {
		n.closest = closer(why, n.closest)
	}
}

// vague reports whether the refusal names no rule that stands between the nodes and a saving.
func (why *refusal) vague() bool {
	return slices.Index(closeness, why.Code) <= slices.Index(closeness, CodeNotCheaper)
}

// sharedBy returns the refusal of a command on the nodes, worded for each one of them.
func (why *refusal) sharedBy(nodes []*node) *refusal {
	if len(nodes) == 1 {
		return why
	}
	together := *why
	together.Message = fmt.Sprintf("in a command on %d nodes: %s", len(nodes), why.Message)
	return &together
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}
