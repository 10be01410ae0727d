package plantest

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/scheduling"
)

// A world is the cluster as kube-scheduler sees it at one moment: nodes, and the pods that hold room on them.
type world struct {
	cluster *clusterView
	hosts   []*host
}

type host struct {
	*scheduling.Node
	pods []*scheduling.Pod
}

// A choice says how replacements come up, by name. Those not listed come up as they were launched, or else as their cheapest launch.
type choice map[string]*launch

// worldNow returns the cluster as it is, with nothing carried out.
func worldNow(c *clusterView) *world {
	w := &world{cluster: c}
	for _, node := range lo.ToSlicePtr(c.Nodes) {
		w.hosts = append(w.hosts, &host{node, c.podsOn(node.Name)})
	}
	return w
}

// worldAfter returns the cluster once the running commands, and then the given ones, are done.
func worldAfter(c *clusterView, commands []consolidation.Command, chosen choice) *world {
	w := worldNow(c)
	for _, h := range w.hosts {
		w.addDueDaemons(h)
	}
	for _, cmd := range c.InFlight {
		w.resume(&cmd)
	}
	for _, cmd := range commands {
		w.launch(&cmd, chosen)
		w.remove(cmd.Nodes)
		for _, move := range cmd.Moves {
			if pod, to := c.pod(move.Pod), w.node(move.To); pod != nil && to != nil {
				to.pods = append(to.pods, recreated(pod))
			}
		}
	}
	return w
}

// resume finishes a running command. The cluster has changed since it was
// planned, so only the moves that are still to be made, and that the node, its room and anti-affinity still allow, count.
// A pod that has no such move stays for now, and so does its node.
func (w *world) resume(cmd *consolidation.Command) {
	w.launch(cmd, nil)
	for _, move := range cmd.Moves {
		pod, from, to := w.cluster.pod(move.Pod), w.node(move.From), w.node(move.To)
		if from == nil || to == nil || !slices.Contains(from.pods, pod) {
			continue
		}
		if from.pods = lo.Without(from.pods, pod); cmp.Or(suits(pod, to, nil), hasRoom(pod, to), w.antiAffinity(pod, to)) == nil {
			to.pods = append(to.pods, recreated(pod))
		} else {
			from.pods = append(from.pods, pod)
		}
	}
	w.hosts = slices.DeleteFunc(w.hosts, func(h *host) bool {
		return slices.Contains(cmd.Nodes, h.Name) && w.cluster.leaving(h.Node) && !slices.ContainsFunc(h.pods, w.cluster.needsHome)
	})
}

func (w *world) node(name string) *host {
	h, _ := lo.Find(w.hosts, func(h *host) bool { return h.Name == name })
	return h
}

// launch brings up the command's replacements, with the pods that come with a node.
func (w *world) launch(cmd *consolidation.Command, chosen choice) {
	for _, r := range cmd.Replacements {
		if node := w.cluster.nodeFor(r, chosen); node != nil && w.node(r.Name) == nil {
			w.hosts = append(w.hosts, &host{node, append(w.daemonsFor(node), inheritedPods(w.cluster, node)...)})
		}
	}
}

// nodeFor returns what the replacement comes up as, or nil if that is not on offer.
func (c *clusterView) nodeFor(r consolidation.Replacement, chosen choice) *scheduling.Node {
	if l := chosen[r.Name]; l != nil {
		return &l.node
	}
	if node, launched := lo.Find(c.startingNodes(), func(n *scheduling.Node) bool { return n.Name == r.Name }); launched {
		return node
	}
	r.InstanceTypes, r.Zones = []string{r.Cheapest.InstanceType}, []string{r.Cheapest.Zone}
	if launches := c.launches(&r); len(launches) > 0 {
		return &launches[0].node
	}
	return nil
}

// startingNodes returns the nodes that launched NodeClaims will have.
func (c *clusterView) startingNodes() (nodes []*scheduling.Node) {
	for _, pool := range lo.ToSlicePtr(c.NodePools) {
		for _, claim := range c.startingClaims(pool) {
			if len(claim.Allocatable) == 0 {
				continue
			}
			like := likenessOf(c, pool)
			labels := lo.Assign(claim.Labels, map[string]string{scheduling.LabelHostname: claim.Name})
			node := &scheduling.Node{Name: claim.Name, Labels: labels, Taints: claim.Taints, Allocatable: claim.Allocatable}
			node.Labels, node.Features = lo.Assign(like.labels(node), labels), like.features(node)
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// addStartingNodes adds those that it does not have as replacements already.
func (w *world) addStartingNodes() {
	for _, node := range w.cluster.startingNodes() {
		if w.node(node.Name) == nil {
			w.hosts = append(w.hosts, &host{node, w.daemonsFor(node)})
		}
	}
}

// drain taints the nodes, and leaves them only the pods that go with a node.
func (w *world) drain(nodes []string) {
	for _, h := range w.hosts {
		if slices.Contains(nodes, h.Name) {
			tainted := *h.Node
			tainted.Taints = append(slices.Clone(h.Taints), disruptedTaint)
			h.Node, h.pods = &tainted, lo.Filter(h.pods, func(p *scheduling.Pod, _ int) bool { return p.TiedToNode() })
		}
	}
}

func (w *world) remove(nodes []string) {
	w.hosts = slices.DeleteFunc(w.hosts, func(h *host) bool { return slices.Contains(nodes, h.Name) })
}

// daemonsFor returns the DaemonSet pods that belong on the node. They ask for
// what their live siblings do, as admission may have changed the template's requests.
func (w *world) daemonsFor(node *scheduling.Node) []*scheduling.Pod {
	pods := lo.ToSlicePtr(daemonPods(daemonSetsOf(w.cluster), node))
	for _, pod := range pods {
		if live := find(w.cluster.Pods, func(p *scheduling.Pod) bool { return sameWorkload(p, pod) && !p.Finished() }); live != nil {
			pod.Requests = live.Requests
		}
	}
	return pods
}

// daemonSetsOf returns those that the cluster lists, and those of which it has only the pods.
func daemonSetsOf(c *clusterView) []scheduling.DaemonSet {
	sets := slices.Clone(c.DaemonSets)
	for _, pod := range findAll(c.Pods, func(p *scheduling.Pod) bool { return p.Owner.Kind == scheduling.KindDaemonSet && !p.Finished() }) {
		if find(sets, func(s *scheduling.DaemonSet) bool { return s.Namespace == pod.Namespace && s.Name == pod.Owner.Name }) == nil {
			template := *pod
			template.NodeAffinity = nil // it pins the pod to its own node
			sets = append(sets, scheduling.DaemonSet{Namespace: pod.Namespace, Name: pod.Owner.Name, Template: template})
		}
	}
	return sets
}

func (w *world) addDueDaemons(h *host) {
	for _, pod := range w.daemonsFor(h.Node) {
		running := slices.ContainsFunc(h.pods, func(p *scheduling.Pod) bool { return sameWorkload(p, pod) })
		if !running && hasRoom(pod, h) == nil {
			h.pods = append(h.pods, pod)
		}
	}
}

func (h *host) requested(resource scheduling.ResourceName) int64 {
	return lo.SumBy(h.pods, func(p *scheduling.Pod) int64 { return p.Requests[resource] })
}
