package consolidation

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/scheduling"
)

// podsPerCheck is how many pods are counted between looks at the clock.
const podsPerCheck = 8192

type workload struct {
	namespace string
	owner     scheduling.Owner
}

func workloadOf(p *scheduling.Pod) workload {
	if p.Owner.Kind == "" {
		return workload{p.Namespace, scheduling.Owner{Kind: "Pod", Name: p.Name}}
	}
	return workload{p.Namespace, p.Owner}
}

func (w workload) String() string { return w.namespace + "/" + w.owner.Kind + "/" + w.owner.Name }

// outages counts each workload's ready replicas.
type outages struct {
	replicas map[workload]int // on nodes that are not deleting
	draining map[workload]int // on those that are, which a PDB counts until they are evicted
	leaving  map[workload]int // of the replicas, the ones that accepted commands evict; kept only to forbid outages
}

// countReplicas needs no model, so it runs beside the compiler.
func (r *run) countReplicas() {
	r.replicas, r.draining = map[workload]int{}, map[workload]int{}
	for pods := range slices.Chunk(r.cluster.Pods, podsPerCheck) {
		if r.overdue() {
			return
		}
		for i := range pods {
			p := &pods[i]
			if n := r.nodeByName[p.NodeName]; n != nil && p.NeedsHome() && ready(p) {
				lo.Ternary(n.deleting, r.draining, r.replicas)[workloadOf(p)]++
			}
		}
	}
}

func (r *run) countReady(counts map[workload]int, n *node, delta int) {
	for _, p := range n.movers {
		if obj := r.model.Pod(p); ready(obj) {
			counts[workloadOf(obj)] += delta
		}
	}
}

func (r *run) countTaken(nodes []*node, delta int) {
	if !r.ForbidOutages {
		return
	}
	if r.leaving == nil {
		r.leaving = map[workload]int{}
	}
	for _, n := range nodes {
		r.countReady(r.leaving, n, delta)
	}
}

// outagesOf lists the workloads that would have no ready replica left while the nodes drain, if those leaving are gone too.
func (r *run) outagesOf(nodes []*node, leaving map[workload]int) (down []string) {
	here, allowed := map[workload]int{}, map[workload]int{}
	for _, n := range nodes {
		r.countReady(here, n, 1)
		for _, p := range n.movers {
			if covering := r.model.Watches(p); len(covering) > 0 {
				allowed[workloadOf(r.model.Pod(p))] = r.pdbs[covering[0]].status.DisruptionsAllowed
			}
		}
	}
	for w, count := range here {
		total := r.replicas[w]
		if most, paced := allowed[w]; count+leaving[w] >= total && (!paced || most >= total+r.draining[w] || most == 0) {
			down = append(down, w.String())
		}
	}
	slices.Sort(down)
	return down
}

// pacing lists the PDBs that cover more of the nodes' pods than may be evicted at once.
func (r *run) pacing(nodes []*node) (paced []Pacing) {
	covered := map[int32]int{}
	for _, n := range nodes {
		first, end := r.model.Residents(n.id)
		for p := first; p < end; p++ {
			r.countCovered(covered, p)
		}
	}
	for _, i := range slices.SortedFunc(maps.Keys(covered), cmp.Compare) {
		if b := &r.pdbs[i]; covered[i] > b.status.DisruptionsAllowed {
			paced = append(paced, Pacing{b.key(), covered[i], max(b.status.DisruptionsAllowed, 0)})
		}
	}
	return paced
}

func (r *run) countCovered(covered map[int32]int, p fit.PodID) {
	for _, i := range r.model.Watches(p) {
		if obj := r.model.Pod(p); evicted(obj) && ready(obj) {
			covered[i]++
		}
	}
}
