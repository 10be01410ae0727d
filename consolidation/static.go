package consolidation

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/scheduling"
)

// maxStaticLaunches bounds one plan's launches for a pool, whatever its replicas. Later plans launch the rest.
const maxStaticLaunches = 5000

// members returns the nodes that count towards a static pool's replicas, starting ones included.
func (p *pool) members() []*node {
	return slices.DeleteFunc(slices.Clone(p.nodes), func(n *node) bool { return n.deleting || n.ownLaunch })
}

// chooseSurplus picks the nodes that static pools have too many of, and closes them so that they receive no pods.
func (r *run) chooseSurplus() (surplus []*node) {
	for _, p := range r.pools {
		if !p.Static() || p.fault != "" || p.Deleting {
			continue
		}
		members := p.members()
		excess := max(len(members)-*p.Replicas, 0)
		members = slices.DeleteFunc(members, func(n *node) bool { return !n.sheddable() })
		slices.SortStableFunc(members, func(a, b *node) int {
			return cmp.Or(cmp.Compare(dispensability(a), dispensability(b)), cmp.Compare(r.costToEnd(a), r.costToEnd(b)))
		})
		for _, n := range members[:min(excess, len(members))] {
			n.closed, surplus = true, append(surplus, n)
		}
	}
	return surplus
}

// surplusRefusal says why a scale-down should now take another node, or wait. Like chooseSurplus, it comes before waiting pods are seated.
func (r *run) surplusRefusal(n *node, cmd *Command) *refusal {
	if why := slices.Concat(validRow(r, n, MethodStatic), controlPlaneRow(r, n, MethodStatic), deletingRow(r, n, MethodStatic), nominatedRow(r, n, MethodStatic)); len(why) > 0 {
		return why[0]
	}
	if len(n.movers) > 0 && !slices.Contains(cmd.Nodes, n.Name) {
		return refusef(CodeStale, "its NodeClaim had no node when it was chosen, and now runs pods")
	}
	if why := protectedRow(r, n, MethodStatic); len(why) > 0 && n.pool.Static() {
		members := n.pool.members()
		others := lo.CountBy(members, func(m *node) bool { return m.sheddable() && dispensability(m) < dispensability(n) })
		if others >= len(members)-*n.pool.Replicas {
			return why[0]
		}
	}
	return nil
}

// sheddable is false for a node that a running command counts on, that could not be read, or of the control plane.
func (n *node) sheddable() bool { return n.nominated == "" && n.fault == "" && !n.controlPlane }

// dispensability is lowest for the nodes that a scale-down takes first.
func dispensability(n *node) int {
	switch {
	case n.virtual && n.claim.ProviderID == "":
		return 0
	case n.protectedBy() != "" || len(n.protected) > 0:
		return 4
	case len(n.movers) == 0:
		return 1
	case len(n.unevictable)+len(n.unsafe)+len(n.unsupported)+len(n.sharing) > 0:
		return 3
	}
	return 2
}

// costToEnd is the node's disruption cost, times the share of its life that it has left.
func (r *run) costToEnd(n *node) float64 {
	if left, expires := n.lifeLeft(r.cluster.Now); expires {
		return n.disruptionCost * min(max(float64(left)/float64(n.claim.ExpireAfter), 0), 1)
	}
	return n.disruptionCost
}

func (r *run) scaleStaticPools(surplus []*node) {
	var homeless []fit.PodID
	for _, n := range surplus {
		if !r.overdue() {
			c := r.scaleDown(n)
			r.accept(c)
			homeless = append(homeless, c.unplaced...)
		}
	}
	if len(homeless) > 0 {
		r.holdNodesFor(homeless)
		clear(r.indexes) // they list nodes that are now closed
	}
	for _, p := range r.pools {
		if p.Static() && p.launches() && !r.DeleteOnly {
			r.scaleUp(p)
		}
	}
}

// scaleDown removes the node whether or not its pods find room.
func (r *run) scaleDown(n *node) *command {
	d := newDraft(MethodStatic, []*node{n})
	pl := &placer{run: r, draft: d, index: r.roomIndex(MethodStatic)}
	mark := r.state.Mark()
	r.state.Prepare(&d.change)
	d.unplaced = placeAll(r.model, r.moversOf(d.nodes), func(p fit.PodID) bool {
		return r.model.Pod(p).Unsupported == "" && pl.onExisting(p)
	})
	r.state.Rollback(mark)
	d.change.Moves, d.only = pl.moves, n.pool
	for why := r.verify(&d); why != nil; why = r.verify(&d) {
		d.unplaced = append(d.unplaced, *why.homeless)
		d.change.Moves = slices.DeleteFunc(d.change.Moves, func(mv fit.Move) bool { return mv.Pod == *why.homeless })
	}
	return &command{draft: d}
}

// scaleUp launches what the pool lacks, each node in the zone that has the fewest.
func (r *run) scaleUp(p *pool) {
	counts := map[string]int{}
	var sample *offer
	for _, o := range p.firstShelves() {
		counts[o.Zone], sample = 0, o
	}
	members := p.members()
	for _, n := range members {
		if zone := n.Labels[scheduling.LabelZone]; lo.HasKey(counts, zone) {
			counts[zone]++
		}
	}
	missing := min(*p.Replicas-len(members), maxStaticLaunches)
	if missing > 0 && sample == nil {
		r.warnf("NodePool %s lacks %s, but no available instance type meets its requirements", p.Name, plural(missing, "node", "nodes"))
		return
	}
	for ; missing > 0 && !r.expired(); missing-- {
		d := draft{method: MethodStatic, only: p, change: fit.Change{Bins: []fit.Bin{{Option: sample.option}}}}
		zones := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[a]-counts[b], cmp.Compare(a, b)) })
		var c *command
		var why *refusal
		for _, d.zone = range append(zones, "") { // last, any zone: minValues may need several
			if c, why = r.review(d); c != nil {
				break
			}
		}
		if c == nil {
			r.warnf("NodePool %s lacks %s: %s", p.Name, plural(missing, "node", "nodes"), why.Message)
			return
		}
		counts[c.launches[0].cheapest().Zone]++
		r.accept(c)
	}
}
