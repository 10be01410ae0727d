package plantest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	// These are cluster-autoscaler's defaults.
	priorityCutoff = -10
	startupTime    = 15 * time.Minute

	systemNamespace  = "kube-system"
	taintUnreachable = "node.kubernetes.io/unreachable"
)

func (c *Case) inGroup(node *scheduling.Node) bool {
	return node != nil && c.poolOf(node) != nil && c.poolOf(node).IsGroup()
}

// failed reports whether an unready node is past starting, and not one that Karpenter has started.
func (c *Case) failed(node *scheduling.Node) bool {
	unreachable := slices.ContainsFunc(node.Taints, func(t scheduling.Taint) bool { return t.Key == taintUnreachable })
	started := node.Labels[nodepool.LabelInitialized] == "true"
	if !c.inGroup(node) {
		return node.NotReady && unreachable && !started
	}
	return node.NotReady && (unreachable || started || !node.Created.IsZero() && c.Cluster.Now.Sub(node.Created) >= startupTime)
}

// needsHome is false for the pods that a node group keeps no room for.
func (c *Case) needsHome(pod *scheduling.Pod) bool {
	return pod.NeedsHome() && (pod.Priority >= priorityCutoff || !c.inGroup(c.node(pod.NodeName)))
}

// heldByGroup applies cluster-autoscaler's rules to a pod that has a controller, and is not marked as safe.
func (c *Case) heldByGroup(pod *scheduling.Pod) bool {
	losable := strings.Split(pod.Annotations[scheduling.AnnotationSafeLocalVolumes], ",")
	return !slices.Contains([]string{scheduling.KindReplicaSet, scheduling.KindStatefulSet, "ReplicationController", "Job"}, pod.Owner.Kind) ||
		pod.Namespace == systemNamespace && len(c.pdbsOver(pod)) == 0 || !lo.Every(losable, pod.LocalVolumes)
}

func checkGroups(c Case) error {
	return c.eachCommand(func(cmd *consolidation.Command, earlier []consolidation.Command) error {
		for _, pool := range findAll(c.Cluster.NodePools, (*nodepool.NodePool).IsGroup) {
			if err := cmp.Or(c.checkMinimum(pool, cmd, earlier), c.checkMaximum(pool, cmd, earlier)); err != nil {
				return err
			}
			for _, r := range findAll(cmd.Replacements, func(r *consolidation.Replacement) bool { return r.NodePool == pool.Name }) {
				if err := c.checkMoreOfTheSame(pool, r); err != nil {
					return fmt.Errorf("replacement %s: %w", r.Name, err)
				}
			}
		}
		return nil
	})
}

func launchesInto(pool *nodepool.NodePool, cmd *consolidation.Command) int {
	return lo.CountBy(cmd.Replacements, func(r consolidation.Replacement) bool { return r.NodePool == pool.Name })
}

// checkMinimum gives no credit for what another command adds, as that one may never be carried out.
func (c *Case) checkMinimum(pool *nodepool.NodePool, cmd *consolidation.Command, earlier []consolidation.Command) error {
	taken := func(cmd *consolidation.Command) int {
		return lo.CountBy(c.nodesOf(pool), func(n *scheduling.Node) bool { return slices.Contains(cmd.Nodes, n.Name) })
	}
	size := lo.CountBy(c.nodesOf(pool), func(n *scheduling.Node) bool { return !c.leaving(n) })
	for _, running := range c.Cluster.InFlight {
		size += min(taken(&running), lo.CountBy(running.Replacements, func(r consolidation.Replacement) bool { return r.NodePool == pool.Name && !c.launched(&r) }))
	}
	for _, other := range earlier {
		size -= max(taken(&other)-launchesInto(pool, &other), 0)
	}
	if after, least := size-taken(cmd)+launchesInto(pool, cmd), lo.FromPtr(pool.Group).MinSize; after < min(size, least) {
		return fmt.Errorf("group %s goes from %d nodes to %d, and its minimum is %d", pool.Name, size, after, least)
	}
	return nil
}

// checkMaximum counts the moment at which every launch is up, and no node has gone.
func (c *Case) checkMaximum(pool *nodepool.NodePool, cmd *consolidation.Command, earlier []consolidation.Command) error {
	promised := lo.CountBy(c.promised(earlier), func(r *consolidation.Replacement) bool { return r.NodePool == pool.Name })
	peak, most := len(c.nodesOf(pool))+promised+launchesInto(pool, cmd), lo.FromPtr(pool.Group).MaxSize
	if launchesInto(pool, cmd) > 0 && most != nil && peak > *most {
		return fmt.Errorf("group %s would have %d nodes at once, and its maximum is %d", pool.Name, peak, *most)
	}
	return nil
}

// checkMoreOfTheSame holds a group to the types, zones and capacity types that its template lists or its
// nodes have. As its cloud chooses among those zones, the replacement must allow for each.
func (c *Case) checkMoreOfTheSame(pool *nodepool.NodePool, r *consolidation.Replacement) error {
	if lo.FromPtr(pool.Group).AnyType {
		return nil
	}
	owns := func(l *launch, key string) bool {
		listed := lo.HasKey(pool.Template.Labels, key) ||
			slices.ContainsFunc(pool.Template.Requirements, func(r scheduling.Requirement) bool { return r.Key == key && r.Operator == scheduling.In })
		return listed || len(sharing(c.elders(pool), &l.node, key)) > 0
	}
	for _, l := range c.launches(r) {
		for _, key := range []string{scheduling.LabelInstanceType, scheduling.LabelZone, nodepool.LabelCapacityType} {
			if !owns(&l, key) {
				return fmt.Errorf("group %s has no %s %s", pool.Name, key, l.node.Labels[key])
			}
		}
	}
	anywhere := *r
	anywhere.Zones = lo.FlatMap(c.typesOf(pool, r.InstanceTypes...), func(it cloudprovider.InstanceType, _ int) []string {
		return lo.Map(it.Offerings, func(o cloudprovider.Offering, _ int) string { return o.Zone })
	})
	for _, l := range c.launches(&anywhere) {
		possible := owns(&l, scheduling.LabelZone) && pool.Template.Requirements.Matches(l.node.Labels) && c.classLaunches(pool, &l)
		if possible && l.ReservationID == "" && !slices.Contains(r.Zones, l.Zone) {
			return fmt.Errorf("it leaves out %s, where the cloud may launch it", l.Zone)
		}
	}
	return nil
}
