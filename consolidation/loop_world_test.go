package consolidation_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// loopWorld is a cluster with all that goes on in it apart from consolidation: workloads,
// kube-scheduler, a provisioner and a cloud. Its pods have requests, and perhaps a zone or an aversion to their siblings.
type loopWorld struct {
	consolidation.Cluster
	serial int
}

const (
	loopStaticPool = "fixed"
	loopSpotPool   = "spot"
	loopMainPool   = "main"
)

var loopTaint = scheduling.Taint{Key: nodepool.TaintDisrupted, Effect: scheduling.NoSchedule}

func newLoopWorld(t *rapid.T) *loopWorld {
	var b plantest.Builder
	for _, cores := range []int64{2, 4, 8} {
		b.Spot(b.Type(fmt.Sprint("m", cores), cores, 4*cores, 0.05*float64(cores)).Name, 0.02*float64(cores))
	}
	for _, name := range []string{loopMainPool, loopSpotPool, loopStaticPool} {
		pool := b.Pool(name)
		pool.Disruption.Budgets = []nodepool.Budget{{Nodes: rapid.SampledFrom([]string{"2", "50%", "1", "100%"}).Draw(t, "budget")}}
		pool.Limits = scheduling.Resources{nodepool.Nodes: rapid.Int64Range(4, 7).Draw(t, "limit")}
		kind := lo.Ternary(name == loopSpotPool, "spot", "on-demand")
		pool.Template.Requirements = scheduling.Requirements{{Key: nodepool.LabelCapacityType, Operator: scheduling.In, Values: []string{kind}}}
	}
	b.Pool(loopMainPool).Limits[scheduling.CPU] = 32 * scheduling.Core
	b.Pool(loopSpotPool).Disruption.ConsolidateAfter = time.Minute
	b.Pool(loopStaticPool).Replicas = lo.ToPtr(rapid.IntRange(0, 2).Draw(t, "replicas"))
	b.PDB("db", "1")

	w := &loopWorld{Cluster: b.Cluster()}
	for _, pool := range []string{loopMainPool, loopMainPool, loopMainPool, loopSpotPool, loopSpotPool} {
		w.provision(pool, rapid.SampledFrom([]string{"zone-a", "zone-b"}).Draw(t, "zone"))
	}
	w.podsArrive(t)
	w.podsArrive(t)
	return w
}

func (w *loopWorld) pool(name string) *nodepool.NodePool {
	return &w.NodePools[slices.IndexFunc(w.NodePools, func(p nodepool.NodePool) bool { return p.Name == name })]
}

func (w *loopWorld) node(name string) *scheduling.Node {
	node, _ := lo.Find(lo.ToSlicePtr(w.Nodes), func(n *scheduling.Node) bool { return n.Name == name })
	return node
}

func (w *loopWorld) claim(name string) *nodepool.NodeClaim {
	claim, _ := lo.Find(lo.ToSlicePtr(w.NodeClaims), func(c *nodepool.NodeClaim) bool { return c.Name == name })
	return claim
}

func (w *loopWorld) podsOn(nodes ...string) []*scheduling.Pod {
	return lo.Filter(lo.ToSlicePtr(w.Pods), func(p *scheduling.Pod, _ int) bool { return slices.Contains(nodes, p.NodeName) })
}

// machine returns the node that a launch will become.
func (w *loopWorld) machine(name, pool string, launch consolidation.Launch) scheduling.Node {
	it := lo.Must(lo.Find(w.Catalog.InstanceTypes, func(it cloudprovider.InstanceType) bool { return it.Name == launch.InstanceType }))
	node := cloudprovider.NewNode(name, w.pool(pool), &it, &cloudprovider.Offering{Zone: launch.Zone, CapacityType: launch.CapacityType})
	w.serial++
	node.UID, node.ProviderID, node.Created = fmt.Sprint("uid-", w.serial), "cloud://"+name, w.Now
	return node
}

// order creates the NodeClaim of a machine, and boot later gives it its node.
func (w *loopWorld) order(node scheduling.Node) {
	w.NodeClaims = append(w.NodeClaims, nodepool.NodeClaim{
		Name: node.Name, ProviderID: node.ProviderID, Created: w.Now, Capacity: node.Capacity, Allocatable: node.Allocatable,
		Labels: lo.OmitByKeys(node.Labels, []string{nodepool.LabelRegistered, nodepool.LabelInitialized}),
	})
}

func (w *loopWorld) boot(node scheduling.Node) {
	claim := w.claim(node.Name)
	claim.NodeName, claim.Initialized = node.Name, w.Now
	w.Nodes = append(w.Nodes, node)
}

// terminate deletes a node or a NodeClaim. Its pods become pending.
func (w *loopWorld) terminate(name string) {
	for _, pod := range w.podsOn(name) {
		pod.NodeName = ""
	}
	w.Nodes = slices.DeleteFunc(w.Nodes, func(n scheduling.Node) bool { return n.Name == name })
	w.NodeClaims = slices.DeleteFunc(w.NodeClaims, func(c nodepool.NodeClaim) bool { return c.Name == name })
}

// usage returns the nodes and CPU of a pool, with every running command's launches and, if asked, without its nodes.
func (w *loopWorld) usage(pool string, creditRemovals bool) scheduling.Resources {
	used := scheduling.Resources{}
	add := func(capacity scheduling.Resources) {
		used[nodepool.Nodes]++
		used[scheduling.CPU] += capacity[scheduling.CPU]
	}
	for _, claim := range w.NodeClaims {
		if claim.Labels[nodepool.LabelNodePool] == pool && (!creditRemovals || !claim.Deleting && !w.doomed(claim.Name)) {
			add(claim.Capacity)
		}
	}
	for _, cmd := range w.InFlight {
		for _, r := range cmd.Replacements {
			if r.NodePool == pool && w.claim(r.Name) == nil {
				add(w.machine(r.Name, pool, r.Cheapest).Capacity)
			}
		}
	}
	return used
}

func (w *loopWorld) doomed(name string) bool {
	return slices.ContainsFunc(w.InFlight, func(cmd consolidation.Command) bool {
		return slices.ContainsFunc(cmd.Targets, func(t consolidation.Target) bool { return t.Node == name || t.NodeClaim == name })
	})
}

// provision adds a node of the largest type, if the pool's limits allow.
func (w *loopWorld) provision(pool, zone string) bool {
	kind := lo.Ternary(pool == loopSpotPool, cloudprovider.Spot, cloudprovider.OnDemand)
	node := w.machine(fmt.Sprint("node-", w.serial), pool, consolidation.Launch{InstanceType: "m8", Zone: zone, CapacityType: kind})
	used, limits := w.usage(pool, false), w.pool(pool).Limits
	if used[nodepool.Nodes] >= limits[nodepool.Nodes] || used[scheduling.CPU]+node.Capacity[scheduling.CPU] > lo.ValueOr(limits, scheduling.CPU, math.MaxInt64) {
		return false
	}
	w.order(node)
	w.boot(node)
	return true
}

func loopFits(pod *scheduling.Pod, node *scheduling.Node, neighbours []*scheduling.Pod) bool {
	cpu := lo.SumBy(neighbours, func(p *scheduling.Pod) int64 { return p.Requests[scheduling.CPU] }) + pod.Requests[scheduling.CPU]
	repelled := len(pod.AntiAffinity) > 0 && slices.ContainsFunc(neighbours, func(p *scheduling.Pod) bool { return p.Owner == pod.Owner })
	return !node.Deleting && len(node.Taints) == 0 && pod.Selects(node) && cpu <= node.Allocatable[scheduling.CPU] && !repelled
}

func (w *loopWorld) bind(pod *scheduling.Pod, node *scheduling.Node) bool {
	if node == nil || !loopFits(pod, node, w.podsOn(node.Name)) {
		return false
	}
	pod.NodeName, w.claim(node.Name).LastPodEvent = node.Name, w.Now
	return true
}

// schedule binds each pending pod to the node with the fewest pods, and buys a node for one that fits nowhere.
func (w *loopWorld) schedule() {
	for _, pod := range w.podsOn("") {
		nodes := lo.ToSlicePtr(w.Nodes)
		slices.SortStableFunc(nodes, func(a, b *scheduling.Node) int { return len(w.podsOn(a.Name)) - len(w.podsOn(b.Name)) })
		zone := cmp.Or(pod.NodeSelector[scheduling.LabelZone], "zone-a")
		if !slices.ContainsFunc(nodes, func(n *scheduling.Node) bool { return w.bind(pod, n) }) && (w.provision(loopSpotPool, zone) || w.provision(loopMainPool, zone)) {
			w.bind(pod, &w.Nodes[len(w.Nodes)-1])
		}
	}
}

func (w *loopWorld) reap() {
	for _, node := range slices.Clone(w.Nodes) {
		if node.Deleting {
			w.terminate(node.Name)
		}
	}
}

func (w *loopWorld) podsArrive(t *rapid.T) {
	for _, app := range rapid.SliceOfN(rapid.SampledFrom([]string{"web", "batch", "zonal", "db"}), 1, 4).Draw(t, "apps") {
		w.serial++
		var b plantest.Builder
		pod := b.Pod(fmt.Sprint(app, "-", w.serial), "", map[string]int64{"web": 500, "batch": 3000, "zonal": 1000, "db": 1500}[app], 256)
		switch app {
		case "zonal":
			pod.NodeSelector = map[string]string{scheduling.LabelZone: "zone-b"}
		case "db":
			pod.AntiAffinity = []scheduling.PodAffinityTerm{{TopologyKey: scheduling.LabelHostname, Selector: &scheduling.Selector{MatchLabels: pod.Labels}}}
		}
		w.Pods = append(w.Pods, *pod)
	}
}

func (w *loopWorld) podsLeave(t *rapid.T) {
	for range min(len(w.Pods), rapid.IntRange(1, 5).Draw(t, "pods")) {
		w.Pods = lo.DropByIndex(w.Pods, rapid.IntRange(0, len(w.Pods)-1).Draw(t, "pod"))
	}
}

func (w *loopWorld) spotIsInterrupted(t *rapid.T) {
	if nodes := lo.Filter(w.Nodes, func(n scheduling.Node, _ int) bool { return n.Labels[nodepool.LabelNodePool] == loopSpotPool }); len(nodes) > 0 {
		name := nodes[rapid.IntRange(0, len(nodes)-1).Draw(t, "node")].Name
		w.node(name).Deleting, w.claim(name).Deleting = true, true
	}
}

func (w *loopWorld) nodeDrifts(t *rapid.T) {
	if len(w.NodeClaims) > 0 {
		w.NodeClaims[rapid.IntRange(0, len(w.NodeClaims)-1).Draw(t, "claim")].Drifted = true
	}
}

func (w *loopWorld) priceChanges(t *rapid.T) {
	it := w.Catalog.InstanceTypes[rapid.IntRange(0, len(w.Catalog.InstanceTypes)-1).Draw(t, "type")]
	factor := rapid.SampledFrom([]float64{0.5, 0.99, 1.01, 2.5}).Draw(t, "factor")
	for i := range it.Offerings {
		it.Offerings[i].Price = max(0.0001, math.Round(it.Offerings[i].Price*factor*1e4)/1e4)
	}
}

func (w *loopWorld) poolIsScaled(t *rapid.T) {
	w.pool(loopStaticPool).Replicas = lo.ToPtr(rapid.IntRange(0, 3).Draw(t, "replicas"))
}
