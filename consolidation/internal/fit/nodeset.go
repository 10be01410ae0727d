package fit

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// nodeSet is a set of nodes, existing and new. It is decided by kind, with
// exceptions for the nodes that a rule names, as a local volume's does.
type nodeSet struct {
	kinds      bitset
	exceptions map[NodeID]bool
}

func (s *nodeSet) has(n NodeID, k KindID) bool {
	if s.exceptions != nil {
		if in, ok := s.exceptions[n]; ok {
			return in
		}
	}
	return s.kinds.has(int32(k))
}

// nodeIndex finds the existing nodes that a rule names.
type nodeIndex struct {
	m      *Model
	byName map[string]NodeID
	byHost map[string][]NodeID
}

func indexNodes(m *Model) nodeIndex {
	x := nodeIndex{m, make(map[string]NodeID, len(m.in.Nodes)), make(map[string][]NodeID, len(m.in.Nodes))}
	for i, n := range m.in.Nodes {
		x.byName[n.Name] = NodeID(i)
		if host, ok := n.Labels[scheduling.LabelHostname]; ok {
			x.byHost[host] = append(x.byHost[host], NodeID(i))
		}
	}
	return x
}

func (x nodeIndex) all() []NodeID { return lo.RangeFrom(NodeID(0), len(x.m.nodes)) }

// where evaluates a rule on each kind, and on each of the nodes that it may know by name.
func (x nodeIndex) where(rule func(*scheduling.Node) bool, named []NodeID) nodeSet {
	set := nodeSet{kinds: newBitset(len(x.m.kinds))}
	for k := range x.m.kinds {
		if rule(&x.m.kinds[k].example) {
			set.kinds.add(int32(k))
		}
	}
	for _, n := range named {
		if in := rule(x.m.in.Nodes[n]); in != set.kinds.has(int32(x.m.nodes[n].kind)) {
			if set.exceptions == nil {
				set.exceptions = map[NodeID]bool{}
			}
			set.exceptions[n], x.m.nodes[n].named = in, true
		}
	}
	return set
}

// namedBy returns the nodes that the pod's rules may tell from others of their kind.
func (x nodeIndex) namedBy(p *scheduling.Pod) (named []NodeID) {
	if host, ok := p.NodeSelector[scheduling.LabelHostname]; ok {
		named = append(named, x.byHost[host]...)
	}
	for _, term := range nodeTerms(p) {
		for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			if r.Key != scheduling.LabelHostname && r.Key != scheduling.FieldNodeName {
				continue
			}
			if r.Operator == scheduling.Gt || r.Operator == scheduling.Lt {
				return x.all()
			}
			for _, value := range r.Values {
				named = append(named, x.byHost[value]...)
				if n, ok := x.byName[value]; ok {
					named = append(named, n)
				}
			}
		}
	}
	return named
}

// nodeTerms returns every node selector term of the pod and its volumes.
func nodeTerms(p *scheduling.Pod) []scheduling.NodeSelectorTerm {
	terms := slices.Clip(p.NodeAffinity)
	for _, pref := range p.NodePreferences {
		terms = append(terms, pref.Term)
	}
	for _, v := range p.Volumes {
		terms = append(terms, v.NodeAffinity...)
	}
	return terms
}
