package method

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/ledger"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/pack"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/scheduling"
)

// lasting are the blockers that no round of a simulation lifts.
var lasting = []refusal.Code{
	refusal.Unmanaged, refusal.ControlPlane, refusal.NotReady, refusal.NotInitialized, refusal.DoNotDisrupt, refusal.Buffer,
	refusal.StaticPool, refusal.ConsolidationDisabled, refusal.UnknownPrice, refusal.Unsupported,
}

// LowerBound returns a cost that the methods cannot get below, however many plans they make.
func LowerBound(s *snapshot.Snapshot) market.Money {
	// While pods are healing, a PodDisruptionBudget may yet open.
	healing := slices.ContainsFunc(s.Cluster.Pods, func(p scheduling.Pod) bool {
		return p.Unready || p.Terminating || p.Phase == scheduling.Pending || p.NodeName == ""
	})
	stays := func(n *snapshot.Node, m snapshot.Method) bool {
		return slices.ContainsFunc(slices.Collect(s.Blockers(n, m, snapshot.Standing{})), func(why *refusal.Refusal) bool {
			return slices.Contains(lasting, why.Code) || why.Code == refusal.PodDisruptionBudget && !healing
		})
	}
	anyGroup := slices.ContainsFunc(s.Pools, (*snapshot.Pool).IsGroup)
	nodes := lo.Map(s.Nodes, func(n *snapshot.Node, _ int) pack.Node {
		pn := pack.Node{Receives: !n.Going(), Pods: n.Movers, Removable: !stays(n, snapshot.AnyMethod) || n.Drift != "" && !stays(n, snapshot.Drift)}
		if anyGroup { // a pod that moves there may become expendable
			pn.Pods = lo.Reject(n.Movers, func(p fit.PodID, _ int) bool { return snapshot.Expendable(s.Model.Pod(p)) })
		}
		if n.DrainCanEnd() || n.Pool != nil && n.Pool.Static() && len(n.Pool.Members()) > *n.Pool.Replicas {
			pn.Removable = false // but it costs nothing, as it goes whatever keeps it, and its pods may get free room or none
		} else if !n.Virtual {
			pn.Price = n.Price.Float()
		}
		return pn
	})
	l := ledger.New(s, nil)
	options := optionsOf(l, firstMenu, func(*snapshot.Pool) bool { return true })
	problem := pack.Problem{State: l.State, Nodes: nodes, Options: options}
	if s.Bill.Committed() {
		return boundOnBill(s, problem)
	}
	return market.ToMoney(pack.LowerBound(problem, s.Clock.Expired))
}

const (
	// tunedCommitments is how many of the largest commitments get a shadow price of their own tuned. Each try is one more bound to work out.
	tunedCommitments = 4
	// tuningRounds halves, each time, the logarithm of the factor that is tried on a shadow price.
	tuningRounds = 6
)

// boundOnBill lifts the limit on each commitment, and charges for its use instead. Any shadow prices give a true bound, so it looks for good ones.
func boundOnBill(s *snapshot.Snapshot, listed pack.Problem) market.Money {
	b := s.Bill
	boundAt := func(prices market.ShadowPrices, bound func(pack.Problem) float64) market.Money {
		p := pack.Problem{State: listed.State, Nodes: slices.Clone(listed.Nodes), Options: slices.Clone(listed.Options)}
		for i, n := range s.Nodes {
			if p.Nodes[i].Price > 0 {
				p.Nodes[i].Price = (n.Price - b.Relaxed(n.Usage(), prices)).Float()
			}
		}
		for i, option := range p.Options {
			o := s.Offers[option.ID]
			p.Options[i].Price = (o.Cost - b.Relaxed(o.Usage(), prices)).Float()
		}
		return market.ToMoney(bound(p)) - b.Worth(prices) + b.Covered(s.Foreign) - b.Relaxed(s.Foreign, prices)
	}
	// It starts from the lowest price at which some island would use each commitment, or else from the list price.
	prices := lo.Map(b.Commitments, func(c *market.Commitment, _ int) float64 { return 1 / c.Rate })
	for _, par := range parPrices(s, pack.Appraise(listed)) {
		for i, price := range par {
			prices[i] = lo.Ternary(price > 0, min(price, prices[i]), prices[i])
		}
	}
	all := lo.Range(len(prices))
	largest := slices.SortedStableFunc(slices.Values(all), func(x, y int) int { return cmp.Compare(b.Commitments[y].Fee, b.Commitments[x].Fee) })
	groups := lo.UniqBy(append([][]int{all}, lo.Chunk(lo.Slice(largest, 0, tunedCommitments), 1)...), func(g []int) [2]int { return [2]int{len(g), g[0]} })
	best := boundAt(prices, pack.QuickBound)
	for round := range tuningRounds {
		for _, group := range groups {
			for _, direction := range []float64{1, -1} {
				other := slices.Clone(prices)
				for _, i := range group {
					other[i] *= math.Exp2(direction / float64(int(1)<<round))
				}
				if bound := boundAt(other, pack.QuickBound); bound > best {
					best, prices = bound, other
					break
				}
			}
			if s.Clock.Expired() {
				break
			}
		}
	}
	return b.Fees() + max(boundAt(prices, func(p pack.Problem) float64 { return pack.LowerBound(p, s.Clock.Expired) }), 0)
}
