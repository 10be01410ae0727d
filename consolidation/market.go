package consolidation

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/fit"
	"github.com/dovetail/dovetail/internal/parallel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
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

// market is all that the pools can launch.
type market struct {
	offers []*offer // by fit.OptionID
	// byKind lists the offers of each kind by price, and launchable the kinds that have any.
	byKind     [][]*offer
	launchable []fit.KindID
}

// offer is an offering as one pool would launch it.
type offer struct {
	*cloudprovider.Offering
	of     *cloudprovider.InstanceType
	pool   *pool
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
		return cmp.Or(cmp.Compare(a.of.Name, b.of.Name), cmp.Compare(a.pool.index, b.pool.index))
	}
	return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.shelf, b.shelf),
		cmp.Compare(a.ReservationID, b.ReservationID), cmp.Compare(a.pool.index, b.pool.index))
}

// listOffers finds the offerings that each pool allows.
func (r *run) listOffers() {
	parallel.For(len(r.pools), parallel.Workers(len(r.pools)/4), func(_, i int) {
		if p := r.pools[i]; p.launches() && !r.overdue() {
			p.listOffers()
		}
	})
}

func (p *pool) listOffers() {
	typeSieve, offeringSieve := p.sieves()
	var allowed []int
	most := 0
	for i := range p.types {
		if typeSieve.passes(&p.types[i], nil) {
			allowed, most = append(allowed, i), most+len(p.types[i].Offerings)
		}
	}
	p.offers = make([]offer, 0, most)
	for _, i := range allowed {
		t := &p.types[i]
		for j := range t.Offerings {
			if o := &t.Offerings[j]; o.Launchable() && offeringSieve.passes(t, o) {
				shelf := slices.Index(capacityTypes[:], capacityTypeOf(o))
				p.offers = append(p.offers, offer{Offering: o, of: t, pool: p, price: toMoney(o.Price), typeID: int32(i), shelf: int8(shelf)})
			}
		}
	}
	for i := range p.offers {
		p.shelves[p.offers[i].shelf] = append(p.shelves[p.offers[i].shelf], &p.offers[i])
	}
	for _, shelf := range p.shelves {
		slices.SortFunc(shelf, compareOffers)
	}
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
	count := lo.SumBy(r.pools, func(p *pool) int { return len(p.offers) })
	c.ExpectOptions(count)
	r.offers = make([]*offer, 0, count)
	for _, p := range r.pools {
		if len(p.offers) > 0 && !r.overdue() {
			r.addOptionsOf(p, c)
		}
	}
}

func (r *run) addOptionsOf(p *pool, c *fit.Compiler) {
	keys := lo.Map(c.NodeKeys(), func(key string, _ int) string { return stableKey(key) })
	offeringKeys, typeKeys := lo.FilterReject(keys, func(key string, _ int) bool { return p.byOffering[key] })
	// What the offers of one type share is worked out once.
	type common struct {
		size      fit.Vector
		signature []byte
	}
	types, kinds, observed := make([]common, len(p.types)), map[string]fit.KindID{}, p.observedAllocatable()
	var signature []byte
	for _, shelf := range p.shelves {
		for _, o := range shelf {
			t := &types[o.typeID]
			if t.size == nil {
				*t = common{c.Vector(lowered(o.of.Allocatable, observed[o.of])), o.appendLabels(nil, typeKeys)}
			}
			signature = o.appendLabels(append(signature[:0], t.signature...), offeringKeys)
			var known bool
			if o.kind, known = kinds[string(signature)]; !known {
				o.kind = c.AddKind(p.newNode("", o.of, o.Offering).Labels, p.Template.Taints)
				kinds[string(signature)], p.kinds = o.kind, append(p.kinds, o.kind)
			}
			o.option = c.AddOption(o.kind, t.size, o.of.VolumeLimits, p.brakes.HeadroomPercent/100)
			r.offers = append(r.offers, o)
		}
	}
}

func (o *offer) appendLabels(signature []byte, keys []string) []byte {
	for _, key := range keys {
		if value, ok := catalogLabel(o.of, o.Offering, key); ok {
			signature = append(append(signature, 1), value...)
		}
		signature = append(signature, 0)
	}
	return signature
}

// observedAllocatable returns, by type, the least that the pool's running nodes have of each resource.
// It corrects a catalog that does not know the pool's kubelet settings.
func (p *pool) observedAllocatable() map[*cloudprovider.InstanceType]scheduling.Resources {
	observed := map[*cloudprovider.InstanceType]scheduling.Resources{}
	for _, n := range p.nodes {
		if n.instanceType != nil && n.initialized && !n.NotReady && n.Invalid == "" {
			least := observed[n.instanceType]
			if least == nil {
				least = n.instanceType.Allocatable
			}
			observed[n.instanceType] = lowered(least, n.Allocatable)
		}
	}
	return observed
}

// lowered returns amounts, cut to those that limit lists. It copies only if it must.
func lowered(amounts, limit scheduling.Resources) scheduling.Resources {
	result, copied := amounts, false
	for name, most := range limit {
		if most < amounts[name] {
			if !copied {
				result, copied = maps.Clone(amounts), true
			}
			result[name] = most
		}
	}
	return result
}

// stockShelves drops the offers that cannot run their own DaemonSets, and indexes the rest by kind.
func (r *run) stockShelves() {
	r.byKind = make([][]*offer, r.model.NumKinds())
	for _, p := range r.pools {
		for s := range p.shelves {
			p.shelves[s] = slices.DeleteFunc(p.shelves[s], func(o *offer) bool {
				o.room = r.model.OptionRoom(o.option)
				return slices.Min(o.room) < 0
			})
			for _, o := range p.shelves[s] {
				r.byKind[o.kind] = append(r.byKind[o.kind], o)
			}
		}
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
	for _, p := range r.pools {
		type outlet struct {
			kind fit.KindID
			zone string
		}
		p.noSpot = p.forbidsSpot()
		seen := map[outlet]bool{}
		for _, o := range p.shelves[spotShelf] {
			if at := (outlet{o.kind, o.Zone}); !seen[at] {
				seen[at], p.spotOutlets = true, append(p.spotOutlets, o)
			}
		}
	}
}
