package fit

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

const labelNamespaceName = "kubernetes.io/metadata.name"

// selection picks pods by namespace and labels. Its fields are exported for key.add.
type selection struct {
	Namespaces        []string
	NamespaceSelector *scheduling.Selector
	Selector          *scheduling.Selector
	NoAgents          bool
}

func selectionOf(p *scheduling.Pod, t *scheduling.PodAffinityTerm) selection {
	s := selection{Namespaces: t.Namespaces, NamespaceSelector: t.NamespaceSelector, Selector: narrowed(t.Selector, p, t.MatchLabelKeys, t.MismatchLabelKeys)}
	if len(s.Namespaces) == 0 && s.NamespaceSelector == nil {
		s.Namespaces = []string{p.Namespace}
	}
	return s
}

// narrowed folds matchLabelKeys and mismatchLabelKeys into a selector.
func narrowed(s *scheduling.Selector, p *scheduling.Pod, match, mismatch []string) *scheduling.Selector {
	if s == nil || len(match)+len(mismatch) == 0 {
		return s
	}
	narrow := &scheduling.Selector{MatchLabels: s.MatchLabels, MatchExpressions: slices.Clip(s.MatchExpressions)}
	for i, key := range slices.Concat(match, mismatch) {
		operator := lo.Ternary(i < len(match), scheduling.In, scheduling.NotIn)
		if value, ok := p.Labels[key]; ok {
			narrow.MatchExpressions = append(narrow.MatchExpressions,
				scheduling.Requirement{Key: key, Operator: operator, Values: []string{value}})
		}
	}
	return narrow
}

// classIndex finds the classes that a selection picks without visiting the rest.
type classIndex struct {
	classes    []class
	namespaces map[string]map[string]string
	postings   map[posting][]ClassID
}

// posting with an empty key stands for a whole namespace.
type posting struct {
	namespace, key, value string
	anyNamespace          bool
}

func indexClasses(m *Model, podKeys keySet) *classIndex {
	x := &classIndex{m.classes, map[string]map[string]string{}, make(map[posting][]ClassID, len(m.classes))}
	for _, ns := range m.in.Namespaces {
		x.namespaces[ns.Name] = lo.Assign(map[string]string{labelNamespaceName: ns.Name}, ns.Labels)
	}
	crosses := func(t scheduling.PodAffinityTerm) bool { return t.NamespaceSelector != nil }
	crossing := slices.ContainsFunc(lo.ToSlicePtr(m.classes), func(cl *class) bool {
		return slices.ContainsFunc(cl.example.Affinity, crosses) || slices.ContainsFunc(cl.example.AntiAffinity, crosses)
	})
	for i := 0; i < len(x.classes) && !m.in.abandonedAt(i); i++ {
		p := x.classes[i].example
		post := func(key, value string) {
			at := posting{namespace: p.Namespace, key: key, value: value}
			x.postings[at] = append(x.postings[at], ClassID(i))
			if crossing {
				at = posting{key: key, value: value, anyNamespace: true}
				x.postings[at] = append(x.postings[at], ClassID(i))
			}
		}
		post("", "")
		for key, value := range p.Labels {
			if podKeys[key] && key != "" {
				post(key, value)
			}
		}
		if x.namespaces[p.Namespace] == nil {
			x.namespaces[p.Namespace] = map[string]string{labelNamespaceName: p.Namespace}
		}
	}
	return x
}

func (x *classIndex) picks(s selection, p *scheduling.Pod) bool {
	return (slices.Contains(s.Namespaces, p.Namespace) || s.NamespaceSelector.Matches(x.namespaces[p.Namespace])) &&
		s.Selector.Matches(p.Labels)
}

func (x *classIndex) picksAll(selections []selection, p *scheduling.Pod) bool {
	return lo.EveryBy(selections, func(s selection) bool { return x.picks(s, p) })
}

// match returns the classes that the selection picks, in order.
func (x *classIndex) match(s selection) []ClassID {
	if s.Selector == nil {
		return nil
	}
	var found []ClassID
	if s.NamespaceSelector != nil {
		found = x.candidates(found, posting{anyNamespace: true}, s.Selector)
	} else {
		for _, namespace := range s.Namespaces {
			found = x.candidates(found, posting{namespace: namespace}, s.Selector)
		}
	}
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(id ClassID) bool {
		return !x.picks(s, x.classes[id].example) || s.NoAgents && x.classes[id].agent
	})
}

// candidates appends the classes that meet the rarest of the selector's conditions.
func (x *classIndex) candidates(list []ClassID, within posting, s *scheduling.Selector) []ClassID {
	best := x.postings[within]
	at := within
	for at.key, at.value = range s.MatchLabels {
		if len(x.postings[at]) < len(best) {
			best = x.postings[at]
		}
	}
	for _, r := range s.MatchExpressions {
		if r.Operator != scheduling.In {
			continue
		}
		var union []ClassID
		at.key = r.Key
		for _, at.value = range r.Values {
			union = append(union, x.postings[at]...)
		}
		if len(union) < len(best) {
			best = union
		}
	}
	return append(list, best...)
}
