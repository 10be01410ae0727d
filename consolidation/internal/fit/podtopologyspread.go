package fit

import (
	"maps"
	"slices"

	"github.com/dovetail/dovetail/scheduling"
)

// The skews of the soft constraints that kube-scheduler gives to pods that have none.
const (
	defaultHostSkew = 3
	defaultZoneSkew = 5
)

type spreadRule struct {
	counter    counterID
	maxSkew    int32
	minDomains int32
	self       int32 // 1 if the pod counts itself
}

func (c *counterCompiler) compileSpread(id ClassID) {
	cl := &c.m.classes[id]
	p := cl.example
	for i := range p.Spread {
		sc := &p.Spread[i]
		rule := c.spreadRuleOf(p, sc)
		if !sc.ScheduleAnyway {
			cl.hard.spread = append(cl.hard.spread, rule)
			continue
		}
		cl.scoring.spread = append(cl.scoring.spread, rule)
		if c.m.in.Preferences == RespectPreferences {
			cl.soft.spread = append(cl.soft.spread, rule)
		}
		c.keepApart(cl, sc.TopologyKey, spreadSelection(p, sc))
	}
	if len(p.Spread) == 0 && c.m.in.Scores {
		c.compileDefaultSpread(id)
	}
}

func spreadSelection(p *scheduling.Pod, sc *scheduling.SpreadConstraint) selection {
	return selection{Namespaces: []string{p.Namespace}, Selector: narrowed(sc.Selector, p, sc.MatchLabelKeys, nil)}
}

func (c *counterCompiler) spreadRuleOf(p *scheduling.Pod, sc *scheduling.SpreadConstraint) spreadRule {
	var keys []string // a node takes part only if it has the keys of all like constraints
	for i := range p.Spread {
		if p.Spread[i].ScheduleAnyway == sc.ScheduleAnyway {
			keys = append(keys, p.Spread[i].TopologyKey)
		}
	}
	rule, s := spreadRule{maxSkew: sc.MaxSkew, minDomains: sc.MinDomains}, spreadSelection(p, sc)
	if s.Selector.Matches(p.Labels) {
		rule.self = 1
	}
	if s.Selector != nil && len(s.Selector.MatchLabels)+len(s.Selector.MatchExpressions) == 0 {
		s.Selector = nil // kube-scheduler counts nothing for an empty selector
	}
	rule.counter = c.countSelected(c.keyOf(sc.TopologyKey), c.scopeOf(p, sc, keys), s)
	return rule
}

func (c *counterCompiler) scopeOf(p *scheduling.Pod, sc *scheduling.SpreadConstraint, keys []string) scopeID {
	c.key.start(sc.TopologyKey, keys, sc.IgnoreNodeAffinity, sc.HonorTaints)
	if !sc.IgnoreNodeAffinity {
		c.key.add(p.NodeSelector, p.NodeAffinity)
	}
	if sc.HonorTaints {
		c.key.add(p.Tolerations)
	}
	id, known := c.scopeIDs[string(c.key.bytes)]
	if known {
		return id
	}
	id = scopeID(len(c.m.scopes))
	c.scopeIDs[string(c.key.bytes)] = id
	includes := func(n *scheduling.Node) bool {
		lacks := func(key string) bool { _, ok := n.Labels[key]; return !ok }
		return !slices.ContainsFunc(keys, lacks) && (sc.IgnoreNodeAffinity || p.Selects(n)) && (!sc.HonorTaints || toleratesNode(p, n))
	}
	c.m.scopes = append(c.m.scopes, scope{key: c.keyOf(sc.TopologyKey), of: p, includes: includes, draining: !sc.HonorTaints || p.Tolerates(c.m.in.DrainTaint)})
	return id
}

func spreadsByDefault(p *scheduling.Pod) bool {
	return p.Owner.Kind == scheduling.KindReplicaSet || p.Owner.Kind == scheduling.KindStatefulSet ||
		p.Owner.Kind == "ReplicationController"
}

// compileDefaultSpread groups a pod with the others of its controller, or else with those behind the same Services.
func (c *counterCompiler) compileDefaultSpread(id ClassID) {
	cl := &c.m.classes[id]
	p := cl.example
	served := map[string]string{}
	if !spreadsByDefault(p) {
		for _, s := range c.services[p.Namespace] {
			if (&scheduling.Selector{MatchLabels: s.Selector}).Matches(p.Labels) {
				maps.Copy(served, s.Selector)
			}
		}
		if len(served) == 0 {
			return
		}
	}
	cl.scoring.byDefault = true
	for _, sc := range []scheduling.SpreadConstraint{
		{TopologyKey: scheduling.LabelHostname, MaxSkew: defaultHostSkew},
		{TopologyKey: scheduling.LabelZone, MaxSkew: defaultZoneSkew},
	} {
		key, rule := c.keyOf(sc.TopologyKey), spreadRule{maxSkew: sc.MaxSkew}
		if len(served) > 0 {
			rule.counter = c.countSelected(key, noScope, selection{Namespaces: []string{p.Namespace}, Selector: &scheduling.Selector{MatchLabels: served}})
		} else {
			c.key.start("owned", &p.Namespace, &p.Owner)
			rule.counter, _ = c.sharedCounter(key, noScope)
			c.addMember(rule.counter, id)
		}
		cl.scoring.spread = append(cl.scoring.spread, rule)
	}
}

// holds reports whether the pod would keep to the rule on the node.
// Upstream tracks only the two lowest domains, which holds while pods leave a
// single node. Here many are emptied at once, so the tally is asked.
func (r spreadRule) holds(s *State, n NodeID) bool {
	ct, t := &s.m.counters[r.counter], &s.tallies[r.counter]
	domain := s.domain(ct.key, n)
	if domain == noDomain {
		return false
	}
	skew := t.count(domain) + r.self
	if skew <= r.maxSkew {
		return true
	}
	domains := s.scopeNodes[ct.scope].domains
	return t.domains > 0 && t.domains >= domains && domains >= r.minDomains && skew-t.lowest() <= r.maxSkew
}
