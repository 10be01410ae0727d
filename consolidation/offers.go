package consolidation

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/internal/parallel"
	"github.com/dovetail/dovetail/nodepool"
)

// A pool has one shelf of offers for each capacity type. Replacements come from the first that passes.
const (
	reservedShelf = iota
	spotShelf
	onDemandShelf
)

var capacityTypes = [...]cloudprovider.CapacityType{
	reservedShelf: cloudprovider.Reserved, spotShelf: cloudprovider.Spot, onDemandShelf: cloudprovider.OnDemand,
}

// assortment is all that the pools can launch.
type assortment struct {
	offers []*offer // by fit.OptionID
	// byKind lists the offers of each kind by price, and launchable the kinds that have any.
	byKind     [][]*offer
	launchable []fit.KindID
}

// A line is what a pool can launch with one choice of its custom labels. Most pools have one. A replacement keeps to one.
type line struct {
	pool    *pool
	custom  map[string]string
	rank    int     // among the pool's lines
	offers  []offer // in the catalog's order
	shelves [len(capacityTypes)][]*offer
	kinds   []fit.KindID // that they become
	// spotOutlets has one spot offer of each kind and zone.
	spotOutlets []*offer
}

// offer is an offering as one pool would launch it.
type offer struct {
	*cloudprovider.Offering
	of     *cloudprovider.InstanceType
	pool   *pool
	line   *line
	price  money
	room   fit.Vector
	option fit.OptionID
	kind   fit.KindID
	typeID int32 // its index in the pool's types
	shelf  int8
}

func (o *offer) launch() Launch {
	return Launch{o.of.Name, o.Zone, capacityTypes[o.shelf], o.price.float(), o.ReservationID}
}

func (o *offer) String() string { return o.of.Name + " at " + o.price.String() }

func compareOffers(a, b *offer) int {
	if a.price != b.price {
		return cmp.Compare(a.price, b.price)
	}
	if a.of != b.of {
		return cmp.Or(cmp.Compare(a.of.Name, b.of.Name), cmp.Compare(a.pool.index, b.pool.index), cmp.Compare(a.line.rank, b.line.rank))
	}
	return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.shelf, b.shelf),
		cmp.Compare(a.ReservationID, b.ReservationID), cmp.Compare(a.pool.index, b.pool.index), cmp.Compare(a.line.rank, b.line.rank))
}

// listOffers finds the offerings that each pool allows.
func (r *run) listOffers() {
	parallel.For(len(r.pools), parallel.Workers(len(r.pools)/4), func(_, i int) {
		if p := r.pools[i]; p.launches() && !r.DeleteOnly && !r.overdue() {
			p.listOffers(r.customsOf(p))
		}
	})
}

// customsOf adds to the pool's own those that the command being validated was planned with.
func (r *run) customsOf(p *pool) []map[string]string {
	customs := slices.Clip(p.Customs())
	for _, rep := range lo.FromPtr(r.validating).Replacements {
		custom, allowed := p.Custom(rep.Labels)
		if rep.NodePool == p.Name && allowed && !slices.ContainsFunc(customs, func(known map[string]string) bool { return maps.Equal(known, custom) }) {
			customs = append(customs, custom)
		}
	}
	return customs
}

func (p *pool) listOffers(customs []map[string]string) {
	var offers []offer
	for i, o := range p.Allowed() {
		if o.Launchable() {
			shelf := slices.Index(capacityTypes[:], market.CapacityType(o))
			offers = append(offers, offer{Offering: o, of: &p.Types[i], pool: p, price: toMoney(o.Price), typeID: int32(i), shelf: int8(shelf)})
		}
	}
	for rank, custom := range customs {
		l := &line{pool: p, custom: custom, rank: rank, offers: offers}
		if rank > 0 {
			l.offers = slices.Clone(offers)
		}
		for i := range l.offers {
			o := &l.offers[i]
			o.line, l.shelves[o.shelf] = l, append(l.shelves[o.shelf], o)
		}
		for _, shelf := range l.shelves {
			slices.SortFunc(shelf, compareOffers)
		}
		p.lines = append(p.lines, l)
	}
}

// firstShelves returns what the pool launches when no pod has a say in its labels.
func (p *pool) firstShelves() []*offer {
	if len(p.lines) == 0 {
		return nil
	}
	return slices.Concat(p.lines[0].shelves[:]...)
}

func (r *run) allLines() []*line {
	return lo.FlatMap(r.pools, func(p *pool, _ int) []*line { return p.lines })
}

// forbidsSpot reports whether the pool's requirements rule spot out, as opposed to its being sold out.
func (p *pool) forbidsSpot() bool {
	if value, ok := p.Template.Labels[nodepool.LabelCapacityType]; ok {
		return value != string(cloudprovider.Spot)
	}
	return !p.Template.Requirements.Allowed(nodepool.LabelCapacityType).Has(string(cloudprovider.Spot))
}

// addOptions tells the compiler what each offer would become.
func (r *run) addOptions(c *fit.Compiler) {
	lines := r.allLines()
	count := lo.SumBy(lines, func(l *line) int { return len(l.offers) })
	c.ExpectOptions(count)
	r.offers = make([]*offer, 0, count)
	for _, l := range lines {
		if len(l.offers) > 0 && !r.overdue() {
			r.addOptionsOf(l, c)
		}
	}
}

func (r *run) addOptionsOf(l *line, c *fit.Compiler) {
	p := l.pool
	offeringKeys, typeKeys := lo.FilterReject(c.NodeKeys(), func(key string, _ int) bool { return p.ByOffering(key) })
	// What the offers of one type share is worked out once.
	type common struct {
		size         fit.Vector
		volumeLimits map[string]int
		signature    []byte
	}
	types, kinds := make([]common, len(p.Types)), map[string]fit.KindID{}
	var signature []byte
	for _, o := range slices.Concat(l.shelves[:]...) {
		t := &types[o.typeID]
		if t.size == nil {
			*t = common{c.Vector(p.Allocatable(o.of)), p.VolumeLimits(o.of), o.appendLabels(nil, typeKeys)}
			if p.Witnessed(o.of) {
				t.signature = append(t.signature, o.of.Name...)
			}
		}
		signature = o.appendLabels(append(signature[:0], t.signature...), offeringKeys)
		var known bool
		if o.kind, known = kinds[string(signature)]; !known {
			n := market.AsScheduled(lo.ToPtr(p.NewNode("", o.of, o.Offering, l.custom)))
			o.kind = c.AddKind(n, p.AgentsOn(n)...)
			kinds[string(signature)], l.kinds = o.kind, append(l.kinds, o.kind)
		}
		o.option = c.AddOption(o.kind, t.size, t.volumeLimits, p.brakes.HeadroomPercent/100)
		r.offers = append(r.offers, o)
	}
}

func (o *offer) appendLabels(signature []byte, keys []string) []byte {
	for _, key := range keys {
		if value, ok := o.pool.Label(o.of, o.Offering, key); ok {
			signature = append(append(signature, 1), value...)
		}
		signature = append(signature, 0)
	}
	return signature
}

// stockShelves drops the offers that cannot run their own DaemonSets, and indexes the rest by kind.
func (r *run) stockShelves() {
	r.byKind = make([][]*offer, r.model.NumKinds())
	for _, l := range r.allLines() {
		for s := range l.shelves {
			l.shelves[s] = slices.DeleteFunc(l.shelves[s], func(o *offer) bool {
				o.room = r.model.OptionRoom(o.option)
				return slices.Min(o.room) < 0
			})
			for _, o := range l.shelves[s] {
				r.byKind[o.kind] = append(r.byKind[o.kind], o)
			}
		}
		type outlet struct {
			kind fit.KindID
			zone string
		}
		l.spotOutlets = lo.UniqBy(l.shelves[spotShelf], func(o *offer) outlet { return outlet{o.kind, o.Zone} })
		l.pool.noSpot = l.pool.forbidsSpot()
	}
	byPrice := func(a, b *offer) int { return cmp.Compare(a.price, b.price) }
	for k, offers := range r.byKind {
		if len(offers) > 0 {
			r.launchable = append(r.launchable, fit.KindID(k))
			if !slices.IsSortedFunc(offers, byPrice) {
				slices.SortFunc(offers, compareOffers)
			}
		}
	}
}
