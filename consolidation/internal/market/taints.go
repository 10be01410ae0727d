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

func learnTaints(t template, e evidence) tainting {
	if len(e.witnesses) == 0 {
		return tainting{ofAll: t.Taints}
	}
	lasting := func(witnesses []*witness, _ string) []scheduling.Taint {
		shared := onAll(witnesses, func(w *witness) []scheduling.Taint { return w.Taints })
		passing := func(taint scheduling.Taint) bool { return t.liftsOnStart(taint) || nodelabel.StateTaint(taint.Key) }
		return lo.Union(t.Taints, slices.DeleteFunc(shared, passing))
	}
	return tainting{lasting(e.witnesses, ""), lo.MapValues(e.byType, lasting)}
}

// Taints returns those of a new node of the type. The caller must not change them.
func (g *tainting) Taints(t *cloudprovider.InstanceType) []scheduling.Taint {
	return lo.ValueOr(g.ofType, t.Name, g.ofAll)
}
