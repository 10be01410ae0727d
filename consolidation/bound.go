package consolidation

import (
	"context"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/pack"
	"github.com/dovetail/dovetail/scheduling"
)

// lowerBound returns a cost that no simulation of the cluster gets below, or 0 if time runs out.
func (p *Planner) lowerBound(ctx context.Context, cluster *Cluster) (money, error) {
	r := newRun(ctx, &p.options, withReservationsFreed(*cluster))
	if err := r.compile(); err != nil || r.state == nil {
		return 0, err
	}
	problem := pack.Problem{
		State: r.state, Nodes: make([]pack.Node, len(r.nodes)),
		Options: r.packingOptions(firstMenu, func(*pool) bool { return true }),
	}
	healing := slices.ContainsFunc(cluster.Pods, func(p scheduling.Pod) bool { return p.Unready || p.Terminating || p.Phase == scheduling.Pending })
	anyGroup := slices.ContainsFunc(r.pools, func(p *pool) bool { return p.IsGroup() })
	for i, n := range r.nodes {
		pn := &problem.Nodes[i]
		pn.Receives, pn.Pods, pn.Removable = !n.deleting, n.movers, !r.staysForGood(n, healing)
		if anyGroup { // a pod that moves there may become expendable
			pn.Pods = lo.Reject(n.movers, func(p fit.PodID, _ int) bool { return expendable(r.model.Pod(p)) })
		}
		if !n.virtual {
			pn.Price = n.price.float()
		}
		if n.pool != nil && n.pool.Static() && len(n.pool.members()) > *n.pool.Replicas {
			pn.Removable, pn.Price = false, 0 // it may go without a home for its pods
		}
	}
	return toMoney(pack.LowerBound(problem)), nil
}

// withReservationsFreed allows for a node that goes, and so leaves its place in a reservation to another pool.
func withReservationsFreed(c Cluster) *Cluster {
	held := map[reservation]int{}
	c.eachOffering(func(_ *scheduling.Node, t *cloudprovider.InstanceType, o *cloudprovider.Offering) {
		if o != nil && o.CapacityType == cloudprovider.Reserved {
			held[reservationOf(t, o)]++
		}
	})
	c.Catalog = restocked(c.Catalog, held)
	return &c
}

// staysForGood reports whether the node is kept by something that no round of a simulation changes.
// While pods are healing, a PodDisruptionBudget may yet open.
func (r *run) staysForGood(n *node, healing bool) bool {
	lasts := func(m Method) bool {
		for why := range r.blockers(n, m) {
			switch why.Code { //nolint:exhaustive // the others can pass
			case CodeUnmanaged, CodeControlPlane, CodeNotReady, CodeNotInitialized, CodeDoNotDisrupt, CodeBuffer,
				CodeStaticPool, CodeConsolidationDisabled, CodeUnknownPrice, CodeUnsupported:
				return true
			case CodePodDisruptionBudget:
				if !healing {
					return true
				}
			}
		}
		return false
	}
	return lasts(anyMethod) && (n.drift == "" || lasts(MethodDrift))
}
