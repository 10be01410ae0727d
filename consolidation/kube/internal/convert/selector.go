package convert

import (
	"fmt"

	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/scheduling"
)

func requirement(r manifest.Requirement) scheduling.Requirement {
	out := scheduling.Requirement{Key: r.Key, Operator: scheduling.Operator(r.Operator), MinValues: r.MinValues}
	if len(r.Values) > 0 {
		out.Values = r.Values
	}
	return out
}

func selector(s *manifest.Selector) *scheduling.Selector {
	if s == nil {
		return nil
	}
	return &scheduling.Selector{MatchLabels: orNil(s.MatchLabels), MatchExpressions: each(s.MatchExpressions, requirement)}
}

func nodeAffinity(s *manifest.NodeSelector) scheduling.NodeAffinity {
	switch {
	case s == nil:
		return nil
	case len(s.Terms) == 0: // matches no node in Kubernetes, and would match all in the model
		return scheduling.NodeAffinity{{}}
	}
	return each(s.Terms, nodeSelectorTerm)
}

func nodeSelectorTerm(t manifest.NodeSelectorTerm) scheduling.NodeSelectorTerm {
	return scheduling.NodeSelectorTerm{
		MatchExpressions: each(t.MatchExpressions, requirement),
		MatchFields:      each(t.MatchFields, requirement),
	}
}

func taint(t manifest.Taint) scheduling.Taint {
	return scheduling.Taint{Key: t.Key, Value: t.Value, Effect: scheduling.TaintEffect(t.Effect)}
}

// taints converts those of a node or claim, where an unknown effect would let every pod in.
func (f *Faults) taints(list []manifest.Taint) []scheduling.Taint {
	for i, t := range list {
		path := fmt.Sprintf("spec.taints[%d].effect", i)
		if t.Effect == "" {
			f.Addf(path, "is missing")
		}
		f.oneOf(path, t.Effect, string(scheduling.NoSchedule), string(scheduling.PreferNoSchedule), string(scheduling.NoExecute))
	}
	return each(list, taint)
}
