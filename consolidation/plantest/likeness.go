package plantest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// labelAliases are the older and CSI names under which a new node repeats a label.
var labelAliases = map[string]string{
	"beta.kubernetes.io/arch":                  scheduling.LabelArch,
	"beta.kubernetes.io/os":                    scheduling.LabelOS,
	"beta.kubernetes.io/instance-type":         scheduling.LabelInstanceType,
	"failure-domain.beta.kubernetes.io/zone":   scheduling.LabelZone,
	"failure-domain.beta.kubernetes.io/region": scheduling.LabelRegion,
	"topology.ebs.csi.aws.com/zone":            scheduling.LabelZone,
	"topology.disk.csi.azure.com/zone":         scheduling.LabelZone,
	"topology.gke.io/zone":                     scheduling.LabelZone,
}

func withAliases(labels map[string]string) map[string]string {
	labels = maps.Clone(labels)
	for alias, key := range labelAliases {
		if value, ok := labels[key]; ok {
			labels[alias] = value
		}
	}
	return labels
}

// A likeness is what a pool's new node surely has in common with the nodes that are running.
// The planner may assume a smaller node than this, and never a larger one.
type likeness struct {
	cluster *clusterView
	pool    *nodepool.NodePool
	// samples are the running nodes that a new one takes after.
	samples []*scheduling.Node
}

func healthyWorkers(c *clusterView) []*scheduling.Node {
	return findAll(c.Nodes, func(n *scheduling.Node) bool {
		return c.poolOf(n) != nil && c.initialized(n) && !n.NotReady && n.Invalid == "" && !c.runsControlPlane(n)
	})
}

// likenessOf goes by the pool's healthy workers, or else those of the pools with its node class. Drifted ones count only if all are.
func likenessOf(c *clusterView, pool *nodepool.NodePool) likeness {
	workers := healthyWorkers(c)
	samples := lo.Filter(workers, func(n *scheduling.Node, _ int) bool { return c.poolOf(n) == pool })
	if class := pool.Template.NodeClass; len(samples) == 0 && class.Name != "" {
		samples = lo.Filter(workers, func(n *scheduling.Node, _ int) bool { return c.poolOf(n).Template.NodeClass == class })
	}
	current := lo.Reject(samples, func(n *scheduling.Node, _ int) bool { return c.drifted(n) })
	return likeness{c, pool, lo.CoalesceSliceOrEmpty(current, samples)}
}

// apply corrects a node that the catalog and its pool's template have made.
func (l likeness) apply(node scheduling.Node) scheduling.Node {
	node.Labels = withAliases(lo.Assign(l.labels(&node), node.Labels))
	if class := l.pool.Template.NodeClass; class.Name != "" {
		node.Labels[class.Group+"/"+strings.ToLower(class.Kind)] = class.Name
	}
	sameType := sharing(l.samples, &node, scheduling.LabelInstanceType)
	l.resize(&node, sameType)
	node.VolumeLimits = lo.Assign(lowestVolumeLimits(l.cluster.Nodes), node.VolumeLimits)
	node.Features = l.features(&node)
	if l.pool.IsGroup() {
		common := commonTo(lo.CoalesceSliceOrEmpty(sameType, l.samples), func(n *scheduling.Node) []scheduling.Taint { return n.Taints })
		node.Taints = lo.Union(node.Taints, lo.Reject(common, func(t scheduling.Taint, _ int) bool {
			return nodelabel.StateTaint(t.Key) || nodelabel.StartupTaint(t.Key)
		}))
	}
	if len(l.samples) > 0 {
		node.Annotations = lo.PickByKeys(l.samples[0].Annotations, []string{nodelabel.AnnotationMadeUp})
	}
	return node
}

// sharing returns those of the nodes that have the other's value of a label. With no key, that is all.
func sharing(nodes []*scheduling.Node, other *scheduling.Node, key string) []*scheduling.Node {
	return lo.Filter(nodes, func(n *scheduling.Node, _ int) bool { return n.Labels[key] == other.Labels[key] })
}

func commonTo[T comparable](nodes []*scheduling.Node, listOf func(*scheduling.Node) []T) []T {
	return lo.Intersect(lo.Map(nodes, func(n *scheduling.Node, _ int) []T { return listOf(n) })...)
}

func (l likeness) features(node *scheduling.Node) []string {
	return commonTo(sharing(l.samples, node, scheduling.LabelInstanceType), func(n *scheduling.Node) []string { return n.Features })
}

// labels returns those that repeat another label, and those on which the samples in the label's scope agree.
func (l likeness) labels(node *scheduling.Node) map[string]string {
	labels := map[string]string{}
	for _, sample := range l.samples {
		for key, value := range sample.Labels {
			if lo.HasKey(node.Labels, key) || lo.HasKey(labels, key) {
				continue
			}
			peers := sharing(l.samples, node, string(nodelabel.ScopeOf(key)))
			if nodelabel.ByFamily(key) && len(peers) == 0 && node.Labels[nodelabel.Family] != "" {
				peers = sharing(l.samples, node, nodelabel.Family)
			}
			switch listed, isAlias := node.Labels[strings.Replace(key, nodelabel.AutoModePrefix, nodelabel.EC2Prefix, 1)]; {
			case isAlias:
				labels[key] = listed
			case lo.EveryBy(l.samples, func(n *scheduling.Node) bool { return n.Labels[key] == n.Labels[scheduling.LabelZone] }):
				labels[key] = node.Labels[scheduling.LabelZone]
			case len(peers) > 0 && lo.EveryBy(peers, func(n *scheduling.Node) bool {
				return lo.HasKey(n.Labels, key) && n.Labels[key] == value && inheritable(l.cluster, n, key)
			}):
				labels[key] = value
			}
		}
	}
	return labels
}

// inheritable is false for a label that is Karpenter's, or that the node has from a template.
func inheritable(c *clusterView, sample *scheduling.Node, key string) bool {
	template, claim := c.poolOf(sample).Template, c.claimOf(sample)
	requires := func(r scheduling.Requirement) bool { return r.Key == key }
	fromTemplate := lo.HasKey(template.Labels, key) || slices.ContainsFunc(slices.Concat(template.Requirements, claim.Requirements), requires) ||
		c.drifted(sample) && (claim.Name == "" || lo.HasKey(claim.Labels, key))
	return !strings.HasPrefix(key, "karpenter.sh/") && (!fromTemplate || nodelabel.OnPlatform(key))
}

// resize goes by the nodes of the same type, else by the pool's settings, else by the pods and disk that its other nodes have.
func (l likeness) resize(node *scheduling.Node, sameType []*scheduling.Node) {
	for _, setting := range []scheduling.ResourceName{scheduling.Pods, scheduling.EphemeralStorage} {
		var more, less []int64
		for _, sample := range l.samples {
			for _, it := range l.cluster.typesOf(l.pool, sample.Labels[scheduling.LabelInstanceType]) {
				if has, told := sample.Allocatable[setting]; has > it.Allocatable[setting] {
					more = append(more, has)
				} else if told && has < it.Allocatable[setting] {
					less = append(less, has)
				}
			}
		}
		if len(more) > 0 {
			node.Allocatable[setting] = max(node.Allocatable[setting], slices.Max(more))
		} else if len(less) > 0 {
			node.Allocatable[setting] = min(node.Allocatable[setting], slices.Max(less))
		}
	}
	configure(node, l.pool, l.cluster.classOf(l.pool))
	for _, resource := range lo.Uniq(lo.FlatMap(sameType, func(n *scheduling.Node, _ int) []scheduling.ResourceName { return lo.Keys(n.Allocatable) })) {
		node.Allocatable[resource] = lo.Min(lo.FilterMap(sameType, func(n *scheduling.Node, _ int) (int64, bool) {
			return n.Allocatable[resource], lo.HasKey(n.Allocatable, resource)
		}))
	}
}

func configure(node *scheduling.Node, pool *nodepool.NodePool, class *nodepool.NodeClass) {
	for _, kubelet := range []nodepool.Kubelet{class.Kubelet, pool.Template.Kubelet} {
		node.Allocatable[scheduling.Pods] = cmp.Or(int64(kubelet.MaxPods), node.Allocatable[scheduling.Pods])
		for resource, reserved := range kubelet.KubeReserved {
			node.Allocatable[resource] = node.Capacity[resource] - reserved
		}
		for resource, reserved := range kubelet.SystemReserved {
			node.Allocatable[resource] -= reserved
		}
	}
	if class.Disk > 0 && !class.InstanceStore {
		node.Allocatable[scheduling.EphemeralStorage] = class.Disk
	}
}

func lowestVolumeLimits(nodes []scheduling.Node) map[string]int {
	lowest := map[string]int{}
	for _, node := range nodes {
		for driver, limit := range node.VolumeLimits {
			lowest[driver] = min(limit, lo.ValueOr(lowest, driver, limit))
		}
	}
	return lowest
}

// inheritedPods returns the static and marked pods that all of the pool's samples run, or all workers if it has none, as far as they select the new node.
func inheritedPods(c *clusterView, node *scheduling.Node) (pods []*scheduling.Pod) {
	pool := c.poolOf(node)
	if pool == nil {
		return nil
	}
	stem := func(p *scheduling.Pod) string { return strings.TrimSuffix(p.Key(), p.NodeName) }
	agentsOn := func(n *scheduling.Node) []*scheduling.Pod {
		return lo.Filter(c.podsOn(n.Name), func(p *scheduling.Pod, _ int) bool { return p.TiedToNode() && p.Owner.Kind != scheduling.KindDaemonSet })
	}
	samples := lo.CoalesceSliceOrEmpty(likenessOf(c, pool).samples, healthyWorkers(c))
	for _, name := range commonTo(samples, func(n *scheduling.Node) []string {
		return lo.Map(agentsOn(n), func(p *scheduling.Pod, _ int) string { return stem(p) })
	}) {
		pod, _ := lo.Find(agentsOn(samples[0]), func(p *scheduling.Pod) bool { return stem(p) == name })
		if (&scheduling.Pod{NodeSelector: pod.NodeSelector}).Selects(node) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// expectations spells out what the cluster's nodes tell of each pool's new ones.
func expectations(c *clusterView) (lines []string) {
	for _, pool := range lo.ToSlicePtr(c.NodePools) {
		like := likenessOf(c, pool)
		if pool.IsGroup() {
			for _, key := range []string{scheduling.LabelZone, scheduling.LabelInstanceType, nodepool.LabelCapacityType} {
				lines = append(lines, setOf(lo.UniqMap(like.samples, func(n *scheduling.Node, _ int) string { return n.Labels[key] })))
			}
		}
		// The planner may expect static pods that a new node does not surely have, by which nodes there are and how old.
		static := func(p *scheduling.Pod) bool { return p.Owner.Kind == scheduling.KindNode }
		if slices.ContainsFunc(healthyWorkers(c), func(n *scheduling.Node) bool { return slices.ContainsFunc(c.podsOn(n.Name), static) }) {
			lines = append(lines, setOf(lo.Map(healthyWorkers(c), func(n *scheduling.Node, _ int) string { return n.Name })))
		}
		for _, it := range c.Catalog.For(pool.Name) {
			node := like.apply(newNode("", pool, &it, lo.FirstOrEmpty(it.Offerings)))
			lines = append(lines, fmt.Sprint(node.Labels, node.Allocatable, node.VolumeLimits, node.Taints, node.Features, len(inheritedPods(c, &node))))
		}
	}
	return lines
}
