package synth

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const labelApp = "app.kubernetes.io/name"

// workload is a set of like pods.
//
// If it spreads by zone, replica i is in zone (firstZone+i) mod 3. Replicas come
// and go at the end of the list only, so the skew is never more than 1.
type workload struct {
	template  scheduling.Pod
	selector  *scheduling.Selector
	pool      *pool
	need      amounts
	wanted    int
	replicas  []*node
	firstZone int

	spreadsByZone, onePerNode, hasBudget, hasVolume bool
	hostPort                                        int32
}

func newWorkload(name, namespace, kind string, requests amounts, pool *pool) *workload {
	labels := map[string]string{labelApp: name}
	return &workload{
		template: scheduling.Pod{
			Namespace:    namespace,
			Labels:       labels,
			Owner:        scheduling.Owner{Kind: kind, Name: name},
			Requests:     requests.resources(),
			NodeSelector: pool.selector,
			Tolerations:  pool.tolerations,
		},
		selector: &scheduling.Selector{MatchLabels: labels},
		pool:     pool,
		need:     requests.withSlot(),
	}
}

// drawWorkload makes the id'th workload of a cluster.
func (p *profile) drawWorkload(id int, pool *pool, random *rand.Rand) *workload {
	requests := pick(random, pool.requests, func(r request) int { return r.weight }).amounts()
	if p.uniqueRequests {
		requests.cpu += random.Int64N(50)
		requests.memory += int64(id) // below the table's step of 128 MiB at any size that fits in memory
	}
	w := newWorkload(fmt.Sprintf("app-%d", id), fmt.Sprintf("ns-%d", random.IntN(p.namespaces)), p.kind, requests, pool)
	// A Pareto tail: half of the workloads want up to 5 replicas, and one in a hundred more than 190.
	w.wanted = int(min(3*math.Pow(1-random.Float64(), -0.9), float64(p.maxReplicas)))
	w.firstZone = random.IntN(zoneCount)

	has := func(share float64) bool { return random.Float64() < share }
	if has(p.traits.zoneSpread) {
		w.spreadsByZone = true
		w.spreadOver(scheduling.LabelZone)
	}
	if has(p.traits.hostSpread) {
		w.onePerNode = true
		w.spreadOver(scheduling.LabelHostname)
	}
	if has(p.traits.antiAffinity) {
		w.repelReplicas()
	}
	if has(p.traits.volume) {
		w.hasVolume, w.template.Owner.Kind = true, scheduling.KindStatefulSet
	}
	if has(p.traits.hostPort) {
		w.hostPort = 8000 + random.Int32N(100)
		w.template.HostPorts = []scheduling.HostPort{{Port: w.hostPort}}
	}
	if has(p.traits.doNotDisrupt) {
		w.wanted = min(w.wanted, 3) // or one draw would pin most of a cluster
		w.template.Annotations = map[string]string{nodepool.AnnotationDoNotDisrupt: "true"}
	}
	w.hasBudget = has(p.traits.budget)
	return w
}

func (w *workload) spreadOver(key string) {
	w.template.Spread = append(w.template.Spread, scheduling.SpreadConstraint{TopologyKey: key, MaxSkew: 1, Selector: w.selector})
}

func (w *workload) repelReplicas() {
	w.onePerNode = true
	w.template.AntiAffinity = []scheduling.PodAffinityTerm{{TopologyKey: scheduling.LabelHostname, Selector: w.selector}}
}

func (w *workload) nextZone(random *rand.Rand) int {
	if w.spreadsByZone {
		return (w.firstZone + len(w.replicas)) % zoneCount
	}
	return random.IntN(zoneCount)
}

// clashesOn reports whether a pod on the node keeps the workload's next replica off it.
func (w *workload) clashesOn(n *node) bool {
	if !w.onePerNode && w.hostPort == 0 {
		return false
	}
	return slices.ContainsFunc(n.pods, func(other *workload) bool { return other == w || w.hostPort != 0 && other.hostPort == w.hostPort })
}

// pick draws an item with a chance in proportion to its weight.
func pick[T any](random *rand.Rand, items []T, weight func(T) int) T {
	i := 0
	for left := random.IntN(lo.SumBy(items, weight)); left >= weight(items[i]); i++ {
		left -= weight(items[i])
	}
	return items[i]
}

// daemonSets returns the first count of seven usual node agents.
func daemonSets(count int) []scheduling.DaemonSet {
	agents := []struct {
		name     string
		cpu, mib int64
	}{
		{"network", 50, 64}, {"proxy", 100, 64}, {"storage", 30, 120}, {"logs", 100, 128},
		{"metrics", 50, 64}, {"security", 100, 256}, {"dns-cache", 25, 32},
	}
	sets := make([]scheduling.DaemonSet, count)
	for i, agent := range agents[:count] {
		sets[i] = scheduling.DaemonSet{Namespace: systemNamespace, Name: agent.name, Template: scheduling.Pod{
			Namespace:   systemNamespace,
			Labels:      map[string]string{labelApp: agent.name},
			Owner:       scheduling.Owner{Kind: scheduling.KindDaemonSet, Name: agent.name},
			Requests:    request{cpu: agent.cpu, mib: agent.mib}.amounts().resources(),
			Tolerations: []scheduling.Toleration{{Exists: true}},
		}}
	}
	return sets
}
