package fit

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// classify merges variants into classes, numbered in the order of their first
// pod. Each DaemonSet template and agent then gets a class of its own.
func (c *Compiler) classify(v variants, templates []*scheduling.Pod) {
	m := c.m
	if !c.findTraits(v) {
		return
	}
	// Traits that no pod has any longer leave a little room unused.
	m.classes = make([]class, 0, len(c.census.traits)+len(templates)+len(m.in.Agents))
	classOfTraits, classOf := slices.Repeat([]ClassID{-1}, len(c.census.traits)+1), make([]ClassID, len(c.census.variants)+1)
	for _, first := range v.firsts {
		traits := c.census.variant(v.of[first]).traits
		if classOfTraits[traits] < 0 {
			classOfTraits[traits] = ClassID(len(m.classes))
			m.classes = append(m.classes, class{example: m.objects[first], movable: !m.pods[first].tied, identity: classIdentity{traits: traits}})
		}
		classOf[v.of[first]] = classOfTraits[traits]
	}
	m.in.inParallel(len(m.classes), itemsPerTask, func(from, to int) {
		for i := from; i < to; i++ {
			cl := &m.classes[i]
			cl.fault = cl.example.Validate()
			cl.identity.faulty = cl.fault != nil
		}
	})
	for p, variant := range v.of {
		m.pods[p].class = classOf[variant]
		m.classes[classOf[variant]].pods++
	}
	for i, p := range slices.Concat(templates, m.in.Agents) {
		id, agent := ClassID(len(m.classes)), i >= len(templates)
		m.classes = append(m.classes, class{example: p, agent: agent, identity: classIdentity{traits: c.census.traitsOf(c.classKey(&c.key, p)), comer: int32(i + 1)}})
		if agent {
			c.agents[p] = id
		} else {
			m.daemons = append(m.daemons, daemon{class: id})
		}
	}
}

// findTraits works out those of the variants that lack them, unless it is abandoned.
func (c *Compiler) findTraits(v variants) bool {
	c.census.readLabels(c.read.pod)
	unknown := lo.FilterMap(v.live, func(id variantID, _ int) (*variant, bool) {
		return c.census.variant(id), c.census.variant(id).traits == 0
	})
	keys := make([]string, len(unknown))
	done := c.m.in.inParallel(len(keys), itemsPerTask, func(from, to int) {
		var k key
		for i := from; i < to; i++ {
			keys[i] = c.classKey(&k, unknown[i].example)
		}
	})
	for i := 0; done && i < len(keys); i++ {
		unknown[i].traits = c.census.traitsOf(keys[i])
	}
	return done
}

func (c *Compiler) classKey(k *key, p *scheduling.Pod) string {
	k.start(&p.Namespace, &p.Invalid, &p.HostPorts, &p.Affinity, &p.AntiAffinity, p.TiedToNode())
	k.labels(p.Labels, c.read.pod)
	k.resources(p.Requests)
	owned := p.Owner.Kind == scheduling.KindDaemonSet || c.m.in.Scores && spreadsByDefault(p) || seeksBalance(&c.m.in, p)
	k.add(lo.Ternary(owned, &p.Owner, nil))
	if !p.TiedToNode() {
		k.add(&p.Spread)
		k.profile(p, c.m.in.Vetoes)
	}
	return string(k.bytes)
}
