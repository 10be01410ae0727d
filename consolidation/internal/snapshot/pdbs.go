package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/internal/words"
	"github.com/dovetail/dovetail/scheduling"
)

// PDB is a PodDisruptionBudget with a status. Its index is that of its fit.Watch.
type PDB struct {
	*scheduling.PodDisruptionBudget
	Current scheduling.PodDisruptionBudgetStatus
	fault   string
}

func (b *PDB) Key() string { return b.Namespace + "/" + b.Name }

func (s *Snapshot) readPDBs() {
	budgets := s.Cluster.PodDisruptionBudgets
	s.PDBs = lo.Times(len(budgets), func(i int) PDB { return PDB{PodDisruptionBudget: &budgets[i]} })
	slices.SortFunc(s.PDBs, func(a, b PDB) int { return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name)) })
	malformed := func(req scheduling.Requirement) bool { return req.Validate() != nil }
	for i := range s.PDBs {
		b := &s.PDBs[i]
		err := b.Validate()
		if err == nil {
			b.Current = lo.FromPtr(b.Status)
			continue
		}
		b.fault = s.warnf("PodDisruptionBudget %s: %v", b.Key(), err)
		if b.Selector != nil && slices.ContainsFunc(b.Selector.MatchExpressions, malformed) {
			b.PodDisruptionBudget = lo.ToPtr(*b.PodDisruptionBudget)
			b.Selector = &scheduling.Selector{} // it might have meant any pod
		}
	}
}

func (s *Snapshot) computePDBStatuses() {
	if !slices.ContainsFunc(s.PDBs, func(b PDB) bool { return b.Status == nil }) {
		return
	}
	pods, healthy := make([]int, len(s.PDBs)), make([]int, len(s.PDBs))
	for read, p := range s.Model.AsGiven() {
		if read%podsPerLook == 0 && s.Clock.Overdue() {
			return
		}
		if s.Model.Pod(p).Owner.Kind == KindBuffer {
			continue
		}
		for _, i := range s.Model.Watches(p) {
			pods[i]++
			if Ready(s.Model.Pod(p)) {
				healthy[i]++
			}
		}
	}
	// Pods whose node the snapshot lacks may be down, so they count as unhealthy.
	strays := lo.GroupBy(s.Model.Strays(), func(p *scheduling.Pod) string { return p.Namespace })
	for i := range s.PDBs {
		if b := &s.PDBs[i]; b.Status == nil && b.fault == "" {
			pods[i] += lo.CountBy(strays[b.Namespace], func(p *scheduling.Pod) bool { return b.Selector.Matches(p.Labels) })
			b.Current, _ = b.StatusFor(pods[i], healthy[i]) // it fails only where Validate has
		}
	}
}

func Ready(p *scheduling.Pod) bool {
	return p.NodeName != "" && !p.Unready && !p.Terminating && p.Phase != scheduling.Pending
}

// evicted reports whether a drain takes the pod through the Eviction API, or
// should respect its PDBs because it ends the pod all the same.
func evicted(p *scheduling.Pod) bool {
	return !p.Terminating && p.Phase != scheduling.Pending && p.Owner.Kind != scheduling.KindNode &&
		(!p.TiedToNode() || !p.Tolerates(drainTaint))
}

// evictionRefusal returns why the Eviction API would refuse the pod, or nil.
func (s *Snapshot) evictionRefusal(p fit.PodID) (why *refusal.Refusal) {
	covering, obj := s.Model.Watches(p), s.Model.Pod(p)
	if len(covering) == 0 || !evicted(obj) {
		return nil
	}
	const code = refusal.PodDisruptionBudget
	b := &s.PDBs[covering[0]]
	switch status := b.Current; {
	case len(covering) > 1:
		why = refusal.OfPod(code, obj, "is under two PodDisruptionBudgets, %s and %s, so it can never be evicted", b.Key(), s.PDBs[covering[1]].Key()).
			FixedBy("Narrow the budgets' selectors until only one picks the pod.")
	case obj.Unready && (b.AlwaysAllowUnready || status.CurrentHealthy >= status.DesiredHealthy && status.DesiredHealthy > 0):
		return nil
	case status.Stale:
		why = refusal.OfPod(code, obj, "is under PodDisruptionBudget %s, whose status is out of date", b.Key()).
			FixedBy("Wait for the disruption controller. If the status stays out of date, see that kube-controller-manager is running.")
	case status.DisruptionsAllowed <= 0:
		why = refusal.OfPod(code, obj, "is under PodDisruptionBudget %s, which allows no disruptions (%d healthy, %d needed)",
			b.Key(), status.CurrentHealthy, status.DesiredHealthy).FixedBy(howToOpen(status, obj))
	default:
		return nil
	}
	why.PDB = b.Key()
	return why
}

// DrainEnds is Node.DrainCanEnd, unless a PodDisruptionBudget holds the drain up for good.
func (s *Snapshot) DrainEnds(n *Node) bool {
	return n.DrainCanEnd() && (n.Claim.TerminationGracePeriod != nil || !slices.ContainsFunc(n.Movers, s.neverEvictable))
}

// neverEvictable reports whether the Eviction API would refuse the pod even once all the pods of its budget are healthy.
func (s *Snapshot) neverEvictable(p fit.PodID) bool {
	if s.evictionRefusal(p) == nil {
		return false
	}
	covering := s.Model.Watches(p)
	covered := lo.CountBy(s.Model.AsGiven(), func(other fit.PodID) bool { return slices.Contains(s.Model.Watches(other), covering[0]) })
	return len(covering) > 1 || covered <= s.PDBs[covering[0]].Current.DesiredHealthy
}

func howToOpen(status scheduling.PodDisruptionBudgetStatus, p *scheduling.Pod) string {
	switch {
	case p.Unready:
		return "Set the budget's unhealthyPodEvictionPolicy: AlwaysAllow, or get the pod ready."
	case status.CurrentHealthy < status.DesiredHealthy:
		return fmt.Sprintf("Get %s running and ready, or relax the budget.", words.Plural(status.DesiredHealthy-status.CurrentHealthy+1, "more replica"))
	}
	return "Add a replica, or relax the budget, as with maxUnavailable: 1."
}

// Paced counts the pods by the index of each PDB that covers more of them than it lets go at once.
func (s *Snapshot) Paced(pods []fit.PodID) map[int32]int {
	covered := map[int32]int{}
	for _, p := range pods {
		for _, i := range s.Model.Watches(p) {
			if obj := s.Model.Pod(p); evicted(obj) && Ready(obj) {
				covered[i]++
			}
		}
	}
	maps.DeleteFunc(covered, func(i int32, pods int) bool { return pods <= s.PDBs[i].Current.DisruptionsAllowed })
	return covered
}
