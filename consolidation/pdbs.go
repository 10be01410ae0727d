package consolidation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/scheduling"
)

// pdb is a PodDisruptionBudget with a status. Its index is that of its fit.Watch.
type pdb struct {
	*scheduling.PodDisruptionBudget
	status scheduling.PodDisruptionBudgetStatus
	fault  string
}

func (b *pdb) key() string { return b.Namespace + "/" + b.Name }

func (r *run) readPDBs() {
	r.pdbs = make([]pdb, len(r.cluster.PodDisruptionBudgets))
	for i := range r.pdbs {
		r.pdbs[i].PodDisruptionBudget = &r.cluster.PodDisruptionBudgets[i]
	}
	slices.SortFunc(r.pdbs, func(a, b pdb) int { return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name)) })
	for i := range r.pdbs {
		b := &r.pdbs[i]
		if err := b.Validate(); err != nil {
			b.fault = fmt.Sprintf("PodDisruptionBudget %s: %v", b.key(), err)
			r.warnf("%s", b.fault)
			if b.Selector != nil && slices.ContainsFunc(b.Selector.MatchExpressions, malformed) {
				everything := *b.PodDisruptionBudget // it might have meant any pod
				everything.Selector = &scheduling.Selector{}
				b.PodDisruptionBudget = &everything
			}
		} else if b.Status != nil {
			b.status = *b.Status
		}
	}
}

func malformed(req scheduling.Requirement) bool { return req.Validate() != nil }

func (r *run) computePDBStatuses() {
	if !slices.ContainsFunc(r.pdbs, func(b pdb) bool { return b.Status == nil }) {
		return
	}
	pods, healthy := make([]int, len(r.pdbs)), make([]int, len(r.pdbs))
	for p := range fit.PodID(r.model.NumPods()) {
		if r.model.Pod(p).Owner.Kind == kindBuffer {
			continue
		}
		for _, i := range r.model.Watches(p) {
			if pods[i]++; ready(r.model.Pod(p)) {
				healthy[i]++
			}
		}
	}
	strays := r.strayPods()
	for i := range r.pdbs {
		if b := &r.pdbs[i]; b.Status == nil && b.fault == "" {
			pods[i] += lo.CountBy(strays[b.Namespace], func(p *scheduling.Pod) bool { return b.Selector.Matches(p.Labels) })
			b.status, _ = b.StatusFor(pods[i], healthy[i]) // it fails only where Validate has
		}
	}
}

// strayPods returns, by namespace, the pods whose node the snapshot lacks. They may be down, so they count as unhealthy.
func (r *run) strayPods() map[string][]*scheduling.Pod {
	strays := map[string][]*scheduling.Pod{}
	if r.model.NumPods() < len(r.pods) {
		for i := range r.cluster.Pods {
			if p := &r.cluster.Pods[i]; !p.Finished() && p.NodeName != "" && r.nodeByName[p.NodeName] == nil {
				strays[p.Namespace] = append(strays[p.Namespace], p)
			}
		}
	}
	return strays
}

func ready(p *scheduling.Pod) bool {
	return p.NodeName != "" && !p.Unready && !p.Terminating && p.Phase != scheduling.Pending
}

// evicted reports whether a drain takes the pod through the Eviction API, or
// should respect its PDBs because it ends the pod all the same.
func evicted(p *scheduling.Pod) bool {
	return !p.Terminating && p.Phase != scheduling.Pending && p.Owner.Kind != scheduling.KindNode &&
		(!p.TiedToNode() || !p.Tolerates(drainTaint))
}

// evictionRefusal returns why the Eviction API would refuse the pod, or nil.
func (r *run) evictionRefusal(p fit.PodID) *refusal {
	covering, obj := r.model.Watches(p), r.model.Pod(p)
	if len(covering) == 0 || !evicted(obj) {
		return nil
	}
	b := &r.pdbs[covering[0]]
	var why *refusal
	switch status := b.status; {
	case len(covering) > 1:
		why = refusef(CodePodDisruptionBudget, "pod %s is under two PodDisruptionBudgets, %s and %s, so it can never be evicted",
			obj.Key(), b.key(), r.pdbs[covering[1]].key())
	case obj.Unready && (b.AlwaysAllowUnready || status.CurrentHealthy >= status.DesiredHealthy && status.DesiredHealthy > 0):
		return nil
	case status.Stale:
		why = refusef(CodePodDisruptionBudget, "pod %s is under PodDisruptionBudget %s, whose status is out of date", obj.Key(), b.key())
	case status.DisruptionsAllowed <= 0:
		why = refusef(CodePodDisruptionBudget, "pod %s is under PodDisruptionBudget %s, which allows no disruptions (%d healthy, %d needed)",
			obj.Key(), b.key(), status.CurrentHealthy, status.DesiredHealthy)
	default:
		return nil
	}
	why.Pod, why.PodDisruptionBudget = obj.Key(), b.key()
	return why
}
