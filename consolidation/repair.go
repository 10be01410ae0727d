package consolidation

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const maxRepairs = 3

// repair gives the command more room for a pod that was stranded: a larger replacement, or one more. The cheaper wins.
func (r *run) repair(c *command, p fit.PodID) (best *command, why *refusal) {
	if c.repairs < maxRepairs {
		for _, d := range slices.Concat(r.enlarged(c, p), r.split(c, p), r.evened(c, p)) {
			if repaired, _ := r.inspect(d); repaired != nil && (best == nil || repaired.savings() > best.savings()) {
				best = repaired
			}
		}
	}
	if best == nil || c.leastSavings > 0 && best.savings() < c.leastSavings {
		return nil, r.strands(p)
	}
	best.repairs = c.repairs + 1
	return best, nil
}

// enlarged returns the command's draft with the smallest bin that admits the pod a size larger, if there is such a bin.
func (r *run) enlarged(c *command, p fit.PodID) []draft {
	bin := -1
	for i, l := range c.launches {
		if r.model.KindAdmits(l.cheapest().kind, p) && (bin < 0 || l.cheapest().price < c.launches[bin].cheapest().price) {
			bin = i
		}
	}
	if bin < 0 {
		return nil
	}
	// Add the pod's worth of room until the bin as it is would no longer do.
	const mostPods = 256
	room, load := c.change.Bins[bin].Room, r.model.Demand(c.podsOn(bin))
	need := slices.Clone(load)
	need.Add(c.slack[bin])
	for range mostPods {
		if need.Add(r.model.Requests(p)); !room.Holds(need) {
			break
		}
	}
	need.Subtract(load)
	d := c.draft
	d.slack = map[int]fit.Vector{bin: need}
	for i, slack := range c.slack {
		if i != bin {
			d.slack[i] = slack
		}
	}
	return []draft{d}
}

// evened returns the command's draft with every bin that admits the pod large enough for it,
// so that it matters less which node the other pods take.
func (r *run) evened(c *command, p fit.PodID) []draft {
	d, grown := c.draft, false
	d.slack = lo.Assign(c.slack)
	for bin, l := range c.launches {
		if r.model.KindAdmits(l.cheapest().kind, p) && !c.change.Bins[bin].Room.Holds(r.model.Requests(p)) {
			load := r.model.Demand(c.podsOn(bin))
			need := slices.Clone(load)
			need.RaiseTo(r.model.Requests(p))
			need.Subtract(load)
			d.slack[bin], grown = need, true
		}
	}
	return lo.Ternary(grown, []draft{d}, nil)
}

// split returns the command's draft with a new bin for the pod, if the pod is its own and it may have one.
func (r *run) split(c *command, p fit.PodID) []draft {
	at := slices.IndexFunc(c.change.Moves, func(mv fit.Move) bool { return mv.Pod == p })
	if at < 0 || len(c.change.Bins) > 0 && !c.maySplit {
		return nil
	}
	target := c.change.Moves[at].To
	var beside fit.KindID
	if bin, toBin := target.Bin(); !toBin {
		beside = r.state.Kind(fit.NodeID(target))
	} else if beside = c.launches[bin].cheapest().kind; len(c.podsOn(bin)) == 1 {
		return nil
	}
	var cheapest *offer
	spot := r.spotRulesFor(&c.draft)
	for _, k := range r.launchable {
		if !r.model.KindAdmits(k, p) || !r.model.SameDomains(k, beside) {
			continue
		}
		i := slices.IndexFunc(r.byKind[k], func(o *offer) bool {
			return o.room.Holds(r.model.Requests(p)) && c.buysFrom(o.pool) && spot.permits(o) && r.inStock(o)
		})
		if i >= 0 && (cheapest == nil || r.byKind[k][i].price < cheapest.price) {
			cheapest = r.byKind[k][i]
		}
	}
	if cheapest == nil {
		return nil
	}
	d := c.draft
	d.change.Moves = slices.Clone(d.change.Moves)
	d.change.Moves[at].To = fit.ToBin(len(d.change.Bins))
	d.change.Bins = append(slices.Clone(d.change.Bins), fit.Bin{Option: cheapest.option})
	return []draft{d}
}
