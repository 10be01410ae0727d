package consolidation

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// pool is a NodePool with all that the planner works out about it.
type pool struct {
	nodepool.NodePool
	index  int
	fault  string // why it is not valid
	policy Policy
	brakes nodepool.Brakes
	nodes  []*node

	*market.Blueprint
	lines  []*line // what it may launch
	noSpot bool    // its requirements rule spot out

	// The totals of its nodes, for policies.
	price          money
	disruptionCost float64
	account
}

func (p *pool) launches() bool { return p.fault == "" && !p.Deleting && !p.NotReady }

func (r *run) brakesOf(p *pool) *nodepool.Brakes {
	if p == nil {
		return &r.Brakes
	}
	return &p.brakes
}

func (r *run) readPools() error {
	pools, err := poolsOf(r.cluster, r.origin)
	if err != nil {
		return err
	}
	r.pools, r.poolByName = pools, make(map[string]*pool, len(pools))
	custom := slices.Sorted(maps.Keys(r.Policies))
	var faults []error
	for _, p := range pools {
		r.poolByName[p.Name] = p
		var ignored []nodepool.FieldError
		p.NodePool, ignored = p.Normalized()
		for i := range ignored {
			r.warnf("NodePool %s: %v", p.Name, &ignored[i])
		}
		if err := p.Validate(custom...); err != nil {
			lines := strings.Split(err.Error(), "\n")
			for _, line := range lines {
				r.warnf("NodePool %s: %s", p.Name, line)
			}
			p.fault = fmt.Sprintf("NodePool %s: %s", p.Name, strings.Join(lines, "; "))
			faults = append(faults, errors.New(p.fault))
		}
		for _, warning := range p.Warnings() {
			r.warnf("NodePool %s: %s", p.Name, warning)
		}
		p.policy, p.brakes = r.policy(p.Policy()), p.Brakes(r.Brakes)
		p.limitToMaxSize()
	}
	if len(pools) > 0 && len(faults) == len(pools) {
		return fmt.Errorf("no NodePool is valid: %w", errors.Join(faults...))
	}
	return nil
}

// poolsOf returns the cluster's pools, heaviest first, with what origin's nodes show of their new ones.
func poolsOf(c, origin *Cluster) ([]*pool, error) {
	listings, err := market.List(c.NodePools, c.Catalog, c.Overlays)
	if err != nil {
		return nil, err
	}
	if twice := lo.FindDuplicatesBy(c.NodePools, func(p nodepool.NodePool) string { return p.Name }); len(twice) > 0 {
		return nil, fmt.Errorf("there are two NodePools named %q", twice[0].Name)
	}
	blueprints := market.Learn(market.Input{
		Now: c.Now, Pools: c.NodePools, Listings: listings, NodeClasses: c.NodeClasses, DaemonSets: c.DaemonSets,
		Nodes: origin.Nodes, NodeClaims: origin.NodeClaims, Pods: origin.Pods,
	})
	pools := lo.Map(blueprints, func(b *market.Blueprint, i int) *pool { return &pool{NodePool: c.NodePools[i], Blueprint: b} })
	slices.SortFunc(pools, func(a, b *pool) int { return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.Name, b.Name)) })
	for i, p := range pools {
		p.index = i
	}
	return pools, nil
}

// find returns what the catalog has of a launch. Either result may be nil.
func (p *pool) find(l Launch) (*cloudprovider.InstanceType, *cloudprovider.Offering) {
	t := p.Type(l.InstanceType)
	return t, market.Offering(t, cloudprovider.Offering{Zone: l.Zone, CapacityType: l.CapacityType, ReservationID: l.ReservationID})
}

// cheapestNode returns the node that a replacement becomes as its cheapest launch, if the catalog has that.
func (p *pool) cheapestNode(name string, rep *Replacement) (n scheduling.Node, ok bool) {
	t, o := p.find(rep.Cheapest)
	if o == nil {
		return n, false
	}
	custom, _ := p.Custom(rep.Labels)
	return p.NewNode(name, t, o, custom), true
}
