package consolidation

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/fit"
	"github.com/dovetail/dovetail/nodepool"
)

// pool is a NodePool with all that the planner works out about it.
type pool struct {
	nodepool.NodePool
	index  int
	fault  string // why it is not valid
	policy Policy
	brakes nodepool.Brakes
	nodes  []*node

	*typeList
	blueprint
	offers  []offer // that it may launch
	shelves [len(capacityTypes)][]*offer
	kinds   []fit.KindID // that they become
	// spotOutlets has one spot offer of each kind and zone.
	spotOutlets []*offer
	noSpot      bool // its requirements rule spot out

	// The totals of its nodes, for policies.
	price          money
	disruptionCost float64
	account
}

// typeList is the instance types of one or more pools.
type typeList struct {
	types  []cloudprovider.InstanceType
	byName map[string]*cloudprovider.InstanceType
}

func (p *pool) launches() bool { return p.fault == "" && !p.Deleting && !p.NotReady }

func (r *run) brakesOf(p *pool) *nodepool.Brakes {
	if p == nil {
		return &r.Brakes
	}
	return &p.brakes
}

func (r *run) readPools() error {
	pools, err := poolsOf(r.cluster)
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
		p.policy, p.brakes = r.policy(p.Policy()), p.Brakes(r.Brakes)
	}
	if len(pools) > 0 && len(faults) == len(pools) {
		return fmt.Errorf("no NodePool is valid: %w", errors.Join(faults...))
	}
	return nil
}

// poolsOf returns the cluster's pools with their instance types, heaviest first.
func poolsOf(c *Cluster) ([]*pool, error) {
	for _, o := range c.Overlays {
		if err := o.Validate(); err != nil {
			return nil, fmt.Errorf("NodeOverlay %s: %w", o.Name, err)
		}
	}
	pools, seen := make([]*pool, len(c.NodePools)), map[string]bool{}
	lists := map[*cloudprovider.InstanceType]*typeList{} // by first element: most pools share one list
	for i := range c.NodePools {
		p := &pool{NodePool: c.NodePools[i]}
		if seen[p.Name] {
			return nil, fmt.Errorf("there are two NodePools named %q", p.Name)
		}
		seen[p.Name], pools[i], p.typeList = true, p, &typeList{}
		types := cloudprovider.ApplyOverlays(c.Catalog.For(p.Name), &p.NodePool, c.Overlays)
		if len(types) == 0 {
			continue
		}
		if p.typeList = lists[&types[0]]; p.typeList == nil || len(p.types) != len(types) {
			p.typeList = &typeList{types, make(map[string]*cloudprovider.InstanceType, len(types))}
			for t := range types {
				p.byName[types[t].Name] = &types[t]
			}
			lists[&types[0]] = p.typeList
		}
	}
	slices.SortFunc(pools, func(a, b *pool) int { return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.Name, b.Name)) })
	for i, p := range pools {
		p.index = i
		p.drawBlueprint()
	}
	return pools, nil
}
