package fit

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// hardAffinityWeight is what a placed pod's required affinity adds to the score of the pods that it selects.
const hardAffinityWeight = 1

// affinityRule is terms that one other pod must all meet: the required ones, or a single preferred one.
type affinityRule struct {
	counters []counterID // must not be zero
	self     bool        // the pod meets them itself, so the first may go anywhere
}

// compileAffinity compiles the class's own terms.
func (c *counterCompiler) compileAffinity(id ClassID) {
	cl := &c.m.classes[id]
	p := cl.example
	var required []*scheduling.PodAffinityTerm
	for i := range p.Affinity {
		t := &p.Affinity[i]
		if t.Weight == 0 {
			required = append(required, t)
			continue
		}
		cl.scoring.terms = append(cl.scoring.terms, weightedTerm{c.countTerm(p, t), t.Weight})
		if c.m.in.Preferences == RespectPreferences {
			cl.soft.affinity = append(cl.soft.affinity, c.affinityRuleOf(p, t))
		}
	}
	if len(required) > 0 {
		cl.hard.affinity = []affinityRule{c.affinityRuleOf(p, required...)}
	}
	for i := range p.AntiAffinity {
		t := &p.AntiAffinity[i]
		counter := c.countTerm(p, t)
		if t.Weight == 0 {
			cl.hard.antiAffinity = append(cl.hard.antiAffinity, counter)
			continue
		}
		cl.scoring.terms = append(cl.scoring.terms, weightedTerm{counter, -t.Weight})
		if c.m.in.Preferences == RespectPreferences {
			cl.soft.antiAffinity = append(cl.soft.antiAffinity, counter)
		}
		c.keepApart(cl, t.TopologyKey, selectionOf(p, t))
	}
}

func (c *counterCompiler) countTerm(p *scheduling.Pod, t *scheduling.PodAffinityTerm) counterID {
	return c.countSelected(c.keyOf(t.TopologyKey), noScope, selectionOf(p, t))
}

// affinityRuleOf follows kube-scheduler in counting only the pods that meet all the terms at once.
// A new node may come without its agents, so no pod can rest on them.
func (c *counterCompiler) affinityRuleOf(p *scheduling.Pod, terms ...*scheduling.PodAffinityTerm) affinityRule {
	all := lo.Map(terms, func(t *scheduling.PodAffinityTerm, _ int) selection {
		s := selectionOf(p, t)
		s.NoAgents = true
		return s
	})
	rule := affinityRule{self: c.index.picksAll(all, p)}
	for _, t := range terms {
		rule.counters = append(rule.counters, c.countSelected(c.keyOf(t.TopologyKey), noScope, all...))
	}
	return rule
}

// compileReverseAffinity compiles what the class's terms mean for the pods that they select.
func (c *counterCompiler) compileReverseAffinity(id ClassID) {
	p := c.m.classes[id].example
	for i := range p.AntiAffinity {
		if t := &p.AntiAffinity[i]; t.Weight == 0 || c.m.in.Scores {
			c.countHolders(id, t, -t.Weight)
		}
	}
	for i := range p.Affinity {
		if t := &p.Affinity[i]; c.m.in.Scores {
			c.countHolders(id, t, max(t.Weight, hardAffinityWeight))
		}
	}
}

// countHolders counts the pods that have the term. A weight of 0 bars those that it selects from their domains.
func (c *counterCompiler) countHolders(holder ClassID, t *scheduling.PodAffinityTerm, weight int32) {
	s := selectionOf(c.m.classes[holder].example, t)
	c.key.start("holders", s, weight)
	id, isNew := c.sharedCounter(c.keyOf(t.TopologyKey), noScope)
	c.addMember(id, holder)
	if !isNew {
		return
	}
	for _, selected := range c.index.match(s) {
		switch cl := &c.m.classes[selected]; {
		case !cl.movable:
		case weight == 0: // wide domains come first, so that the filter tells the same of a kind in any order of the classes
			list := cl.hard.existingAntiAffinity
			cl.hard.existingAntiAffinity = slices.Insert(list, lo.Ternary(t.TopologyKey == scheduling.LabelHostname, len(list), 0), id)
		default:
			cl.scoring.terms = append(cl.scoring.terms, weightedTerm{id, weight})
		}
	}
}

func (r *affinityRule) holds(s *State, n NodeID) bool {
	met, first := true, r.self
	for _, id := range r.counters {
		domain := s.domain(s.m.counters[id].key, n)
		if domain == noDomain {
			return false
		}
		met = met && s.tallies[id].count(domain) > 0
		first = first && s.tallies[id].total == 0
	}
	return met || first
}
