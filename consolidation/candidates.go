package consolidation

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/nodepool"
)

func (m Method) consolidates() bool {
	return m == MethodEmpty || m == MethodSingleNode || m == MethodMultiNode
}

func (m Method) reason() nodepool.Reason {
	switch m {
	case MethodStatic:
		return nodepool.ReasonReplicas
	case MethodEmpty:
		return nodepool.ReasonEmpty
	case MethodDrift:
		return nodepool.ReasonDrifted
	case MethodSingleNode, MethodMultiNode:
	}
	return nodepool.ReasonUnderutilized
}

// row is one condition for removing a node. It returns what fails it.
type row func(r *run, n *node, m Method) []*refusal

// The rows in the order in which their failures are reported. Drift needs
// those up to and including the PDBs', the budget and the last.
var (
	consolidationRows = []row{
		validRow, controlPlaneRow, startedRow, deletingRow, nominatedRow, protectedRow, evictableRow,
		safeRow, dynamicRow, consolidateAfterRow, ageRow, policyRow, bufferRow, budgetRow, priceRow, prepaidRow, supportedRow,
	}
	driftRows = []row{validRow, controlPlaneRow, startedRow, deletingRow, nominatedRow, protectedRow, evictableRow, budgetRow, supportedRow}
)

// anyMethod asks whether some method of consolidation may remove a node.
const anyMethod Method = ""

// blockers yields every reason for which the method may not remove the node.
func (r *run) blockers(n *node, m Method) iter.Seq[*refusal] {
	return func(yield func(*refusal) bool) {
		if n.pool == nil {
			yield(unmanaged(n))
			return
		}
		rows := consolidationRows
		if m == MethodDrift {
			rows = driftRows
		}
		for _, check := range rows {
			for _, why := range check(r, n, m) {
				if !yield(why) {
					return
				}
			}
		}
	}
}

// blocker returns the first of the blockers, or nil.
func (r *run) blocker(n *node, m Method) *refusal {
	for why := range r.blockers(n, m) {
		return why
	}
	return nil
}

func unmanaged(n *node) *refusal {
	switch name := n.Labels[nodepool.LabelNodePool]; {
	case n.controlPlane:
		return refusef(CodeUnmanaged, "it runs the control plane, and belongs to no NodePool").fixedBy(fixes[CodeControlPlane])
	case name != "" && n.Unmanaged:
		return refusef(CodeUnmanaged, "it has the label of NodePool %s, but no NodeClaim", name).fixedBy("Drain and delete it by hand.")
	case name != "":
		return refusef(CodeUnmanaged, "its NodePool %s is not in the snapshot", name)
	}
	return refusef(CodeUnmanaged, "it belongs to no NodePool")
}

func fails(code Code, format string, args ...any) []*refusal {
	return []*refusal{refusef(code, format, args...)}
}

func validRow(_ *run, n *node, _ Method) []*refusal {
	if n.fault != "" {
		return fails(CodeInvalid, "%s", n.fault)
	}
	return nil
}

func controlPlaneRow(_ *run, n *node, _ Method) []*refusal {
	if n.controlPlane {
		return fails(CodeControlPlane, "it runs the control plane")
	}
	return nil
}

// startedRow lets one of Karpenter's nodes go that has failed since it started. A group's is for its cloud to repair.
func startedRow(_ *run, n *node, _ Method) []*refusal {
	switch {
	case n.initialized && (!n.NotReady || !n.inGroup()):
		return nil
	case n.unreachable():
		return fails(CodeNotReady, "it is unreachable: its kubelet has stopped reporting")
	case n.initialized:
		return fails(CodeNotReady, "it is not Ready, and too old to be starting")
	case n.inGroup():
		return fails(CodeNotInitialized, "it is not Ready yet")
	}
	return fails(CodeNotInitialized, "it lacks the label %s=true", nodepool.LabelInitialized)
}

func deletingRow(_ *run, n *node, _ Method) []*refusal {
	if n.deleting {
		return fails(CodeDeleting, "it is being drained or deleted already")
	}
	return nil
}

func nominatedRow(_ *run, n *node, _ Method) []*refusal {
	if n.nominated != "" {
		return fails(CodeNominated, "%s", n.nominated)
	}
	return nil
}

// overridesPods reports whether the node's owner has agreed that pods cannot hold up the method.
func overridesPods(n *node, m Method) bool {
	return m == MethodDrift && n.claim.TerminationGracePeriod != nil
}

// protectedBy returns the annotation by which the node itself asks to stay, if any.
func (n *node) protectedBy() string {
	for _, key := range [...]string{nodepool.AnnotationDoNotDisrupt, nodepool.AnnotationScaleDownDisabled} {
		if n.Annotations[key] == "true" {
			return key
		}
	}
	return ""
}

func protectedRow(_ *run, n *node, m Method) []*refusal {
	pods := n.protected
	if overridesPods(n, m) {
		pods = nil
	}
	if key := n.protectedBy(); key != "" {
		return append(fails(CodeDoNotDisrupt, "the node has %s", key), pods...)
	}
	return pods
}

func evictableRow(_ *run, n *node, m Method) []*refusal {
	if overridesPods(n, m) {
		return nil
	}
	return n.unevictable
}

func safeRow(_ *run, n *node, _ Method) []*refusal { return n.unsafe }

func dynamicRow(_ *run, n *node, _ Method) []*refusal {
	if n.pool.Static() {
		return fails(CodeStaticPool, "NodePool %s is static, with replicas: %d", n.pool.Name, *n.pool.Replicas)
	}
	return nil
}

func consolidateAfterRow(r *run, n *node, _ Method) []*refusal {
	wait := n.pool.Disruption.ConsolidateAfter
	if wait == nodepool.Never {
		return fails(CodeConsolidationDisabled, "NodePool %s has consolidateAfter: Never", n.pool.Name)
	}
	if left := n.waitLeft(r.cluster.Now); left > 0 {
		return fails(CodeConsolidateAfter, "a pod came or went recently: %s of consolidateAfter %s are left", left.Round(time.Second), wait)
	}
	return nil
}

func ageRow(r *run, n *node, _ Method) []*refusal {
	least := n.pool.brakes.MinNodeAge
	if age := r.cluster.Now.Sub(n.created()); least > 0 && !n.created().IsZero() && age < least {
		return fails(CodeMinNodeAge, "it is %s old, and must be %s", age.Round(time.Second), least)
	}
	return nil
}

func policyRow(r *run, n *node, m Method) []*refusal {
	if n.pool.policy == nil {
		return nil // its pool is invalid, which an earlier row says
	}
	why := r.policyRefusal(n, methodFor(n, m))
	if why == nil || m == anyMethod && len(n.movers) > 0 && r.policyRefusal(n, MethodMultiNode) == nil {
		return nil
	}
	return []*refusal{why}
}

// methodFor turns anyMethod into the method that would remove the node alone.
func methodFor(n *node, m Method) Method {
	switch {
	case m != anyMethod:
		return m
	case len(n.movers) == 0:
		return MethodEmpty
	}
	return MethodSingleNode
}

func budgetRow(_ *run, n *node, m Method) []*refusal {
	if reason := methodFor(n, m).reason(); n.pool.budgetLeft(reason) <= 0 {
		return []*refusal{n.pool.overBudget(reason)}
	}
	return nil
}

func priceRow(_ *run, n *node, _ Method) []*refusal {
	if n.offering == nil && len(n.movers) > 0 {
		return fails(CodeUnknownPrice, "the catalog has no price for %s", offeringLabels(n))
	}
	return nil
}

// prepaidRow keeps a node that costs nothing, or is reserved and empty, for as long as it can be of use.
func prepaidRow(r *run, n *node, _ Method) []*refusal {
	switch {
	case n.costless() && len(n.movers) > 0:
		return []*refusal{refusef(CodeNotCheaper, "it costs nothing to keep").fixedBy("Nothing: to remove it would save nothing.")}
	case n.reliefFor != nil:
		why := refusef(CodeNotCheaper, "it is paid for already, and could take pods of %s", n.reliefFor.Name)
		return []*refusal{why.fixedBy("Nothing: to remove it would save nothing.")}
	}
	return nil
}

// findRelief notes on each empty, prepaid node one that is dearer or has drifted, and has a pod which it could take.
func (r *run) findRelief() {
	for _, n := range r.nodes {
		if prepaid := n.costless() || n.offering != nil && n.offering.CapacityType == cloudprovider.Reserved; !prepaid || len(n.movers) > 0 {
			continue
		}
		n.reliefFor, _ = lo.Find(r.nodes, func(other *node) bool {
			return (other.price > n.price || other.drift != "") && slices.ContainsFunc(other.movers, func(p fit.PodID) bool { return r.state.Admits(p, n.id) })
		})
	}
}

func supportedRow(_ *run, n *node, _ Method) []*refusal {
	return slices.Concat(n.unsupported, n.sharing)
}

// rankCandidates settles the disruption costs, and lists the nodes that consolidation may remove.
func (r *run) rankCandidates() {
	for _, n := range r.nodes {
		// A pool's totals are as they were before running commands began, so that a policy judges the rest of their plan as it did then.
		if n.pool == nil || n.virtual || n.deleting && !n.commanded || n.launchedBy != nil || n.ownLaunch {
			continue
		}
		if r.Ranker != nil {
			r.guard("Ranker", func() {
				cost := r.Ranker.DisruptionCost(Candidate{r, n})
				if !(cost > 0) || math.IsInf(cost, 0) {
					r.failed("Ranker", fmt.Errorf("the disruption cost of node %s is %v; it must be finite and above 0", n.Name, cost))
					return
				}
				n.disruptionCost = cost
			})
		}
		n.pool.price += n.price
		n.pool.disruptionCost += n.disruptionCost
	}
	r.candidates = r.ranked(func(n *node) bool { return r.blocker(n, anyMethod) == nil })
	r.stats.Candidates = len(r.candidates)
}

// ranked returns the nodes that pass a test, which must be of some pool, best first.
func (r *run) ranked(accept func(*node) bool) []*node {
	nodes := slices.DeleteFunc(slices.Clone(r.nodes), func(n *node) bool { return !accept(n) })
	compare := byPricePerDisruption
	if r.Ranker != nil {
		compare = r.Ranker.Compare
	}
	r.guard("Ranker", func() {
		slices.SortFunc(nodes, func(a, b *node) int {
			return cmp.Or(compare(Candidate{r, a}, Candidate{r, b}), cmp.Compare(a.id, b.id))
		})
	})
	return nodes
}

// mayGoInTime reports whether the node would be a candidate if no command were running.
func (r *run) mayGoInTime(n *node) bool {
	for why := range r.blockers(n, anyMethod) {
		if why.Code != CodeNominated && why.Code != CodeBudget {
			return false
		}
	}
	return true
}

// free reports whether nothing in this plan has a claim on the node yet.
func (n *node) free() bool { return n.removal == nil && n.arrivals == 0 && n.nominated == "" }
