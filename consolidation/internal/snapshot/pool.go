package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// Pool is a NodePool with all that the planner works out about it.
type Pool struct {
	nodepool.NodePool
	*market.Blueprint
	Index   int
	Fault   string // why it is not valid
	faults  []error
	Braking nodepool.Brakes
	// Nodes has those that are on their way too.
	Nodes     []*Node
	LabelSets []*LabelSet          // what it may launch
	Largest   scheduling.Resources // by limit: the most that a node of any type counts against it
	NoSpot    bool                 // its requirements rule spot out, as opposed to its being sold out
	// The totals of its nodes, for policies.
	Price          market.Money
	DisruptionCost float64
}

// Learn returns what origin's nodes show of the new ones of the cluster's pools, in the order of the pools.
// It returns nil if it is told to abandon that.
func Learn(c, origin *Cluster, abandon func() bool) ([]*market.Blueprint, error) {
	listings, err := market.List(c.NodePools, c.Catalog, c.Overlays)
	if err != nil {
		return nil, err
	}
	if twice := lo.FindDuplicatesBy(c.NodePools, func(p nodepool.NodePool) string { return p.Name }); len(twice) > 0 {
		return nil, &scheduling.InputError{Kind: "NodePool", Name: twice[0].Name, Field: "metadata.name", Err: errors.New("is used twice")}
	}
	return market.Learn(market.Input{
		Now: c.Now, Pools: c.NodePools, Listings: listings, NodeClasses: c.NodeClasses, DaemonSets: c.DaemonSets,
		Nodes: origin.Nodes, NodeClaims: origin.NodeClaims, Pods: origin.Pods, Abandon: abandon,
	}), nil
}

// PoolsOf returns the pools, heaviest first.
func PoolsOf(nodePools []nodepool.NodePool, blueprints []*market.Blueprint) []*Pool {
	pools := lo.Map(blueprints, func(b *market.Blueprint, i int) *Pool { return &Pool{NodePool: nodePools[i], Blueprint: b} })
	slices.SortFunc(pools, func(a, b *Pool) int { return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.Name, b.Name)) })
	for i, p := range pools {
		p.Index = i
	}
	return pools
}

// read validates the pool, and settles what its annotations and the planner's options leave open.
func (p *Pool) read(o *Options) (warnings []string) {
	var ignored []nodepool.FieldError
	p.NodePool, ignored = p.Normalized()
	warnings = lo.Map(append(ignored, StraySettings(&p.NodePool)...), func(e nodepool.FieldError, _ int) string { return e.Error() })
	if err := p.Validate(o.CustomPolicies...); err != nil {
		lines := strings.Split(err.Error(), "\n")
		p.faults = inputErrors(p.Name, err)
		warnings, p.Fault = append(warnings, lines...), fmt.Sprintf("NodePool %s: %s", p.Name, strings.Join(lines, "; "))
	}
	p.Braking = p.Brakes(o.Brakes)
	if most := p.MaxSize(); most != nil { // the ledger counts it as it does a limit
		p.Limits = lo.Assign(p.Limits, scheduling.Resources{nodepool.Nodes: min(int64(*most), lo.ValueOr(p.Limits, nodepool.Nodes, math.MaxInt64))})
	}
	const spot = string(cloudprovider.Spot)
	p.NoSpot = !p.Template.Requirements.Allowed(nodepool.LabelCapacityType).Has(spot)
	if value, fixed := p.Template.Labels[nodepool.LabelCapacityType]; fixed {
		p.NoSpot = value != spot
	}
	return append(warnings, p.Warnings()...)
}

// inputErrors names the pool in each of the faults that NodePool.Validate has joined.
func inputErrors(pool string, joined error) []error {
	return lo.Map(FieldErrors(joined), func(e *nodepool.FieldError, _ int) error {
		return &scheduling.InputError{Kind: "NodePool", Name: pool, Field: e.Path, Err: errors.New(e.Message)}
	})
}

// FieldErrors takes apart what NodePool.Validate returns.
func FieldErrors(err error) []*nodepool.FieldError {
	var joined interface{ Unwrap() []error }
	if !errors.As(err, &joined) {
		return nil
	}
	return lo.FilterMap(joined.Unwrap(), func(err error, _ int) (*nodepool.FieldError, bool) { return lo.ErrorsAs[*nodepool.FieldError](err) })
}

func (p *Pool) Launches() bool          { return p.Fault == "" && !p.Deleting && !p.NotReady }
func (p *Pool) MinSize() int            { return lo.FromPtr(p.Group).MinSize }
func (p *Pool) MaxSize() *int           { return lo.FromPtr(p.Group).MaxSize }
func (p *Pool) Surcharge() market.Money { return market.ToMoney(p.Braking.NodeSurcharge) }

// Members returns the nodes that it has once running commands are done, starting ones included.
func (p *Pool) Members() []*Node {
	return lo.Reject(p.Nodes, func(n *Node, _ int) bool { return n.Going() })
}

// chooseSurplus marks the nodes that a static pool has too many of.
func (p *Pool) chooseSurplus(now time.Time) {
	if !p.Static() || p.Fault != "" || p.Deleting {
		return
	}
	members := p.Members()
	excess := max(len(members)-*p.Replicas, 0)
	members = slices.DeleteFunc(members, func(n *Node) bool { return !n.Sheddable() })
	paid := func(n *Node) int { return lo.Ternary(n.prepaid(now) != nil, 2, lo.Ternary(n.Cover != nil, 1, 0)) }
	slices.SortStableFunc(members, func(a, b *Node) int {
		return cmp.Or(cmp.Compare(a.Indispensability(), b.Indispensability()), paid(a)-paid(b), cmp.Compare(a.costToEnd(now), b.costToEnd(now)))
	})
	for _, n := range lo.Slice(members, 0, excess) {
		n.Surplus = true
	}
}
