package fit

import (
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/parallel"
	"github.com/dovetail/dovetail/scheduling"
)

const variantsPerTask = 2048

// findKeys collects the labels that anything reads. All others are left out of
// classes and kinds, which is what keeps those few.
func (c *Compiler) findKeys(samples []*scheduling.Pod) {
	in := &c.m.in
	c.podKeys = map[string]bool{}
	nodeKeys, topologyKeys := map[string]bool{}, map[string]bool{}
	if in.Scores {
		topologyKeys[scheduling.LabelZone] = true // for the default spread
		c.services = map[string][]*scheduling.Service{}
		for i := range in.Services {
			s := &in.Services[i]
			c.services[s.Namespace] = append(c.services[s.Namespace], s)
			addKeys(c.podKeys, &scheduling.Selector{MatchLabels: s.Selector})
		}
	}
	for _, w := range in.Watches {
		addKeys(c.podKeys, w.Selector)
	}
	for _, veto := range in.Vetoes {
		addKeys(c.podKeys, nil, veto.PodLabels...)
		addKeys(nodeKeys, nil, veto.NodeLabels...)
	}
	for _, p := range samples {
		for _, terms := range [][]scheduling.PodAffinityTerm{p.Affinity, p.AntiAffinity} {
			for _, t := range terms {
				topologyKeys[t.TopologyKey] = true
				addKeys(c.podKeys, t.Selector, slices.Concat(t.MatchLabelKeys, t.MismatchLabelKeys)...)
			}
		}
		for _, s := range p.Spread {
			topologyKeys[s.TopologyKey] = true
			addKeys(c.podKeys, s.Selector, s.MatchLabelKeys...)
		}
		c.features = append(c.features, p.Features...)
		addKeys(nodeKeys, &scheduling.Selector{MatchLabels: p.NodeSelector})
		for term := range nodeTerms(p) {
			addKeys(nodeKeys, &scheduling.Selector{MatchExpressions: term.MatchExpressions})
		}
	}
	c.features = lo.Uniq(c.features)
	maps.Copy(nodeKeys, topologyKeys)
	delete(nodeKeys, scheduling.LabelHostname)
	delete(topologyKeys, scheduling.LabelHostname)
	c.nodeKeys, c.topologyKeys = slices.Sorted(maps.Keys(nodeKeys)), slices.Sorted(maps.Keys(topologyKeys))
}

func addKeys(keys map[string]bool, s *scheduling.Selector, more ...string) {
	for _, key := range more {
		keys[key] = true
	}
	if s == nil {
		return
	}
	for key := range s.MatchLabels {
		keys[key] = true
	}
	for _, r := range s.MatchExpressions {
		keys[r.Key] = true
	}
}

// classify merges variants into classes, numbered in the order of their first
// pod. Each DaemonSet template and agent then gets a class of its own.
func (c *Compiler) classify(v variants, templates []*scheduling.Pod) {
	m := c.m
	keys := make([]string, len(v.samples))
	parallel.Ranges(len(keys), variantsPerTask, func(from, to int) {
		if c.abandoned() {
			return
		}
		var k key
		for i := from; i < to; i++ {
			keys[i] = c.classKey(&k, v.samples[i])
		}
	})

	if c.abandoned() {
		return
	}
	const unseen = -1
	ids, classOf := make(map[string]ClassID, len(keys)), slices.Repeat([]ClassID{unseen}, len(keys))
	var firsts []*scheduling.Pod
	for p, variant := range v.of {
		if classOf[variant] == unseen {
			id, ok := ids[keys[variant]]
			if !ok {
				id = ClassID(len(firsts))
				ids[keys[variant]], firsts = id, append(firsts, m.objects[p])
			}
			classOf[variant] = id
		}
		m.pods[p].class = classOf[variant]
	}

	m.classes = make([]class, len(firsts)+len(templates))
	for i, p := range firsts {
		m.classes[i].sample, m.classes[i].movable, m.classes[i].fault = p, !p.TiedToNode(), p.Validate()
	}
	for _, p := range m.pods {
		m.classes[p.class].size++
	}
	for i, p := range templates {
		id := ClassID(len(firsts) + i)
		m.classes[id].sample = p
		m.daemons = append(m.daemons, daemon{class: id})
	}
	for _, p := range m.in.Agents {
		c.agents[p], m.classes = ClassID(len(m.classes)), append(m.classes, class{sample: p})
	}
}

func (c *Compiler) classKey(k *key, p *scheduling.Pod) string {
	k.start(&p.Namespace, &p.Invalid, &p.HostPorts, &p.Affinity, &p.AntiAffinity, p.TiedToNode())
	k.labels(p.Labels, c.podKeys)
	k.resources(p.Requests)
	owned := p.Owner.Kind == scheduling.KindDaemonSet || c.m.in.Scores && spreadsByDefault(p)
	k.add(lo.Ternary(owned, &p.Owner, nil))
	if !p.TiedToNode() {
		k.add(&p.Spread)
		k.profile(p, c.m.in.Vetoes)
	}
	return string(k.bytes)
}
