package synth

import (
	"math/rand/v2"
	"slices"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	waves = 3
	// nodeSample is how many nodes a new pod looks at. A constant keeps generation linear.
	nodeSample = 4
	// nodesPerEmptyNode caps the nodes that are left empty at 1%.
	nodesPerEmptyNode = 100
)

// history plays out how a cluster fragments with consolidation off: in each
// wave workloads scale out and nodes are bought for them, then many scale in.
type history struct {
	profile    profile
	catalog    cloudprovider.Catalog
	random     *rand.Rand
	daemonSets []scheduling.DaemonSet
	daemonNeed amounts
	pools      []*pool
	// poolTurns lists each pool as often as its weight. Workloads take turns, so that no pool goes without.
	poolTurns  []*pool
	workloads  []*workload
	everywhere *workload
	nodes      []*node
}

type node struct {
	index int
	pool  *pool
	zone  int
	offer *offer // nil while it is pending
	// awaited is how many more pods a pending node is bought for.
	awaited int
	used    amounts
	pods    []*workload // one entry for each pod, DaemonSets aside
}

func newHistory(p profile, catalog cloudprovider.Catalog, seed uint64) *history {
	h := &history{profile: p, catalog: catalog, random: rand.New(rand.NewPCG(seed, 0)), daemonSets: daemonSets(p.daemonSets)}
	for i := range h.daemonSets {
		h.daemonNeed = h.daemonNeed.plus(amountsOf(h.daemonSets[i].Template.Requests).withSlot())
	}
	for _, poolProfile := range p.pools {
		h.pools = append(h.pools, newPool(poolProfile, len(p.pools) == 1, catalog.InstanceTypes))
	}
	for _, pool := range h.pools {
		for range pool.weight {
			h.poolTurns = append(h.poolTurns, pool)
		}
	}
	h.random.Shuffle(len(h.poolTurns), func(i, j int) { h.poolTurns[i], h.poolTurns[j] = h.poolTurns[j], h.poolTurns[i] })
	if p.everywhere {
		h.everywhere = newWorkload("everywhere", "ns-0", p.kind, request{cpu: 250, mib: 512}.amounts(), h.pools[0])
		h.everywhere.repelReplicas()
		h.workloads = append(h.workloads, h.everywhere)
	}
	return h
}

func (h *history) run(nodes int) {
	for wave := 1; wave < waves; wave++ {
		h.grow(nodes * wave / waves)
		h.shrink(0)
	}
	h.grow(nodes)
	h.shrink(nodes / nodesPerEmptyNode)
}

// grow scales workloads out until a pod needs a node beyond the limit.
func (h *history) grow(limit int) {
	active := make([]*workload, h.profile.rollouts)
	for {
		slot := h.random.IntN(len(active))
		if w := active[slot]; w == nil || len(w.replicas) == w.wanted {
			id := len(h.workloads)
			active[slot] = h.profile.drawWorkload(id, h.poolTurns[id%len(h.poolTurns)], h.random)
			h.workloads = append(h.workloads, active[slot])
		}
		if !h.scaleOut(active[slot], limit) {
			break
		}
	}
	for _, pool := range h.pools {
		for zone := range pool.zones {
			pool.launch(&pool.zones[zone], h.random)
		}
	}
}

// scaleOut adds a replica to a running node, else to a pending one, else to a new one if the limit allows.
func (h *history) scaleOut(w *workload, limit int) bool {
	zone := w.nextZone(h.random)
	z := &w.pool.zones[zone]
	if n := h.leastAllocated(z, w); n != nil {
		n.add(w)
		return true
	}
	if n := z.pending; n == nil || w.clashesOn(n) || !z.sells(n.used.plus(w.need)) {
		if len(h.nodes) == limit {
			return false
		}
		w.pool.launch(z, h.random)
		z.pending = h.newNode(w.pool, zone)
	}
	z.pending.add(w)
	if w.need.cpu >= w.pool.batchFromCPU {
		z.pending.awaited--
	}
	if z.pending.awaited == 0 {
		w.pool.launch(z, h.random)
	}
	return true
}

func (h *history) newNode(pool *pool, zone int) *node {
	n := &node{index: len(h.nodes), pool: pool, zone: zone, awaited: 1 + h.random.IntN(2*pool.batch-1), used: h.daemonNeed}
	h.nodes = append(h.nodes, n)
	if h.everywhere != nil {
		n.add(h.everywhere)
	}
	return n
}

// leastAllocated returns the emptiest of a few running nodes that can take a replica, or nil.
func (h *history) leastAllocated(z *poolZone, w *workload) *node {
	var best *node
	for range min(nodeSample, len(z.nodes)) {
		n := z.nodes[h.random.IntN(len(z.nodes))]
		if n.offer.allocatable.holds(n.used.plus(w.need)) && !w.clashesOn(n) && (best == nil || n.load() < best.load()) {
			best = n
		}
	}
	return best
}

// shrink scales workloads in by a random share each. It empties at most mayEmpty nodes.
func (h *history) shrink(mayEmpty int) {
	for _, w := range h.workloads {
		if w == h.everywhere || h.random.Float64() >= h.profile.leaving {
			continue
		}
		for keep := h.random.IntN(len(w.replicas) + 1); len(w.replicas) > keep; {
			if last := w.replicas[len(w.replicas)-1]; len(last.pods) == 1 {
				if mayEmpty == 0 {
					break
				}
				mayEmpty--
			}
			w.scaleIn()
		}
	}
}

func (n *node) add(w *workload) {
	n.used, n.pods, w.replicas = n.used.plus(w.need), append(n.pods, w), append(w.replicas, n)
}

func (w *workload) scaleIn() {
	n := w.replicas[len(w.replicas)-1]
	i := slices.Index(n.pods, w)
	n.used, n.pods, w.replicas = n.used.minus(w.need), slices.Delete(n.pods, i, i+1), w.replicas[:len(w.replicas)-1]
}

// load is the sum of the requested shares of CPU and memory, in thousandths.
func (n *node) load() int64 {
	return 1000*n.used.cpu/n.offer.allocatable.cpu + 1000*n.used.memory/n.offer.allocatable.memory
}
