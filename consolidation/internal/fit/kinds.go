package fit

import (
	"iter"
	"slices"

	"github.com/dovetail/dovetail/scheduling"
)

// anonymous is the name and hostname of a kind's specimen. No selector can mention it.
const anonymous = "\x00"

type kind struct {
	specimen   scheduling.Node // with the labels that anything reads
	domains    []int32         // by keyID
	scopes     []scopeID       // that include it
	site       SiteID
	launchable bool
	daemons    []ClassID // that run on a new node of the kind, agents included
	overhead   Vector
}

func (c *Compiler) kindOf(n *scheduling.Node, hasHostname bool, agents []ClassID) KindID {
	k := &c.key
	k.start(hasHostname, n.Cordoned, agents, n.Taints)
	k.values(n.Labels, c.nodeKeys)
	for _, feature := range c.features {
		k.flag(slices.Contains(n.Features, feature))
	}
	id, isNew := intern(c.kindIDs, k)
	if isNew {
		labels := pick(n.Labels, c.nodeKeys)
		if hasHostname {
			labels[scheduling.LabelHostname] = anonymous
		}
		specimen := scheduling.Node{Name: anonymous, Labels: labels, Taints: n.Taints, Features: n.Features, Cordoned: n.Cordoned}
		c.m.kinds = append(c.m.kinds, kind{specimen: specimen, daemons: agents})
	}
	return id
}

func pick(labels map[string]string, keys []string) map[string]string {
	picked := make(map[string]string, len(keys)+1)
	for _, key := range keys {
		if value, ok := labels[key]; ok {
			picked[key] = value
		}
	}
	return picked
}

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

// nodesWhere evaluates a rule on each kind, and on each of the nodes that it may know by name.
func (c *Compiler) nodesWhere(rule func(*scheduling.Node) bool, named []NodeID) nodeSet {
	set := nodeSet{kinds: newBitset(len(c.m.kinds))}
	for k := range c.m.kinds {
		if rule(&c.m.kinds[k].specimen) {
			set.kinds.add(int32(k))
		}
	}
	for _, n := range named {
		if in := rule(c.m.in.Nodes[n]); in != set.kinds.has(int32(c.m.nodes[n].kind)) {
			if set.exceptions == nil {
				set.exceptions = map[NodeID]bool{}
			}
			set.exceptions[n], c.m.nodes[n].named = in, true
		}
	}
	return set
}

// namedBy returns the nodes that the pod's rules may tell from others of their kind.
func (c *Compiler) namedBy(p *scheduling.Pod) (named []NodeID) {
	if host, ok := p.NodeSelector[scheduling.LabelHostname]; ok {
		named = append(named, c.byHost[host]...)
	}
	for term := range nodeTerms(p) {
		for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			if r.Key != scheduling.LabelHostname && r.Key != scheduling.FieldNodeName {
				continue
			}
			if r.Operator == scheduling.Gt || r.Operator == scheduling.Lt {
				return c.allNodes()
			}
			for _, value := range r.Values {
				named = append(named, c.byHost[value]...)
				if n, ok := c.byName[value]; ok {
					named = append(named, n)
				}
			}
		}
	}
	return named
}

func (c *Compiler) allNodes() []NodeID {
	all := make([]NodeID, len(c.m.nodes))
	for i := range all {
		all[i] = NodeID(i)
	}
	return all
}

// nodeTerms yields every node selector term of the pod and its volumes.
func nodeTerms(p *scheduling.Pod) iter.Seq[scheduling.NodeSelectorTerm] {
	return func(yield func(scheduling.NodeSelectorTerm) bool) {
		for _, term := range p.NodeAffinity {
			if !yield(term) {
				return
			}
		}
		for _, pref := range p.NodePreferences {
			if !yield(pref.Term) {
				return
			}
		}
		for _, v := range p.Volumes {
			for _, term := range v.NodeAffinity {
				if !yield(term) {
					return
				}
			}
		}
	}
}
