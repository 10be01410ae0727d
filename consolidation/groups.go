package consolidation

import (
	"math"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// startupTime is how long cluster-autoscaler gives a group's node to become ready.
const startupTime = 15 * time.Minute

func (n *node) inGroup() bool { return n.pool != nil && n.pool.IsGroup() }

// startingInGroup reports whether a group's node is not ready only because it is new.
func (n *node) startingInGroup(now time.Time) bool {
	return n.NotReady && !n.unreachable() && (n.Created.IsZero() || now.Sub(n.Created) < startupTime)
}

func (p *pool) minSize() int  { return lo.FromPtr(p.Group).MinSize }
func (p *pool) maxSize() *int { return lo.FromPtr(p.Group).MaxSize }

// limitToMaxSize has the ledger count a group's nodes as it does for a limit.
func (p *pool) limitToMaxSize() {
	if most := p.maxSize(); most != nil {
		p.Limits = lo.Assign(p.Limits, scheduling.Resources{nodepool.Nodes: min(int64(*most), lo.ValueOr(p.Limits, nodepool.Nodes, math.MaxInt64))})
	}
}

// spareNodes counts the pool's nodes above its minimum. A running command may yet be
// rolled back, so its launches only make up for the nodes that it takes from the pool.
func (r *run) spareNodes(p *pool) int {
	if p.minSize() == 0 {
		return math.MaxInt32
	}
	size := lo.CountBy(p.nodes, func(n *node) bool { return !n.deleting && n.launchedBy == nil && !n.ownLaunch })
	for _, c := range r.running() {
		launched := lo.CountBy(p.nodes, func(n *node) bool { return n.launchedBy == c && !n.deleting })
		size += min(launched, lo.CountBy(targetsOf(c), func(t Target) bool {
			n := r.nodeByName[t.Node]
			return t.NodePool == p.Name || n != nil && n.pool == p
		}))
	}
	return size - p.minSize()
}

// loss returns by how many nodes the command shrinks the pool, or 0.
func (r *run) loss(c *command, p *pool) int {
	removed := lo.CountBy(c.nodes, func(n *node) bool { return n.pool == p })
	launched := lo.CountBy(c.change.Bins, func(b fit.Bin) bool { return r.offers[b.Option].pool == p }) +
		lo.CountBy(c.bought, func(n *node) bool { return n.pool == p })
	return max(removed-launched, 0)
}

// minimumRefusal says which group the command would take below its minimum, or returns nil.
func (r *run) minimumRefusal(c *command) *refusal {
	for _, p := range poolsIn(c.nodes) {
		if p.minSize() > 0 && r.loss(c, p) > max(p.spare, 0) {
			return refusef(CodeGroupMinimum, "node group %s would have fewer than its minimum of %s", p.Name, plural(p.minSize(), "node", "nodes"))
		}
	}
	return nil
}

// groupToRefill returns a group that cannot spare these of its nodes, and so must get the replacement, or nil.
func groupToRefill(nodes []*node) *pool {
	short, _ := lo.Find(poolsIn(nodes), func(p *pool) bool {
		return lo.CountBy(nodes, func(n *node) bool { return n.pool == p }) > p.spare
	})
	return short
}

// lastCreated returns when the pool's newest node was.
func (p *pool) lastCreated() time.Time {
	return lo.Latest(lo.Map(p.nodes, func(n *node, _ int) time.Time { return n.Created })...)
}

// adoptReplacements finds the nodes that a cloud has launched, under names of its own, for the commands' replacements.
// Any that a group has gained since the plan will do: those of a listed type are handed out first, then the others.
func (r *run) adoptReplacements(commands []*Command) {
	taken := lo.Keyify(lo.Values(r.launched))
	for _, anyType := range []bool{false, true} {
		for _, c := range commands {
			for i := range c.Replacements {
				rep := &c.Replacements[i]
				if r.launched[rep.Name] != nil || rep.After.IsZero() {
					continue
				}
				if n, found := lo.Find(r.nodes, func(n *node) bool {
					return n.Labels[nodepool.LabelNodePool] == rep.NodePool && n.Created.After(rep.After) && !n.deleting && !lo.HasKey(taken, n) &&
						(anyType || slices.Contains(rep.InstanceTypes, nodelabel.InstanceType(n.Node)))
				}); found {
					r.launched[rep.Name], taken[n] = n, struct{}{}
				}
			}
		}
	}
}

// warnOfLostReplacements is for a pool without NodeClaims that has an idle node like one which a running command
// still waits for: that may be the replacement under another name, and nothing keeps it.
func (r *run) warnOfLostReplacements() {
	for _, c := range r.running() {
		for _, rep := range c.Replacements {
			awaited := r.launched[rep.Name]
			if !awaited.unbought || awaited.pool == nil || !rep.After.IsZero() {
				continue
			}
			if n, found := lo.Find(awaited.pool.nodes, func(n *node) bool {
				return n.claim.Name == "" && len(n.movers) == 0 && n.nominated == "" && !n.deleting && slices.Contains(rep.InstanceTypes, nodelabel.InstanceType(n.Node))
			}); found {
				r.warnf("replacement %s of running command %s has not come under that name; if it is node %s, give it that name in Cluster.InFlight, "+
					"or make NodePool %s a node group whose nodes have creation times", rep.Name, c.ID, n.Name, rep.NodePool)
			}
		}
	}
}
