// Package command has the two forms of a command inside the engine: the Draft
// that a method proposes, and the Command that it becomes once it has its launches.
package command

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/scheduling"
)

// Draft says which nodes go, and where their pods would fit. The option of each bin is only a suggestion.
type Draft struct {
	Method snapshot.Method
	Nodes  []*snapshot.Node
	Change fit.Change
	// Unplaced is the pods that have no move, which only a static pool's command may have.
	Unplaced []fit.PodID
	// Slack is, for each bin that has any, the room that it needs beyond its pods.
	Slack map[int]fit.Vector
	// Only, if set, is the one pool to launch from, and Zone the one zone.
	Only *snapshot.Pool
	Zone string
	// Filters are tests that each launch must pass, and LeastSavings is what the dearest must still save. Policies set both.
	Filters      []func(*snapshot.Offer) bool
	LeastSavings market.Money
	// Filling means that the suggested offers were chosen for a commitment that covers them.
	Filling bool
	// BelowOwnTypes leaves out each type being removed, and all that are as dear.
	BelowOwnTypes bool
	// Repaired means that it has been given more room for a pod that was stranded.
	Repaired bool
	// Unbraked waives headroom and preferences, to find out whether they are what stands in the way.
	Unbraked bool
	// Hypothetical waives what keeps its nodes from being candidates, to find out what else stands in the way.
	Hypothetical bool
}

// NewDraft has no moves or bins yet.
func NewDraft(m snapshot.Method, nodes ...*snapshot.Node) Draft {
	ids := lo.FilterMap(nodes, func(n *snapshot.Node, _ int) (fit.NodeID, bool) { return n.ID, !n.Virtual })
	return Draft{Method: m, Nodes: nodes, Change: fit.Change{Nodes: ids}}
}

// Consolidating is NewDraft for a single-node or a multi-node command.
func Consolidating(nodes ...*snapshot.Node) Draft { return NewDraft(MethodFor(nodes), nodes...) }

func MethodFor(nodes []*snapshot.Node) snapshot.Method {
	return lo.Ternary(len(nodes) == 1, snapshot.SingleNode, snapshot.MultiNode)
}

// Joined returns one draft for two consolidating ones that have no node in common.
func (d *Draft) Joined(other Draft) Draft {
	joint, bins := Consolidating(slices.Concat(d.Nodes, other.Nodes)...), len(d.Change.Bins)
	joint.Change.Bins, joint.Filling = slices.Concat(d.Change.Bins, other.Change.Bins), d.Filling || other.Filling
	joint.Slack = lo.Assign(d.Slack, lo.MapKeys(other.Slack, func(_ fit.Vector, bin int) int { return bins + bin }))
	joint.Change.Moves = slices.Concat(d.Change.Moves, lo.Map(other.Change.Moves, func(mv fit.Move, _ int) fit.Move {
		if bin, toBin := mv.To.Bin(); toBin {
			mv.To = fit.ToBin(bins + bin)
		}
		return mv
	}))
	return joint
}

func (d *Draft) Braked() bool { return d.Method.Consolidates() && !d.Unbraked }

func (d *Draft) BuysFrom(p *snapshot.Pool) bool { return p == d.Only || d.Only == nil && !p.Static() }

func (d *Draft) Permits(o *snapshot.Offer) bool {
	return (d.Zone == "" || o.Zone == d.Zone) && lo.EveryBy(d.Filters, func(keep func(*snapshot.Offer) bool) bool { return keep(o) })
}

// Evictions is the twin of consolidation.Command's.
func (d *Draft) Evictions() int {
	return lo.Ternary(d.Method == snapshot.Provision, 0, len(d.Change.Moves))
}

func (d *Draft) Pods() []fit.PodID {
	return lo.Map(d.Change.Moves, func(mv fit.Move, _ int) fit.PodID { return mv.Pod })
}

func (d *Draft) PodsOn(bin int) []fit.PodID {
	return lo.FilterMap(d.Change.Moves, func(mv fit.Move, _ int) (fit.PodID, bool) { return mv.Pod, mv.To == fit.ToBin(bin) })
}

func (d *Draft) AnyPod(test func(fit.PodID) bool) bool {
	return slices.ContainsFunc(d.Change.Moves, func(mv fit.Move) bool { return test(mv.Pod) })
}

// Arrivals yields each pod that goes to an existing node, and that node.
func (d *Draft) Arrivals(yield func(fit.PodID, fit.NodeID) bool) {
	for _, mv := range d.Change.Moves {
		if _, toBin := mv.To.Bin(); !toBin && !yield(mv.Pod, fit.NodeID(mv.To)) {
			return
		}
	}
}

// SlackFor returns what the bin needs beyond its pods, to be large enough for another pod alone.
func (d *Draft) SlackFor(m *fit.Model, bin int, p fit.PodID) fit.Vector {
	load, slack := m.Demand(d.PodsOn(bin)), slices.Clone(m.Requests(p))
	slack.RaiseTo(load)
	slack.Subtract(load)
	return slack
}

// With returns the change with one bin of another offer, and no bounds on any, to test all but their room.
func (d *Draft) With(m *fit.Model, bin int, o *snapshot.Offer) fit.Change {
	other, boundless := d.Change, m.Boundless()
	other.Bins = lo.Map(other.Bins, func(b fit.Bin, i int) fit.Bin {
		return fit.Bin{Option: lo.Ternary(i == bin, o.Option, b.Option), Room: boundless}
	})
	return other
}

// Command is a draft that has its launches.
type Command struct {
	Draft
	Launches []LaunchSet // by bin
	// Saved is what it was read from, or nil if this plan made it. Running means that it is counted, but not checked.
	Saved   *snapshot.SavedCommand
	Running bool
	Bought  []Bought
	// Contested has the moves of a running command that their nodes no longer seem to take. They may happen all the same.
	Contested []fit.Move

	// The gate fills in the rest. Variants has the change with each kind of node that may
	// come up, and Outcomes those of them that other commands can tell apart.
	Variants, Outcomes []fit.Change
	Footprint          fit.Footprint
	// Turn orders the booked commands.
	Turn int
	// FirstBin is the node that its first bin became in the ledger's state.
	FirstBin fit.NodeID
	// PassedBefore spares it a refusal for one unlucky replay.
	PassedBefore bool
}

// Bought is a replacement that exists already.
type Bought struct {
	*snapshot.Node
	// Paid is the most that it can cost. Premium is how much more that is than the cheapest launch, as far as the command allowed for it.
	Paid, Premium market.Money
}

// Launch adds a bin for a replacement.
func (c *Command) Launch(l LaunchSet) {
	c.Launches, c.Change.Bins = append(c.Launches, l), append(c.Change.Bins, l.Bin())
}

func (c *Command) Replacements() int { return len(c.Change.Bins) + len(c.Bought) }

// Purchases returns all its replacements in a pool, with each that has come as a set of one launch.
func (c *Command) Purchases() []*LaunchSet {
	sets := lo.ToSlicePtr(c.Launches)
	for _, n := range c.Bought {
		if n.Pool != nil {
			sets = append(sets, lo.ToPtr(NewLaunchSet(n.AsOffer())))
		}
	}
	return sets
}

// Shrinks reports whether the command lowers the node count.
func (c *Command) Shrinks() bool { return c.Replacements() < len(c.Nodes) }

// Growth returns by how many nodes it makes the pool larger.
func (c *Command) Growth(p *snapshot.Pool) int {
	return lo.CountBy(c.Launches, func(l LaunchSet) bool { return l.Pool == p }) +
		lo.CountBy(c.Bought, func(b Bought) bool { return b.Pool == p }) - snapshot.CountIn(c.Nodes, p)
}

// LaunchSet is the offers, any of which may serve as one replacement.
type LaunchSet struct {
	Pool   *snapshot.Pool
	Offers []*snapshot.Offer // by price; never empty
	Kinds  []*snapshot.Offer // one of each kind
}

func NewLaunchSet(offers ...*snapshot.Offer) LaunchSet {
	slices.SortFunc(offers, snapshot.CompareOffers)
	return LaunchSet{offers[0].Pool, offers, lo.UniqBy(offers, func(o *snapshot.Offer) fit.KindID { return o.Kind })}
}

func (l LaunchSet) Cheapest() *snapshot.Offer { return l.Offers[0] }
func (l LaunchSet) Dearest() *snapshot.Offer  { return l.Offers[len(l.Offers)-1] }

// Bin is the cheapest launch, with the least room that the replacement can turn out to have.
func (l LaunchSet) Bin() fit.Bin {
	room := slices.Clone(l.Cheapest().Room)
	for _, o := range l.Offers[1:] {
		room.LowerTo(o.Room)
	}
	return fit.Bin{Option: l.Cheapest().Option, Room: room}
}

// Largest returns the most that the replacement can count against its pool's limits.
func (l LaunchSet) Largest() scheduling.Resources {
	return lo.MapValues(l.Pool.Limits, func(_ int64, name scheduling.ResourceName) int64 {
		return lo.Max(lo.Map(l.Offers, func(o *snapshot.Offer, _ int) int64 { return market.Capacity(o.Type)[name] }))
	})
}

// ZonesOf returns the offers' zones, sorted.
func ZonesOf(offers []*snapshot.Offer) (zones []string) {
	for _, o := range offers {
		if !slices.Contains(zones, o.Zone) {
			zones = append(zones, o.Zone)
		}
	}
	slices.Sort(zones)
	return zones
}
