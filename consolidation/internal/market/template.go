package market

import (
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// template is a pool's, with the questions that it answers alone.
type template struct{ *nodepool.Template }

func (t template) sets(key string) bool { return lo.HasKey(t.Labels, key) }

// names reports whether it sets or requires the label.
func (t template) names(key string) bool { return t.sets(key) || requires(t.Requirements, key) }

func requires(requirements scheduling.Requirements, key string) bool {
	return slices.ContainsFunc(requirements, func(r scheduling.Requirement) bool { return r.Key == key })
}

// lists reports whether it has a list of values for the label.
func (t template) lists(key string) bool { return t.Requirements.Allowed(key).Len() < math.MaxInt32 }

// ofProvider reports whether only the machine can vouch for the label, so that a pool does not get it by requiring it.
func (t template) ofProvider(key string) bool {
	group := t.NodeClass.Group
	return nodelabel.OnPlatform(key) || group != "" && strings.HasPrefix(key, group+"/") && nodelabel.ScopeOf(key) == nodelabel.PerType
}

func (t template) classKey() string {
	return t.NodeClass.Group + "/" + strings.ToLower(t.NodeClass.Kind)
}

func (t template) liftsOnStart(taint scheduling.Taint) bool {
	return nodelabel.StartupTaint(taint.Key) || slices.ContainsFunc(t.StartupTaints, func(s scheduling.Taint) bool { return s.Key == taint.Key })
}
