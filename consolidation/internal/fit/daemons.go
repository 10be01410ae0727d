package fit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

type daemon struct {
	class ClassID
	due   []NodeID // the nodes that should run it and do not yet
}

// daemonTemplates returns the pod that each DaemonSet would put on a new node.
// It asks for the most that a live one does, since admission may change the
// template's requests. Live pods also stand in for a DaemonSet that is missing.
func daemonTemplates(daemonSets []scheduling.DaemonSet, pods []*scheduling.Pod) []*scheduling.Pod {
	templates := map[workload]*scheduling.Pod{}
	for w, live := range lo.GroupBy(lo.Filter(pods, func(p *scheduling.Pod, _ int) bool { return ofDaemonSet(p) }), workloadOf) {
		template := *slices.MinFunc(live, compareHomes)
		template.NodeAffinity = nil // the controller has pinned it to its node
		template.Requests, templates[w] = scheduling.Resources{}, &template
		for _, p := range live {
			for name, amount := range p.Requests {
				template.Requests[name] = max(template.Requests[name], amount)
			}
		}
	}
	fromLive := maps.Clone(templates)
	for _, ds := range daemonSets {
		template := ds.Template
		template.Namespace, template.Owner = ds.Namespace, scheduling.Owner{Kind: scheduling.KindDaemonSet, Name: ds.Name}
		if live := fromLive[workloadOf(&template)]; live != nil {
			template.Requests = live.Requests
		}
		templates[workloadOf(&template)] = &template
	}
	return slices.SortedFunc(maps.Values(templates), func(a, b *scheduling.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Owner.Name, b.Owner.Name))
	})
}

func ofDaemonSet(p *scheduling.Pod) bool { return p.Owner.Kind == scheduling.KindDaemonSet }

// compareHomes orders pods by node and name, with unbound ones last.
func compareHomes(a, b *scheduling.Pod) int {
	switch {
	case a.NodeName == b.NodeName:
		return comparePods(a, b)
	case a.NodeName == "" || b.NodeName == "":
		return strings.Compare(b.NodeName, a.NodeName)
	}
	return strings.Compare(a.NodeName, b.NodeName)
}

func runsOn(template *scheduling.Pod, n *scheduling.Node) bool {
	return template.Selects(n) && toleratesNode(template, n)
}

// compileDaemons works out which DaemonSets run on each kind of new node, and which are due on existing ones.
func (c *Compiler) compileDaemons() {
	m := c.m
	byWorkload, wanted := map[workload]int{}, make([]nodeSet, len(m.daemons))
	for i, d := range m.daemons {
		template := m.classes[d.class].example
		byWorkload[workloadOf(template)] = i + 1
		wanted[i] = c.nodes.where(func(n *scheduling.Node) bool { return runsOn(template, n) }, c.nodes.namedBy(template))
		for k := range members[KindID](wanted[i].kinds) {
			if kd := &m.kinds[k]; kd.launchable {
				kd.daemons = append(kd.daemons, d.class)
			}
		}
	}
	for k := range m.kinds {
		kd := &m.kinds[k]
		kd.overhead = make(Vector, len(m.resources))
		for _, id := range kd.daemons {
			kd.overhead.Add(m.classes[id].requests)
		}
	}

	daemonOf := make([]int, len(m.classes)) // from 1
	for i := range m.classes {
		daemonOf[i] = byWorkload[workloadOf(m.classes[i].example)]
	}
	running := make([]bool, len(m.daemons)+1)
	for n := range m.nodes {
		clear(running)
		for _, p := range m.pods[m.nodes[n].first:m.nodes[n].end] {
			running[daemonOf[p.class]] = true
		}
		for i := range m.daemons {
			if !running[i+1] && wanted[i].has(NodeID(n), m.nodes[n].kind) {
				m.daemons[i].due = append(m.daemons[i].due, NodeID(n))
			}
		}
	}
}

// DaemonsOn returns the DaemonSet pods, as yet without names, that a new node would run.
func DaemonsOn(templates []*scheduling.Pod, n *scheduling.Node) []scheduling.Pod {
	return lo.FromSlicePtr(lo.Filter(templates, func(t *scheduling.Pod, _ int) bool { return runsOn(t, n) }))
}

// DaemonTemplates returns the pod that each DaemonSet of the input would put on a new node.
func DaemonTemplates(in Input) []*scheduling.Pod {
	nodes := lo.KeyBy(in.Nodes, func(n *scheduling.Node) string { return n.Name })
	var live []*scheduling.Pod
	for i := range in.Pods {
		if p := &in.Pods[i]; ofDaemonSet(p) && !p.Finished() && (p.NodeName == "" || nodes[p.NodeName] != nil) {
			live = append(live, p)
		}
	}
	return daemonTemplates(in.DaemonSets, live)
}
