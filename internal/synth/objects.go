package synth

import (
	"fmt"
	"strconv"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	systemNamespace = "kube-system"
	volumeDriver    = "disk.csi.example.com"
	// historyLength is the age of the oldest node, and quietFor the time since anything last happened.
	historyLength = 14 * 24 * time.Hour
	quietFor      = time.Hour
)

// cluster writes out the state in which the history ended.
func (h *history) cluster(now time.Time) consolidation.Cluster {
	pods := lo.SumBy(h.nodes, func(n *node) int { return len(n.pods) + len(h.daemonSets) })
	c := consolidation.Cluster{
		Now:        now,
		Nodes:      make([]scheduling.Node, 0, len(h.nodes)),
		NodeClaims: make([]nodepool.NodeClaim, 0, len(h.nodes)),
		Pods:       make([]scheduling.Pod, 0, pods),
		DaemonSets: h.daemonSets,
		NodePools:  lo.Map(h.pools, func(p *pool, _ int) nodepool.NodePool { return p.object }),
		Catalog:    h.catalog,
	}
	lastEvent := now.Add(-quietFor)
	step := historyLength / time.Duration(len(h.nodes))
	for _, n := range h.nodes {
		object := n.object(lastEvent.Add(step*time.Duration(n.index) - historyLength).Truncate(time.Second))
		c.Nodes = append(c.Nodes, object)
		c.NodeClaims = append(c.NodeClaims, claimOf(&object, n.pool, lastEvent))
		for i := range h.daemonSets {
			c.Pods = append(c.Pods, podOf(&h.daemonSets[i].Template, n.index, &object))
		}
	}
	reachable := lo.Times(zoneCount, zoneAffinity)
	for _, w := range h.workloads {
		for i, n := range w.replicas {
			pod := podOf(&w.template, i, &c.Nodes[n.index])
			if w.hasVolume {
				pod.Volumes = []scheduling.Volume{{Name: "data-" + pod.Name, Driver: volumeDriver, NodeAffinity: reachable[n.zone]}}
			}
			c.Pods = append(c.Pods, pod)
		}
		if w.hasBudget && len(w.replicas) > 0 {
			c.PodDisruptionBudgets = append(c.PodDisruptionBudgets, w.budget())
		}
	}
	return c
}

func (n *node) object(created time.Time) scheduling.Node {
	name := fmt.Sprintf("node-%05d", n.index)
	instanceType, template := n.offer.instanceType, &n.pool.object.Template
	return scheduling.Node{
		Name:       name,
		UID:        "uid-" + name,
		ProviderID: "synth://" + name,
		Created:    created,
		Labels: lo.Assign(instanceType.Labels, template.Labels, map[string]string{
			scheduling.LabelHostname:     name,
			scheduling.LabelInstanceType: instanceType.Name,
			scheduling.LabelZone:         zoneName(n.zone),
			nodepool.LabelCapacityType:   string(n.pool.capacityType),
			nodepool.LabelNodePool:       n.pool.name,
			nodepool.LabelRegistered:     "true",
			nodepool.LabelInitialized:    "true",
		}),
		Capacity:    instanceType.Capacity,
		Allocatable: instanceType.Allocatable,
		Taints:      template.Taints,
	}
}

func claimOf(node *scheduling.Node, pool *pool, lastEvent time.Time) nodepool.NodeClaim {
	return nodepool.NodeClaim{
		Name:         "claim-" + node.Name,
		UID:          "uid-claim-" + node.Name,
		Labels:       node.Labels,
		Created:      node.Created,
		Requirements: pool.object.Template.Requirements,
		Taints:       node.Taints,
		ExpireAfter:  nodepool.DefaultExpireAfter,
		NodeName:     node.Name,
		ProviderID:   node.ProviderID,
		Capacity:     node.Capacity,
		Allocatable:  node.Allocatable,
		Initialized:  node.Created,
		LastPodEvent: lastEvent,
	}
}

func podOf(template *scheduling.Pod, ordinal int, node *scheduling.Node) scheduling.Pod {
	pod := *template
	pod.Name = template.Owner.Name + "-" + strconv.Itoa(ordinal)
	pod.NodeName, pod.Started = node.Name, node.Created
	return pod
}

func zoneAffinity(zone int) scheduling.NodeAffinity {
	return scheduling.NodeAffinity{{MatchExpressions: scheduling.Requirements{
		{Key: scheduling.LabelZone, Operator: scheduling.In, Values: []string{zoneName(zone)}},
	}}}
}

// budget lets a quarter of the replicas go at a time.
func (w *workload) budget() scheduling.PodDisruptionBudget {
	healthy := len(w.replicas)
	allowed := (healthy + 3) / 4
	return scheduling.PodDisruptionBudget{
		Namespace:      w.template.Namespace,
		Name:           w.template.Owner.Name,
		Selector:       w.selector,
		MaxUnavailable: "25%",
		Status:         &scheduling.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed, CurrentHealthy: healthy, DesiredHealthy: healthy - allowed},
	}
}
