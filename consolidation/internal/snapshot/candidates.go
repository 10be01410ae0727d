package snapshot

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// Standing is what may keep a node that depends on the plan so far. The zero value keeps none.
type Standing struct {
	Claimed, OverBudget *refusal.Refusal
	// Forbids asks the policies of the node's pool.
	Forbids func(*Node, Method) *refusal.Refusal
}

// Blockers yields every reason for which the method may not remove the node, in the order in which they are reported.
func (s *Snapshot) Blockers(n *Node, m Method, standing Standing) iter.Seq[*refusal.Refusal] {
	return func(yield func(*refusal.Refusal) bool) {
		all := func(reasons ...*refusal.Refusal) bool {
			return lo.EveryBy(reasons, func(why *refusal.Refusal) bool { return why == nil || yield(why) })
		}
		if n.Pool == nil {
			yield(n.Unowned())
			return
		}
		now, drift := s.Cluster.Now, m == Drift
		// It stops where the caller does, so that a policy is asked only about a node that nothing else keeps.
		_ = all(n.Untouchable(), n.unstarted(), standing.Claimed) &&
			all(n.Protections(m)...) &&
			(n.overridesPods(m) || all(n.Unevictable...)) &&
			(drift || all(n.Unsafe...)) &&
			(drift || all(n.static(), n.unsettled(now), n.prepaid(now), n.young(now))) &&
			(drift || all(standing.PolicyRefusal(n, m), s.unsizedBuffer)) &&
			all(standing.OverBudget) &&
			(drift || all(n.unpriced())) &&
			all(n.Immovable...)
	}
}

// Unowned says why a node is of no pool.
func (n *Node) Unowned() *refusal.Refusal {
	switch name := n.Labels[nodepool.LabelNodePool]; {
	case n.ControlPlane:
		return refusal.New(refusal.Unmanaged, "it runs the control plane, and belongs to no NodePool").FixedBy("Nothing: the cluster needs it.")
	case name != "" && n.Unmanaged:
		return refusal.New(refusal.Unmanaged, "it has the label of NodePool %s, but no NodeClaim", name).FixedBy("Drain and delete it by hand.")
	case name != "":
		return refusal.New(refusal.Unmanaged, "its NodePool %s is not in the snapshot", name)
	}
	return refusal.New(refusal.Unmanaged, "it belongs to no NodePool")
}

// Untouchable says why no method at all may remove the node, or returns nil.
func (n *Node) Untouchable() *refusal.Refusal {
	switch {
	case n.Fault != "":
		return refusal.New(refusal.Invalid, "%s", n.Fault)
	case n.ControlPlane:
		return refusal.New(refusal.ControlPlane, "it runs the control plane")
	}
	return nil
}

// unstarted lets one of Karpenter's nodes go that has failed since it started. A group's is for its cloud to repair.
func (n *Node) unstarted() *refusal.Refusal {
	switch {
	case n.Initialized && (!n.NotReady || !n.InGroup()):
		return nil
	case n.unreachable():
		return refusal.New(refusal.NotReady, "it is unreachable: its kubelet has stopped reporting")
	case n.Initialized:
		return refusal.New(refusal.NotReady, "it is not Ready, and too old to be starting")
	case n.InGroup():
		return refusal.New(refusal.NotInitialized, "it is not Ready yet")
	}
	return refusal.New(refusal.NotInitialized, "it lacks the label %s=true", nodepool.LabelInitialized)
}

// overridesPods reports whether the node's owner has agreed that pods cannot hold up the method.
func (n *Node) overridesPods(m Method) bool {
	return m == Drift && n.Claim.TerminationGracePeriod != nil
}

// Protections lists who has asked for the node to stay.
func (n *Node) Protections(m Method) []*refusal.Refusal {
	pods := lo.Ternary(n.overridesPods(m), nil, n.Protected)
	if key := n.ProtectedBy(); key != "" {
		own := refusal.New(refusal.DoNotDisrupt, "the node has %s", key).FixedBy(fmt.Sprintf("Run: kubectl annotate node %s %s-", n.Name, key))
		return append([]*refusal.Refusal{own}, pods...)
	}
	return pods
}

func (n *Node) static() *refusal.Refusal {
	if n.Pool.Static() {
		return refusal.New(refusal.StaticPool, "NodePool %s is static, with replicas: %d", n.Pool.Name, *n.Pool.Replicas)
	}
	return nil
}

func (n *Node) unsettled(now time.Time) *refusal.Refusal {
	wait := n.Pool.Disruption.ConsolidateAfter
	if wait == nodepool.Never {
		return refusal.New(refusal.ConsolidationDisabled, "NodePool %s has consolidateAfter: Never", n.Pool.Name)
	}
	if left := n.WaitLeft(now); left > 0 {
		return refusal.New(refusal.ConsolidateAfter, "a pod came or went recently: %s of consolidateAfter %s are left", left.Round(time.Second), wait)
	}
	return nil
}

func (n *Node) young(now time.Time) *refusal.Refusal {
	if n.ageLacking(now) > 0 {
		return refusal.New(refusal.MinNodeAge, "it is %s old, and must be %s", now.Sub(n.Born()).Round(time.Second), n.Pool.Braking.MinNodeAge)
	}
	return nil
}

// drainTime is how long before the end of what is paid a node may go, so that it is gone by then.
const drainTime = 10 * time.Minute

func (n *Node) prepaid(now time.Time) *refusal.Refusal {
	if !n.PaidUntil.IsZero() && now.Add(drainTime).Before(n.PaidUntil) {
		return refusal.New(refusal.Prepaid, "it is paid for until %s", n.PaidUntil.UTC().Format(time.RFC3339))
	}
	return nil
}

// PolicyRefusal takes AnyMethod to ask whether the node may go alone or with others.
func (s Standing) PolicyRefusal(n *Node, m Method) *refusal.Refusal {
	if s.Forbids == nil {
		return nil
	}
	why := s.Forbids(n, m.For(n))
	if why != nil && m == AnyMethod && len(n.Movers) > 0 && s.Forbids(n, MultiNode) == nil {
		return nil
	}
	return why
}

// unpriced keeps a node of unknown price, and one that costs nothing, or is reserved and empty, for as long as it can be of use.
func (n *Node) unpriced() *refusal.Refusal {
	const noFix = "Nothing: to remove it would save nothing."
	switch {
	case !n.Priced && len(n.Movers) > 0:
		label := func(key string) string { return cmp.Or(nodelabel.Value(n.Labels, key), "?") }
		return refusal.New(refusal.UnknownPrice, "the catalog has no price for %s (%s) in %s",
			nodelabel.InstanceType(n.Node), label(nodepool.LabelCapacityType), label(scheduling.LabelZone))
	case n.costless() && len(n.Movers) > 0:
		return refusal.New(refusal.NotCheaper, "it costs nothing to keep").FixedBy(noFix)
	case n.couldRelieve != nil:
		return refusal.New(refusal.NotCheaper, "it is paid for already, and could take pods of %s", n.couldRelieve.Name).FixedBy(noFix)
	}
	return nil
}

// findRelief returns, for an empty and prepaid node, one that is dearer or has drifted, and has a pod which it could take.
func (s *Snapshot) findRelief(n *Node) (relieved *Node) {
	if _, reserved := market.ReservationOf(n.InstanceType, n.Offering); (reserved || n.costless()) && len(n.Movers) == 0 {
		relieved, _ = lo.Find(s.Nodes, func(other *Node) bool {
			return (other.Price > n.Price || other.Drift != "") &&
				slices.ContainsFunc(other.Movers, func(p fit.PodID) bool { return s.Initial.Admits(p, n.ID) })
		})
	}
	return relieved
}

// rankNodes settles the disruption costs, and lists the nodes that consolidation may remove.
func (s *Snapshot) rankNodes() {
	for _, n := range s.Nodes {
		n.couldRelieve = s.findRelief(n)
		// A pool's totals are as they were before running commands began, so that a policy judges the rest of their plan as it did then.
		if n.Pool == nil || n.Virtual || n.Terminating || n.IsReplacement {
			continue
		}
		if s.DisruptionCost != nil {
			n.DisruptionCost = s.DisruptionCost(s, n)
		}
		n.Pool.Price += n.Price
		n.Pool.DisruptionCost += n.DisruptionCost
	}
	s.Ranked = lo.Filter(s.Nodes, func(n *Node, _ int) bool { return !n.Terminating && First(s.Blockers(n, AnyMethod, Standing{})) == nil })
	slices.SortFunc(s.Ranked, func(a, b *Node) int {
		if s.Compare != nil {
			return cmp.Or(s.Compare(s, a, b), cmp.Compare(a.ID, b.ID))
		}
		return cmp.Or(ByPricePerDisruption(a, b), cmp.Compare(a.ID, b.ID))
	})
}

// ByPricePerDisruption is the default ranking.
func ByPricePerDisruption(a, b *Node) int {
	return cmp.Compare(b.Price.Float()/b.DisruptionCost, a.Price.Float()/a.DisruptionCost)
}

// First returns the first of the reasons, or nil.
func First(reasons iter.Seq[*refusal.Refusal]) *refusal.Refusal {
	for why := range reasons {
		return why
	}
	return nil
}
