package market

import (
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/scheduling"
)

// maxCustomOffers bounds a pool's offerings times its customs, which is what the planner has to
// list. At about 200 bytes each, that is 100 MB, and enough for 70 customs of all of EC2.
const maxCustomOffers = 500_000

// customising is the choice that a pool has of its own labels.
type customising struct {
	customs []map[string]string
	// moreCustoms means that pods tell more apart than are listed.
	moreCustoms bool
}

// Customs returns the values that a new node can be given for the operator's own keys among the pool's
// requirements: one map for each choice that some pod can tell from the others. There is at least one.
func (b *Blueprint) Customs() []map[string]string { return b.customs }

// Custom returns the choice that has these labels, whether or not it is among Customs, if the pool allows it.
func (b *Blueprint) Custom(labels map[string]string) (custom map[string]string, allowed bool) {
	custom = lo.Assign(b.customs[0], lo.PickBy(labels, func(key, _ string) bool { return b.isCustom(key) }))
	return custom, lo.EveryBy(b.template.Requirements, func(r scheduling.Requirement) bool { return !b.isCustom(r.Key) || r.Matches(custom) })
}

// isCustom reports whether the pool gives its nodes a value of its own choosing for the key.
func (b *Blueprint) isCustom(key string) bool {
	return b.template.names(key) && !b.template.sets(key) && !b.listed[nodelabel.Stable(key)] && !b.template.ofProvider(key)
}

// learnCustom lists first the default, then what the pool's nodes have, then the other combinations.
func (b *Blueprint) learnCustom(s *survey) {
	requirements := b.template.Requirements
	first := lo.PickBy(nodelabel.Custom(b.pool), func(key, _ string) bool { return b.isCustom(key) })
	choices := map[string][]string{}
	for _, r := range requirements {
		allowed := requirements.Allowed(r.Key)
		if b.isCustom(r.Key) && allowed.Len() > 1 && lo.HasKey(s.asked().values, r.Key) {
			running := lo.Map(s.byPool[b], func(w *witness, _ int) string { return w.Labels[r.Key] })
			values := slices.Concat(choices[r.Key], r.Values, lo.Compact(running), slices.Sorted(maps.Keys(s.asked().values[r.Key])))
			choices[r.Key] = lo.Filter(lo.Uniq(values), func(value string, _ int) bool { return allowed.Has(value) })
		}
	}
	b.customs = []map[string]string{first}
	if len(choices) == 0 {
		return
	}
	for _, w := range s.byPool[b] {
		b.customs = append(b.customs, lo.Assign(first, lo.PickBy(w.Labels, func(key, value string) bool { return slices.Contains(choices[key], value) })))
	}
	most := max(maxCustomOffers/max(lo.SumBy(b.Types, func(t cloudprovider.InstanceType) int { return len(t.Offerings) }), 1), 1)
	b.customs = lo.UniqBy(append(b.customs, combinations(first, choices, most+1)...), func(custom map[string]string) string { return fmt.Sprint(custom) })
	b.customs, b.moreCustoms = b.customs[:min(len(b.customs), most)], len(b.customs) > most
}

// combinations returns at most that many ways to change base by the choices.
func combinations(base map[string]string, choices map[string][]string, most int) []map[string]string {
	all := []map[string]string{base}
	for _, key := range slices.Sorted(maps.Keys(choices)) {
		for _, earlier := range slices.Clone(all) {
			for _, value := range choices[key] {
				if len(all) < most && value != earlier[key] {
					all = append(all, lo.Assign(earlier, map[string]string{key: value}))
				}
			}
		}
	}
	return all
}
