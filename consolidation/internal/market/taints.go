package market

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/scheduling"
)

// tainting is the taints that a group's nodes come with beyond its template's. Karpenter sets none but those.
type tainting struct {
	ofAll  []scheduling.Taint
	ofType map[string][]scheduling.Taint
}

func (b *Blueprint) learnTaints() {
	if b.ofAll = b.pool.Template.Taints; !b.pool.IsGroup() || len(b.witnesses) == 0 {
		return
	}
	shared := func(witnesses []*witness, _ string) []scheduling.Taint {
		learnt := lo.Filter(witnesses[0].Taints, func(t scheduling.Taint, _ int) bool {
			return !b.liftsOnStart(t) && !nodelabel.StateTaint(t.Key) && lo.EveryBy(witnesses, func(w *witness) bool { return slices.Contains(w.Taints, t) })
		})
		return lo.Union(b.pool.Template.Taints, learnt)
	}
	b.ofAll = shared(b.witnesses, "")
	b.ofType = lo.MapValues(b.byType, shared)
}

// Taints returns those of a new node of the type. The caller must not change them.
func (b *Blueprint) Taints(t *cloudprovider.InstanceType) []scheduling.Taint {
	return lo.ValueOr(b.ofType, t.Name, b.ofAll)
}

func (b *Blueprint) liftsOnStart(t scheduling.Taint) bool {
	return nodelabel.StartupTaint(t.Key) || slices.ContainsFunc(b.pool.Template.StartupTaints, func(s scheduling.Taint) bool { return s.Key == t.Key })
}
