package market

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/scheduling"
)

// restriction is what a launch must meet.
type restriction struct {
	// onType and onOffering are conditions on labels that the catalog decides.
	onType, onOffering scheduling.Requirements
	// unknown are the pool's requirements on labels of the provider's that it does not.
	unknown scheduling.Requirements
	// within has, for each scope that is restricted, the values that are left.
	within map[nodelabel.Scope][]string
	images []scheduling.Requirements
	// shunned are the keys for which keepWhereKnown has narrowed a scope.
	shunned []string
	onSale  func() []Launch
}

func (b *Blueprint) learnRestrictions(s *survey) {
	b.within = map[nodelabel.Scope][]string{}
	b.onSale = sync.OnceValue(b.findOnSale) // the rounds of a simulation ask again and again
	for _, r := range b.template.Requirements {
		switch {
		case b.Decides(r.Key) && b.ByOffering(r.Key):
			b.onOffering = append(b.onOffering, r)
		case b.Decides(r.Key):
			b.onType = append(b.onType, r)
		case b.pool.Inferred || b.isCustom(r.Key) || r.Key == b.template.classKey() || slices.Contains(setByImage, nodelabel.Stable(r.Key)):
		default:
			b.unknown = append(b.unknown, r)
			b.keepToWitnesses(r)
		}
	}
	if len(b.class.Zones) > 0 {
		b.narrow(nodelabel.PerZone, b.class.Zones)
	}
	for _, image := range b.class.Images {
		b.images = append(b.images, lo.Filter(image, func(r scheduling.Requirement, _ int) bool { return b.Decides(r.Key) && !b.ByOffering(r.Key) }))
	}
	for _, scope := range b.ownScopes() {
		b.narrow(scope, lo.Map(b.witnesses, func(w *witness, _ int) string { return w.within(scope) }))
	}
	for _, key := range slices.Sorted(maps.Keys(b.learnt)) {
		b.keepWhereKnown(key, s)
	}
}

// keepWhereKnown is for a label that every witness has, and that holds only in their scopes. A new node
// outside those is taken to lack it, yet may not; so if a pod shuns the label, there is to be no such node.
func (b *Blueprint) keepWhereKnown(key string, s *survey) {
	label := b.learnt[key]
	if label.scope != nodelabel.PerPool && lo.EveryBy(b.witnesses, func(w *witness) bool { return lo.HasKey(w.Labels, key) }) &&
		lo.SomeBy(lo.Values(label.values), func(value string) bool { return s.asked().shuns(key, value) }) {
		b.narrow(label.scope, lo.Keys(label.values))
		b.shunned = append(b.shunned, key)
	}
}

// OwnTypesOnly reports whether the pool is a node group that launches more of what it has, wherever its cloud likes.
func (b *Blueprint) OwnTypesOnly() bool { return b.pool.IsGroup() && !lo.FromPtr(b.pool.Group).AnyType }

// ownScopes returns those in which the pool keeps to what its nodes have: a group does where its
// template lists nothing, and any pool keeps to its types if nothing else tells their size.
func (b *Blueprint) ownScopes() []nodelabel.Scope {
	return lo.Filter([]nodelabel.Scope{nodelabel.PerType, nodelabel.PerZone, nodelabel.PerCapacityType}, func(scope nodelabel.Scope, _ int) bool {
		return scope == nodelabel.PerType && b.kubelet.Computed ||
			b.OwnTypesOnly() && !b.template.lists(string(scope)) && !b.template.sets(string(scope))
	})
}

// keepToWitnesses leaves only the types, or zones, whose running nodes show that they meet a requirement.
func (b *Blueprint) keepToWitnesses(r scheduling.Requirement) {
	scope := unknownScope(r.Key)
	meet, fail := lo.FilterReject(b.witnesses, func(w *witness, _ int) bool { return r.Matches(w.Labels) })
	within := func(w *witness, _ int) string { return w.within(scope) }
	b.narrow(scope, lo.Without(lo.UniqMap(meet, within), lo.UniqMap(fail, within)...))
}

// unknownScope is what a requirement on a key that the catalog lacks is taken to choose between.
func unknownScope(key string) nodelabel.Scope {
	return cmp.Or(nodelabel.ScopeOf(key), nodelabel.PerType)
}

func (b *Blueprint) narrow(scope nodelabel.Scope, values []string) {
	if earlier, restricted := b.within[scope]; restricted {
		values = lo.Intersect(earlier, values)
	}
	b.within[scope] = slices.Compact(slices.Sorted(slices.Values(values)))
}

// Unknown returns the pool's requirements on labels that neither the catalog nor the pool can vouch for.
func (b *Blueprint) Unknown() scheduling.Requirements { return b.unknown }

// Allowed yields the offerings that the pool could launch if nothing were sold out, each with the index of its type.
func (b *Blueprint) Allowed() iter.Seq2[int, *cloudprovider.Offering] {
	return func(yield func(int, *cloudprovider.Offering) bool) {
		if b.classFault != nil || b.pool.Inferred && len(b.witnesses) == 0 {
			return
		}
		for i := range b.Types {
			t := &b.Types[i]
			if !b.passesType(t) {
				continue
			}
			for j := range t.Offerings {
				if o := &t.Offerings[j]; b.passesOffering(t, o) && !yield(i, o) {
					return
				}
			}
		}
	}
}

// Launch is an offering of a listing.
type Launch struct {
	*cloudprovider.Offering
	Cost   Money
	TypeID int32 // the index of its type
}

// OnSale returns those of the allowed offerings that can be launched: by price, type, zone and reservation. The caller must not change it.
func (b *Blueprint) OnSale() []Launch { return b.onSale() }

func (b *Blueprint) findOnSale() (launches []Launch) {
	for i, o := range b.Allowed() {
		if o.Launchable() {
			launches = append(launches, Launch{o, ToMoney(o.Price), int32(i)})
		}
	}
	slices.SortFunc(launches, func(x, y Launch) int {
		switch {
		case x.Cost != y.Cost:
			return cmp.Compare(x.Cost, y.Cost)
		case x.TypeID != y.TypeID:
			return cmp.Compare(b.Types[x.TypeID].Name, b.Types[y.TypeID].Name)
		}
		return cmp.Or(cmp.Compare(x.Zone, y.Zone), cmp.Compare(x.ReservationID, y.ReservationID))
	})
	return launches
}

func (b *Blueprint) passesType(t *cloudprovider.InstanceType) bool {
	boots := len(b.images) == 0 || slices.ContainsFunc(b.images, func(image scheduling.Requirements) bool { return b.meets(image, t, nil) })
	return boots && b.inScope(nodelabel.PerType, t.Name) && b.meets(b.onType, t, nil)
}

func (b *Blueprint) passesOffering(t *cloudprovider.InstanceType, o *cloudprovider.Offering) bool {
	for key, want := range b.template.Labels {
		if value, ok := catalogLabel(t, o, b.source(key)); ok && value != want {
			return false
		}
	}
	return b.inScope(nodelabel.PerZone, o.Zone) && b.inScope(nodelabel.PerCapacityType, string(CapacityType(o))) &&
		b.meets(b.onOffering, t, o) && (o.CapacityType != cloudprovider.Reserved || b.launchesInto(o.ReservationID))
}

func (b *Blueprint) inScope(scope nodelabel.Scope, value string) bool {
	values, restricted := b.within[scope]
	return !restricted || slices.Contains(values, value)
}

// meets tests a launch without building a node for it.
func (b *Blueprint) meets(requirements scheduling.Requirements, t *cloudprovider.InstanceType, o *cloudprovider.Offering) bool {
	for i := range requirements {
		r := &requirements[i]
		value, ok := b.Label(t, o, r.Key)
		switch {
		case !ok:
			ok = r.Matches(nil)
		case r.Operator == scheduling.In:
			ok = slices.Contains(r.Values, value)
		default:
			ok = r.Matches(map[string]string{r.Key: value})
		}
		if !ok {
			return false
		}
	}
	return true
}

// reservationMargin is how long before its reservation ends a node is no longer worth launching or filling.
const reservationMargin = time.Hour

func (b *Blueprint) launchesInto(reservation string) bool {
	return (b.class.Reservations == nil || lo.HasKey(b.class.Reservations, reservation)) && !b.Ending(reservation)
}

// Ending reports whether a reservation is about to take its nodes back, as a capacity block does.
func (b *Blueprint) Ending(reservation string) bool {
	end := b.class.Reservations[reservation]
	return !end.IsZero() && end.Sub(b.now) < reservationMargin
}
