package estimate

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/scheduling"
)

// A variant is what sets the price of a machine beyond its type's name:
// an n1-standard-8 may run Windows, or have any of several GPUs attached.
type variant struct {
	os       string
	attached accelerators
}

// byVariant groups nodes of the named type.
func byVariant(name string, nodes []*scheduling.Node) map[variant][]*scheduling.Node {
	t, _ := tariffOf(name)
	return lo.GroupBy(nodes, func(n *scheduling.Node) variant {
		v := variant{os: osOf(n)}
		if t.accelerators == nil {
			v.attached = acceleratorsOf(n)
		}
		return v
	})
}

// variantsOf returns the variants that nodes of the named type show, the plainest for that OS first.
func variantsOf(name string, nodes []*scheduling.Node, os string) []variant {
	foreign := func(v variant) int { return lo.Ternary(v.os == os, 0, 1) }
	variants := lo.Keys(byVariant(name, witnesses(nodes)))
	slices.SortFunc(variants, func(a, b variant) int {
		return cmp.Or(cmp.Compare(foreign(a), foreign(b)), cmp.Compare(a.attached.count, b.attached.count), cmp.Compare(a.attached.rate, b.attached.rate))
	})
	return variants
}

func osOf(n *scheduling.Node) string {
	return lo.Ternary(nodelabel.Value(n.Labels, scheduling.LabelOS) == windows, windows, linux)
}
