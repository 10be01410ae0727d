package fit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dovetail/dovetail/scheduling"
)

type daemon struct {
	class ClassID
	due   []NodeID // the nodes that should run it and do not yet
}

// daemonTemplates returns the pod that each DaemonSet would put on a new node.
// It asks for the most that a live one does, since admission may change the
// template's requests. Live pods also stand in for a DaemonSet that is missing.
func (c *Compiler) daemonTemplates(v variants) []*scheduling.Pod {
	live, first := map[workload]scheduling.Resources{}, map[workload]*scheduling.Pod{}
	seen := make([]bool, len(v.samples))
	for p, variant := range v.of {
		if seen[variant] {
			continue
		}
		seen[variant] = true
		obj := c.m.objects[p]
		if obj.Owner.Kind != scheduling.KindDaemonSet {
			continue
		}
		w := workload{obj.Namespace, obj.Owner}
		if live[w] == nil {
			live[w], first[w] = scheduling.Resources{}, obj
		}
		for name, amount := range obj.Requests {
			live[w][name] = max(live[w][name], amount)
		}
	}

	templates := map[workload]scheduling.Pod{}
	for w, obj := range first {
		template := *obj
		template.NodeAffinity = nil // the controller has pinned it to its node
		templates[w] = template
	}
	for _, ds := range c.m.in.DaemonSets {
		templates[workload{ds.Namespace, scheduling.Owner{Kind: scheduling.KindDaemonSet, Name: ds.Name}}] = ds.Template
	}
	var pods []*scheduling.Pod
	for _, w := range slices.SortedFunc(maps.Keys(templates), compareWorkloads) {
		template := templates[w]
		template.Namespace, template.Owner = w.namespace, w.owner
		if live[w] != nil {
			template.Requests = live[w]
		}
		pods = append(pods, &template)
	}
	return pods
}

func compareWorkloads(a, b workload) int {
	return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.owner.Name, b.owner.Name))
}

func runsOn(template *scheduling.Pod, n *scheduling.Node) bool {
	return template.Selects(n) && toleratesNode(template, n)
}

// compileDaemons works out which DaemonSets run on each kind of new node, and which are due on existing ones.
func (c *Compiler) compileDaemons() {
	m := c.m
	byWorkload, wanted := map[workload]int{}, make([]nodeSet, len(m.daemons))
	for i, d := range m.daemons {
		cl := &m.classes[d.class]
		byWorkload[workload{cl.sample.Namespace, cl.sample.Owner}] = i + 1
		wanted[i] = c.nodesWhere(func(n *scheduling.Node) bool { return runsOn(cl.sample, n) }, c.namedBy(cl.sample))
		for k := range m.kinds {
			if kd := &m.kinds[k]; kd.launchable && wanted[i].kinds.has(int32(k)) {
				kd.daemons = append(kd.daemons, d.class)
			}
		}
	}
	for k := range m.kinds {
		kd := &m.kinds[k]
		kd.overhead = c.vectors.next(len(m.resources))
		for _, id := range kd.daemons {
			kd.overhead.Add(m.classes[id].requests)
		}
	}

	daemonOf := make([]int, len(m.classes)) // from 1
	for i := range m.classes {
		if p := m.classes[i].sample; p.Owner.Kind == scheduling.KindDaemonSet {
			daemonOf[i] = byWorkload[workload{p.Namespace, p.Owner}]
		}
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
func DaemonsOn(templates []*scheduling.Pod, n *scheduling.Node) (pods []scheduling.Pod) {
	for _, t := range templates {
		if runsOn(t, n) {
			pods = append(pods, *t)
		}
	}
	return pods
}

// DaemonTemplates returns the pod that each DaemonSet of the input would put on a new node.
func DaemonTemplates(in Input) []*scheduling.Pod {
	pods := in.Pods
	in.Pods = nil
	for i := range pods {
		if pods[i].Owner.Kind == scheduling.KindDaemonSet {
			in.Pods = append(in.Pods, pods[i])
		}
	}
	c := newCompiler(in)
	return c.daemonTemplates(c.orderPods())
}
