package consolidation

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/scheduling"
)

// draft is a command as it is proposed: which nodes go, and where their pods
// would fit. The option of each bin is only a suggestion.
type draft struct {
	method Method
	nodes  []*node
	change fit.Change
	// slack is, for each bin that has any, the room that it needs beyond its pods.
	slack map[int]fit.Vector
	// only, if set, is the one pool to launch from, and zone the one zone.
	only *pool
	zone string
	// belowOwnTypes leaves out each type being removed, and all that are as dear.
	belowOwnTypes bool
	// maySplit lets a repair add a replacement beside others.
	maySplit bool
	// leastSavings is the saving below which a repair is not worth having.
	leastSavings money
	// unbraked waives headroom and preferences, to find out whether they are what stands in the way.
	unbraked bool
	// hypothetical waives the rows of a candidate, to find out what else stands in the way.
	hypothetical bool
	unplaced     []fit.PodID
}

// command is a draft that has its launches.
type command struct {
	draft
	launches []launchSet // by bin
	// bought are the replacements that exist already, and boughtPrice the most that they can cost.
	bought      []*node
	boughtPrice money
	// firstBin is the node that its first bin became in run.state.
	firstBin fit.NodeID
	repairs  int
}

// launchSet is the offers, any of which may serve as one replacement.
type launchSet struct {
	pool   *pool
	offers []*offer // by price; never empty
	kinds  []*offer // one of each kind
}

func newLaunchSet(p *pool, offers []*offer) launchSet {
	slices.SortFunc(offers, compareOffers)
	return launchSet{p, offers, lo.UniqBy(offers, func(o *offer) fit.KindID { return o.kind })}
}

func (l launchSet) cheapest() *offer { return l.offers[0] }
func (l launchSet) dearest() *offer  { return l.offers[len(l.offers)-1] }

// room returns the least that the replacement can turn out to have.
func (l launchSet) room() fit.Vector {
	room := slices.Clone(l.cheapest().room)
	for _, o := range l.offers[1:] {
		room.LowerTo(o.room)
	}
	return room
}

// largest returns the most that the replacement can count against its pool's limits.
func (l launchSet) largest() scheduling.Resources {
	largest := scheduling.Resources{}
	for name := range l.pool.Limits {
		for _, o := range l.offers {
			largest[name] = max(largest[name], market.Capacity(o.of)[name])
		}
	}
	return largest
}

func newDraft(m Method, nodes []*node) draft {
	d := draft{method: m, nodes: nodes}
	for _, n := range nodes {
		if !n.virtual {
			d.change.Nodes = append(d.change.Nodes, n.id)
		}
	}
	return d
}

func methodOn(nodes []*node) Method {
	if len(nodes) == 1 {
		return MethodSingleNode
	}
	return MethodMultiNode
}

func (d *draft) braked() bool { return d.method.consolidates() && !d.unbraked }

func (d *draft) pods() []fit.PodID {
	pods := make([]fit.PodID, len(d.change.Moves))
	for i, mv := range d.change.Moves {
		pods[i] = mv.Pod
	}
	return pods
}

func (d *draft) podsOn(bin int) (pods []fit.PodID) {
	for _, mv := range d.change.Moves {
		if mv.To == fit.ToBin(bin) {
			pods = append(pods, mv.Pod)
		}
	}
	return pods
}

func (d *draft) anyPod(test func(fit.PodID) bool) bool {
	return slices.ContainsFunc(d.change.Moves, func(mv fit.Move) bool { return test(mv.Pod) })
}

func priceOf(nodes []*node) (total money) {
	for _, n := range nodes {
		total += n.price
	}
	return total
}

// poolsIn returns the pools of the nodes, each once.
func poolsIn(nodes []*node) (pools []*pool) {
	for _, n := range nodes {
		if !slices.Contains(pools, n.pool) {
			pools = append(pools, n.pool)
		}
	}
	return pools
}

func (c *command) replacements() int { return len(c.change.Bins) + len(c.bought) }

// shrinks reports whether the command lowers the node count.
func (c *command) shrinks() bool { return c.replacements() < len(c.nodes) }

func (c *command) savings() money {
	savings := priceOf(c.nodes) - c.boughtPrice
	for _, l := range c.launches {
		savings -= l.cheapest().price
	}
	return savings
}
