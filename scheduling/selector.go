package scheduling

import (
	"maps"
	"slices"
	"strings"
)

// Selector picks objects by their labels. An empty one picks all, and nil picks none.
type Selector struct {
	MatchLabels      map[string]string
	MatchExpressions Requirements
}

// Matches reports whether the selector picks an object with these labels.
func (s *Selector) Matches(labels map[string]string) bool {
	return s != nil && hasAll(labels, s.MatchLabels) && s.MatchExpressions.Matches(labels)
}

// String returns the selector as kubectl writes it, as in "app=web,tier in (a,b)".
// Nil is "<none>", and the empty selector "<all>".
func (s *Selector) String() string {
	if s == nil {
		return "<none>"
	}
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(s.MatchLabels)) {
		parts = append(parts, key+"="+s.MatchLabels[key])
	}
	for _, r := range s.MatchExpressions {
		switch r.Operator {
		case Exists:
			parts = append(parts, r.Key)
		case DoesNotExist:
			parts = append(parts, "!"+r.Key)
		default:
			parts = append(parts, r.Key+" "+strings.ToLower(string(r.Operator))+" ("+strings.Join(r.Values, ",")+")")
		}
	}
	if len(parts) == 0 {
		return "<all>"
	}
	return strings.Join(parts, ",")
}

func hasAll(labels, wanted map[string]string) bool {
	for key, want := range wanted {
		if have, ok := labels[key]; !ok || have != want {
			return false
		}
	}
	return true
}

// FieldNodeName is the only key that NodeSelectorTerm.MatchFields can use.
const FieldNodeName = "metadata.name"

// NodeSelectorTerm picks the nodes that meet all its requirements. An empty term picks none.
type NodeSelectorTerm struct {
	MatchExpressions Requirements
	MatchFields      Requirements
}

// Matches reports whether the term picks the node.
func (t NodeSelectorTerm) Matches(node *Node) bool {
	if len(t.MatchFields) == 0 {
		return len(t.MatchExpressions) > 0 && t.MatchExpressions.Matches(node.Labels)
	}
	return t.MatchExpressions.Matches(node.Labels) && t.MatchFields.Matches(map[string]string{FieldNodeName: node.Name})
}

// NodeAffinity picks the nodes that match any of its terms. With no terms it picks all.
type NodeAffinity []NodeSelectorTerm

// Matches reports whether the affinity picks the node.
func (a NodeAffinity) Matches(node *Node) bool {
	return len(a) == 0 || slices.ContainsFunc(a, func(term NodeSelectorTerm) bool { return term.Matches(node) })
}

// NodePreference adds Weight to the score of the nodes that Term picks.
type NodePreference struct {
	Weight int32
	Term   NodeSelectorTerm
}
