package snapshot

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/clock"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/internal/parallel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// Tier is a capacity type. A replacement comes from the first that passes.
type Tier int8

const (
	Reserved Tier = iota
	Spot
	OnDemand
)

// CapacityTypes is by Tier.
var CapacityTypes = [...]cloudprovider.CapacityType{Reserved: cloudprovider.Reserved, Spot: cloudprovider.Spot, OnDemand: cloudprovider.OnDemand}

// tierOf takes a capacity type that it does not know for on demand.
func tierOf(kind cloudprovider.CapacityType) Tier {
	if i := slices.Index(CapacityTypes[:], kind); i >= 0 {
		return Tier(i)
	}
	return OnDemand
}

// OfferIndex is all that the pools can launch.
type OfferIndex struct {
	Offers []*Offer // by fit.OptionID
	// ByKind lists the offers of each kind by price, and Launchable the kinds that have any.
	ByKind     [][]*Offer
	Launchable []fit.KindID
}

// LabelSet is what a pool can launch with one choice of its custom labels. Most pools have one. A replacement keeps to one.
type LabelSet struct {
	Pool   *Pool
	Custom map[string]string
	Tiers  [len(CapacityTypes)][]*Offer // each by price
	Kinds  []fit.KindID                 // that they become
	// SpotSamples has one spot offer of each kind and zone.
	SpotSamples []*Offer
	rank        int // among the pool's
}

func (l *LabelSet) Offers() []*Offer { return slices.Concat(l.Tiers[:]...) }

// Offer is an offering as one pool would launch it.
type Offer struct {
	*cloudprovider.Offering
	*LabelSet
	Type   *cloudprovider.InstanceType
	Cost   market.Money // the list price
	Cover  *market.Cover
	Room   fit.Vector
	Option fit.OptionID
	Kind   fit.KindID
	TypeID int32 // its index in the pool's types
	Tier   Tier
}

// AsOffer describes how a node of some pool was bought. The offer cannot be launched.
func (n *Node) AsOffer() *Offer {
	return &Offer{
		Offering: cmp.Or(n.Offering, &cloudprovider.Offering{Zone: n.Zone()}), LabelSet: &LabelSet{Pool: n.Pool}, Cost: n.Price, Cover: n.Cover,
		Type: cmp.Or(n.InstanceType, &cloudprovider.InstanceType{Name: nodelabel.InstanceType(n.Node)}),
		Tier: tierOf(n.CapacityType()),
	}
}

// Usage returns what a node of the offer asks of commitments.
func (o *Offer) Usage() market.Usage { return o.Cover.Of(o.Cost) }

func (o *Offer) String() string { return o.Type.Name + " at " + o.Cost.String() }

// Missed notes on the refusal that the offer came closest.
func (o *Offer) Missed(why *refusal.Refusal) *refusal.Refusal {
	why.Nearest = &refusal.Nearest{Option: o.Option, Price: o.Cost.Float()}
	return why
}

// CompareOffers orders by price, and breaks every tie.
func CompareOffers(a, b *Offer) int {
	if a.Cost != b.Cost {
		return cmp.Compare(a.Cost, b.Cost)
	}
	if a.Type != b.Type {
		return cmp.Or(cmp.Compare(a.Type.Name, b.Type.Name), cmp.Compare(a.Pool.Index, b.Pool.Index), cmp.Compare(a.rank, b.rank))
	}
	return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Tier, b.Tier),
		cmp.Compare(a.ReservationID, b.ReservationID), cmp.Compare(a.Pool.Index, b.Pool.Index), cmp.Compare(a.rank, b.rank))
}

// listOffers finds the offerings that each pool allows, with its own custom labels and with those that the commands were planned with.
func listOffers(pools []*Pool, saved []*SavedCommand, c *clock.Clock) {
	replacements := lo.FlatMap(saved, func(o *SavedCommand, _ int) []Replacement { return o.Replacements })
	parallel.For(len(pools), parallel.Workers(len(pools)/4), func(_, i int) {
		p := pools[i]
		if !p.Launches() || c.Overdue() {
			return
		}
		p.Largest = lo.MapValues(p.Limits, p.largest)
		for _, custom := range p.Customs() {
			p.addLabelSet(custom)
		}
		for _, rep := range replacements {
			if custom, allowed := p.Custom(rep.Labels); rep.NodePool == p.Name && allowed && p.LabelSetOf(custom) == nil {
				p.addLabelSet(custom)
			}
		}
	})
}

func (p *Pool) largest(_ int64, limit scheduling.ResourceName) (most int64) {
	for i := range p.Types {
		most = max(most, market.Capacity(&p.Types[i])[limit])
	}
	return lo.Ternary(limit == nodepool.Nodes, 1, most)
}

// LabelSetOf returns nil if the pool launches nothing with these custom labels.
func (p *Pool) LabelSetOf(custom map[string]string) *LabelSet {
	l, _ := lo.Find(p.LabelSets, func(l *LabelSet) bool { return maps.Equal(l.Custom, custom) })
	return l
}

func (p *Pool) addLabelSet(custom map[string]string) {
	l, launches := &LabelSet{Pool: p, Custom: custom, rank: len(p.LabelSets)}, p.OnSale()
	offers := make([]Offer, len(launches)) // in one piece, since they are searched in this order
	for i, launch := range launches {
		o := &offers[i]
		*o = Offer{Offering: launch.Offering, LabelSet: l, Type: &p.Types[launch.TypeID], Cost: launch.Cost, TypeID: launch.TypeID, Tier: tierOf(launch.CapacityType)}
		l.Tiers[o.Tier] = append(l.Tiers[o.Tier], o)
	}
	p.LabelSets = append(p.LabelSets, l)
}

func labelSetsOf(pools []*Pool) []*LabelSet {
	return lo.FlatMap(pools, func(p *Pool, _ int) []*LabelSet { return p.LabelSets })
}

// addOptions tells the compiler what each offer would become.
func (a *OfferIndex) addOptions(compiler *fit.Compiler, pools []*Pool, c *clock.Clock) {
	bySet := lo.Map(labelSetsOf(pools), func(l *LabelSet, _ int) []*Offer { return l.Offers() })
	a.Offers = lo.Flatten(bySet)
	compiler.ExpectOptions(len(a.Offers))
	for _, offers := range bySet {
		if len(offers) > 0 && !c.Overdue() {
			offers[0].addOptions(compiler, offers)
		}
	}
}

func (l *LabelSet) addOptions(c *fit.Compiler, offers []*Offer) {
	p := l.Pool
	offeringKeys, typeKeys := lo.FilterReject(c.NodeKeys(), func(key string, _ int) bool { return p.ByOffering(key) })
	// What the offers of one type share is worked out once.
	type common struct {
		size         fit.Vector
		volumeLimits map[string]int
		signature    []byte
	}
	types, kinds := make([]common, len(p.Types)), map[string]fit.KindID{}
	var signature []byte
	for _, o := range offers {
		t := &types[o.TypeID]
		if t.size == nil {
			*t = common{c.Vector(p.Allocatable(o.Type)), p.VolumeLimits(o.Type), append(o.appendLabels(nil, typeKeys), p.Traits(o.Type)...)}
		}
		signature = o.appendLabels(append(signature[:0], t.signature...), offeringKeys)
		var known bool
		if o.Kind, known = kinds[string(signature)]; !known {
			n := market.AsScheduled(lo.ToPtr(p.NewNode("", o.Type, o.Offering, l.Custom)))
			o.Kind = c.AddKind(n, p.AgentsOn(n)...)
			kinds[string(signature)], l.Kinds = o.Kind, append(l.Kinds, o.Kind)
		}
		o.Option = c.AddOption(o.Kind, t.size, t.volumeLimits, p.Braking.HeadroomPercent/100)
	}
}

func (o *Offer) appendLabels(signature []byte, keys []string) []byte {
	for _, key := range keys {
		if value, ok := o.Pool.Label(o.Type, o.Offering, key); ok {
			signature = append(append(signature, 1), value...)
		}
		signature = append(signature, 0)
	}
	return signature
}

// indexOffers drops the offers that cannot run their own DaemonSets, and lists the rest by kind.
func (a *OfferIndex) indexOffers(m *fit.Model, pools []*Pool) {
	a.ByKind = make([][]*Offer, m.NumKinds())
	for _, l := range labelSetsOf(pools) {
		for tier := range l.Tiers {
			l.Tiers[tier] = slices.DeleteFunc(l.Tiers[tier], func(o *Offer) bool {
				o.Room = m.OptionRoom(o.Option)
				return slices.Min(o.Room) < 0
			})
			for _, o := range l.Tiers[tier] {
				a.ByKind[o.Kind] = append(a.ByKind[o.Kind], o)
			}
		}
		l.SpotSamples = lo.UniqBy(l.Tiers[Spot], func(o *Offer) lo.Tuple2[fit.KindID, string] { return lo.T2(o.Kind, o.Zone) })
	}
	byPrice := func(a, b *Offer) int { return cmp.Compare(a.Cost, b.Cost) }
	for k, offers := range a.ByKind {
		if len(offers) > 0 {
			a.Launchable = append(a.Launchable, fit.KindID(k))
		}
		if !slices.IsSortedFunc(offers, byPrice) {
			slices.SortFunc(offers, CompareOffers)
		}
	}
}
