package fit

import (
	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// classify merges variants into classes, numbered in the order of their first
// pod. Each DaemonSet template and agent then gets a class of its own.
func (c *Compiler) classify(v variants, templates []*scheduling.Pod) {
	m := c.m
	keys := make([]string, len(v.firsts))
	done := m.in.inParallel(len(keys), itemsPerTask, func(from, to int) {
		var k key
		for i := from; i < to; i++ {
			keys[i] = c.classKey(&k, m.objects[v.firsts[i]])
		}
	})
	if !done {
		return
	}

	ids, classOf := make(map[string]ClassID, len(keys)), make([]ClassID, len(v.examples))
	m.classes = make([]class, 0, len(lo.Uniq(keys))+len(templates)+len(m.in.Agents))
	for i, first := range v.firsts {
		id, isNew := intern(ids, keys[i])
		if p := m.objects[first]; isNew {
			m.classes = append(m.classes, class{example: p, movable: !p.TiedToNode(), fault: p.Validate()})
		}
		classOf[v.of[first]] = id
	}
	for p, variant := range v.of {
		m.pods[p].class = classOf[variant]
		m.classes[classOf[variant]].size++
	}
	for _, p := range templates {
		m.daemons, m.classes = append(m.daemons, daemon{class: ClassID(len(m.classes))}), append(m.classes, class{example: p})
	}
	for _, p := range m.in.Agents {
		c.agents[p], m.classes = ClassID(len(m.classes)), append(m.classes, class{example: p, agent: true})
	}
}

func (c *Compiler) classKey(k *key, p *scheduling.Pod) string {
	k.start(&p.Namespace, &p.Invalid, &p.HostPorts, &p.Affinity, &p.AntiAffinity, p.TiedToNode())
	k.labels(p.Labels, c.read.pod)
	k.resources(p.Requests)
	owned := p.Owner.Kind == scheduling.KindDaemonSet || c.m.in.Scores && spreadsByDefault(p)
	k.add(lo.Ternary(owned, &p.Owner, nil))
	if !p.TiedToNode() {
		k.add(&p.Spread)
		k.profile(p, c.m.in.Vetoes)
	}
	return string(k.bytes)
}
