package consolidation

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/market"
)

// resolve finds what the command names in the cluster as it is now.
func (r *run) resolve(cmd *Command) (*command, *refusal) {
	var nodes []*node
	byClaim := r.byClaimName()
	for _, t := range targetsOf(cmd) {
		n := r.resolveTarget(t, byClaim)
		switch {
		case n == nil:
			why := refusef(CodeStale, "it is gone, or another has taken its name")
			why.Node = cmp.Or(t.Node, t.NodeClaim)
			return nil, why
		case slices.Contains(nodes, n):
			return nil, refusef(CodeInvalid, "the command names it twice").at(n)
		case n.pool == nil:
			return nil, unmanaged(n).at(n)
		}
		nodes = append(nodes, n)
	}
	if !wellFormed(cmd, len(nodes)) {
		return nil, refusef(CodeInvalid, "method %q does not go with %d nodes and %d replacements", cmd.Method, len(nodes), len(cmd.Replacements))
	}
	c := &command{draft: newDraft(cmd.Method, nodes)}
	for i := range cmd.Replacements {
		if why := r.resolveReplacement(c, &cmd.Replacements[i]); why != nil {
			return nil, why
		}
	}
	return c, nil
}

func wellFormed(cmd *Command, nodes int) bool {
	switch cmd.Method {
	case MethodStatic:
		return (nodes == 0) != (len(cmd.Replacements) == 0)
	case MethodEmpty:
		return nodes > 0 && len(cmd.Replacements) == 0
	case MethodDrift:
		return nodes > 0
	case MethodSingleNode:
		return nodes == 1
	case MethodMultiNode:
		return nodes > 1
	}
	return false
}

func (r *run) resolveReplacement(c *command, rep *Replacement) *refusal {
	p := r.poolByName[rep.NodePool]
	if p == nil || !p.launches() {
		return refusef(CodeStale, "NodePool %s of replacement %s is gone, not ready or not valid", rep.NodePool, rep.Name)
	}
	if r.DeleteOnly {
		return refusef(CodeStale, "it launches replacement %s, and only deletions are allowed", rep.Name)
	}
	if c.method == MethodStatic || c.method == MethodDrift && c.nodes[0].pool.Static() {
		c.only = cmp.Or(c.only, p)
	}
	if !c.buysFrom(p) || c.only != nil && !p.Static() {
		return refusef(CodeStaticPool, "a %s command cannot launch into NodePool %s", c.method, p.Name)
	}
	if n := r.launched[rep.Name]; n != nil && n.ownLaunch {
		switch {
		case !r.resumed():
			return refusef(CodeStale, "replacement %s exists already, but the command is not in flight", rep.Name)
		case n.deleting:
			return refusef(CodeStale, "replacement %s is being deleted", rep.Name)
		case len(n.Allocatable) > 0:
			c.bought = append(c.bought, n)
			if c.boughtPrice += n.price; n.offering == nil {
				c.boughtPrice += toMoney(rep.MaxPrice)
			}
			return nil
		}
	}

	return r.resolveLaunches(c, p, *rep)
}

// resolveLaunches gives the command a bin for a replacement that is yet to be launched.
func (r *run) resolveLaunches(c *command, p *pool, rep Replacement) *refusal {
	custom, _ := p.Custom(rep.Labels)
	from, allowed := lo.Find(p.lines, func(l *line) bool { return maps.Equal(l.custom, custom) })
	if !allowed {
		return refusef(CodeStale, "replacement %s has labels that NodePool %s no longer allows", rep.Name, p.Name)
	}
	offers := slices.Concat(from.shelves[:]...)
	if p.OwnTypesOnly() {
		rep.Zones = zonesOf(offers)
	}
	offers = slices.DeleteFunc(offers, func(o *offer) bool { return !lists(&rep, o.of.Name, o.Offering) || !r.inStock(o) })
	onSale := 0
	for _, name := range lo.Uniq(rep.InstanceTypes) {
		if t := p.Type(name); t != nil {
			for i := range t.Offerings {
				if o := &t.Offerings[i]; o.Launchable() && lists(&rep, name, o) && (o.CapacityType != cloudprovider.Reserved || r.stock(t, o) > 0) {
					onSale++
				}
			}
		}
	}
	switch {
	case len(offers) < onSale:
		return refusef(CodeStale, "replacement %s lists a launch that NodePool %s no longer allows", rep.Name, p.Name)
	case len(offers) == 0:
		return refusef(CodeStale, "no launch that replacement %s lists is available", rep.Name)
	}
	l := newLaunchSet(p, offers)
	c.launches, c.change.Bins = append(c.launches, l), append(c.change.Bins, fit.Bin{Option: l.cheapest().option, Room: l.room()})
	return nil
}

func lists(rep *Replacement, instanceType string, o *cloudprovider.Offering) bool {
	return slices.Contains(rep.CapacityTypes, market.CapacityType(o)) && slices.Contains(rep.Zones, o.Zone) && slices.Contains(rep.InstanceTypes, instanceType)
}
