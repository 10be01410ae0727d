package plantest

import (
	"cmp"
	"fmt"
	"maps"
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
	defaultNamespace = "default"
	labelApp         = "app"
	podsPerNode      = 110
	nodeAge          = 24 * time.Hour
)

var (
	zones = []string{"zone-a", "zone-b", "zone-c"}
	noon  = time.Date(2025, time.January, 15, 12, 0, 0, 0, time.UTC)
)

// Builder writes a small cluster by hand. Each method adds one object and
// returns it, so that the caller can set any other field. The zero value is ready to use.
//
// Pods are in the namespace "default". A method panics if it is given the name
// of an instance type or node that has not been added.
type Builder struct {
	// Now is the cluster's clock. Zero means noon UTC on Wednesday 15 January 2025.
	Now time.Time

	types   []*cloudprovider.InstanceType
	pools   []*nodepool.NodePool
	nodes   []*scheduling.Node
	claims  []*nodepool.NodeClaim
	pods    []*scheduling.Pod
	daemons []*scheduling.DaemonSet
	pdbs    []*scheduling.PodDisruptionBudget
}

// Type adds an amd64 instance type that is sold on demand in zone-a, zone-b
// and zone-c. All of its CPU and memory is allocatable, to at most 110 pods.
func (b *Builder) Type(name string, cores, memoryGiB int64, price float64) *cloudprovider.InstanceType {
	return push(&b.types, cloudprovider.InstanceType{
		Name:   name,
		Labels: map[string]string{scheduling.LabelArch: "amd64", scheduling.LabelOS: "linux"},
		Allocatable: scheduling.Resources{
			scheduling.CPU:    cores * scheduling.Core,
			scheduling.Memory: memoryGiB * scheduling.GiB,
			scheduling.Pods:   podsPerNode,
		},
		Offerings: inEveryZone(cloudprovider.OnDemand, price),
	})
}

// Spot also sells an instance type as spot, in every zone.
func (b *Builder) Spot(instanceType string, price float64) {
	it := b.instanceType(instanceType)
	it.Offerings = append(it.Offerings, inEveryZone(cloudprovider.Spot, price)...)
}

// Pool returns the named pool, adding it if need be. It may launch anything in
// the catalog and, unlike the zero NodePool, has no disruption budget.
func (b *Builder) Pool(name string) *nodepool.NodePool {
	if pool, ok := lo.Find(b.pools, func(p *nodepool.NodePool) bool { return p.Name == name }); ok {
		return pool
	}
	return push(&b.pools, nodepool.NodePool{
		Name:        name,
		Annotations: map[string]string{},
		Disruption:  nodepool.Disruption{Budgets: []nodepool.Budget{}},
	})
}

// Node adds a ready, initialized node that is a day old, with the labels and
// taints that its pool's template has now. An empty pool name makes it unmanaged.
//
// It runs on the type's first offering that matches every word of offering,
// each a zone or a capacity type: by default, on demand in zone-a.
func (b *Builder) Node(name, pool, instanceType string, offering ...string) *scheduling.Node {
	it := b.instanceType(instanceType)
	bought, ok := lo.Find(it.Offerings, func(o cloudprovider.Offering) bool {
		return lo.Every([]string{o.Zone, string(capacityType(o))}, offering)
	})
	if !ok {
		panic(fmt.Sprintf("plantest: node %s: instance type %s has no offering %q", name, instanceType, offering))
	}
	owner := &nodepool.NodePool{}
	if pool != "" {
		owner = b.Pool(pool)
	}
	node := newNode(name, owner, it, bought)
	node.Created = b.now().Add(-nodeAge)
	return push(&b.nodes, node)
}

// Claim adds the NodeClaim of a node, under the same name. A node needs one only
// to drift, to expire or to have a last pod event.
func (b *Builder) Claim(node string) *nodepool.NodeClaim {
	owner, ok := lo.Find(b.nodes, func(n *scheduling.Node) bool { return n.Name == node })
	if !ok {
		panic(fmt.Sprintf("plantest: no node %q has been added", node))
	}
	return push(&b.claims, claimFor(owner))
}

// Pod adds a pod that runs on the node, or is pending if node is empty. Its name
// up to the last hyphen is its workload: "web-1" has the label app=web and belongs to the ReplicaSet "web".
func (b *Builder) Pod(name, node string, milliCPU, memoryMiB int64) *scheduling.Pod {
	workload := name
	if hyphen := strings.LastIndex(name, "-"); hyphen > 0 {
		workload = name[:hyphen]
	}
	pod := newPod(scheduling.Owner{Kind: scheduling.KindReplicaSet, Name: workload}, milliCPU, memoryMiB)
	pod.Name, pod.NodeName = name, node
	if node != "" {
		pod.Started = b.now().Add(-time.Hour)
	}
	return push(&b.pods, pod)
}

// DaemonSet adds a DaemonSet. Cluster puts its pods on the nodes that its template selects and tolerates.
func (b *Builder) DaemonSet(name string, milliCPU, memoryMiB int64) *scheduling.DaemonSet {
	template := newPod(scheduling.Owner{Kind: scheduling.KindDaemonSet, Name: name}, milliCPU, memoryMiB)
	return push(&b.daemons, scheduling.DaemonSet{Namespace: defaultNamespace, Name: name, Template: template})
}

// PDB adds a PodDisruptionBudget over a workload's pods, under the workload's name.
func (b *Builder) PDB(workload, maxUnavailable string) *scheduling.PodDisruptionBudget {
	return push(&b.pdbs, scheduling.PodDisruptionBudget{
		Namespace:      defaultNamespace,
		Name:           workload,
		Selector:       appSelector(workload),
		MaxUnavailable: maxUnavailable,
	})
}

// Cluster returns what has been built so far. Later changes to the builder do not reach it.
func (b *Builder) Cluster() consolidation.Cluster {
	cluster := consolidation.Cluster{
		Now:                  b.now(),
		Nodes:                lo.FromSlicePtr(b.nodes),
		Pods:                 lo.FromSlicePtr(b.pods),
		DaemonSets:           lo.FromSlicePtr(b.daemons),
		PodDisruptionBudgets: lo.FromSlicePtr(b.pdbs),
		NodePools:            lo.FromSlicePtr(b.pools),
		NodeClaims:           lo.FromSlicePtr(b.claims),
		Catalog:              cloudprovider.Catalog{InstanceTypes: lo.FromSlicePtr(b.types)},
	}
	for _, node := range b.nodes {
		cluster.Pods = append(cluster.Pods, daemonPods(cluster.DaemonSets, node)...)
	}
	return clone(cluster)
}

func (b *Builder) now() time.Time { return cmp.Or(b.Now, noon) }

func (b *Builder) instanceType(name string) *cloudprovider.InstanceType {
	it, ok := lo.Find(b.types, func(it *cloudprovider.InstanceType) bool { return it.Name == name })
	if !ok {
		panic(fmt.Sprintf("plantest: no instance type %q has been added", name))
	}
	return it
}

func push[T any](list *[]*T, value T) *T {
	*list = append(*list, &value)
	return &value
}

func inEveryZone(kind cloudprovider.CapacityType, price float64) []cloudprovider.Offering {
	return lo.Map(zones, func(zone string, _ int) cloudprovider.Offering {
		return cloudprovider.Offering{Zone: zone, CapacityType: kind, Price: price}
	})
}

func appSelector(app string) *scheduling.Selector {
	return &scheduling.Selector{MatchLabels: map[string]string{labelApp: app}}
}

func newPod(owner scheduling.Owner, milliCPU, memoryMiB int64) scheduling.Pod {
	return scheduling.Pod{
		Namespace:   defaultNamespace,
		Labels:      map[string]string{labelApp: owner.Name},
		Annotations: map[string]string{},
		Owner:       owner,
		Requests:    scheduling.Resources{scheduling.CPU: milliCPU, scheduling.Memory: memoryMiB * scheduling.MiB},
	}
}

func claimFor(node *scheduling.Node) nodepool.NodeClaim {
	return nodepool.NodeClaim{
		Name:        node.Name,
		UID:         "claim-" + node.Name,
		Labels:      maps.Clone(node.Labels),
		Created:     node.Created,
		Taints:      slices.Clone(node.Taints),
		NodeName:    node.Name,
		ProviderID:  node.ProviderID,
		Capacity:    maps.Clone(node.Capacity),
		Allocatable: maps.Clone(node.Allocatable),
		Initialized: node.Created,
	}
}
