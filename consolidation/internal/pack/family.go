package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// family is the options that are in the same place and admit the same pods. They differ in size and price alone.
type family struct {
	site fit.SiteID
	// options holds those that some menu has no better buy for, and menus the same by menu. All are cheapest first.
	options []*option
	menus   [Menus][]*option
	// bestBuys holds the options without a limit on stock, lowest premium first.
	bestBuys []*option
}

type option struct {
	*Option
	site fit.SiteID
	room fit.Vector // less any headroom
	// worth is that of its room, and premium its price over that.
	worth, premium float64
}

func (a *Appraisal) groupFamilies(reaches []*reach) {
	// Kinds that the same pods can reach get the same signature. A collision would only cost a failed trial.
	const mix = 0x9e3779b97f4a7c15
	signatures := make([]uint64, a.model.NumKinds())
	for i, r := range reaches {
		for _, k := range r.kinds {
			signatures[k] = (signatures[k] + uint64(i) + 1) * mix
		}
	}
	// A DaemonSet may hold a pod's host port on only some of the kinds that the pod can reach.
	for i, id := range a.movable {
		if c := &a.classes[id]; len(a.model.Pod(c.sample).HostPorts) > 0 {
			for _, k := range lo.Reject(c.reach.kinds, func(k fit.KindID, _ int) bool { return a.model.KindAdmits(k, c.sample) }) {
				signatures[k] = (signatures[k] + uint64(len(reaches)+i) + 1) * mix
			}
		}
	}
	type familyKey struct {
		island    *island
		site      fit.SiteID
		signature uint64
	}
	known, byKind := map[familyKey]*family{}, make([]*family, len(signatures))
	options := make([]option, len(a.Options))
	for i := range a.Options {
		o := &a.Options[i]
		k := a.model.OptionKind(o.ID)
		if signatures[k] == 0 {
			continue
		}
		if byKind[k] == nil {
			key := familyKey{a.islandOf[k], a.model.Site(k), signatures[k]}
			if known[key] == nil {
				known[key] = &family{site: key.site}
				key.island.families = append(key.island.families, known[key])
			}
			byKind[k] = known[key]
		}
		options[i] = a.newOption(o)
		byKind[k].options = append(byKind[k].options, &options[i])
	}
	for _, is := range a.islands {
		for _, fam := range is.families {
			fam.dropDominated()
		}
	}
	for _, r := range reaches {
		r.families = lo.Uniq(lo.FilterMap(r.kinds, func(k fit.KindID, _ int) (*family, bool) { return byKind[k], byKind[k] != nil }))
	}
}

func (a *Appraisal) newOption(o *Option) option {
	made := option{Option: o, site: a.model.Site(a.model.OptionKind(o.ID)), room: a.model.OptionRoom(o.ID)}
	if keep := a.model.OptionHeadroom(o.ID); keep != [2]int64{} && !a.unbraked {
		made.room = slices.Clone(made.room)
		for d, amount := range keep {
			made.room[d] = max(made.room[d]-amount, 0)
		}
	}
	return made
}

// dropDominated leaves out each option that is no larger than a cheaper one. Of EC2's 1,300 types, about 100 remain.
func (fam *family) dropDominated() {
	slices.SortStableFunc(fam.options, func(x, y *option) int { return cmp.Compare(x.Price, y.Price) })
	fam.options = slices.DeleteFunc(fam.options, func(o *option) bool {
		listed := false
		for menu, on := range o.On {
			if on && !dominated(o, fam.menus[menu]) {
				fam.menus[menu], listed = append(fam.menus[menu], o), true
			}
		}
		return !listed
	})
}

func dominated(o *option, cheaper []*option) bool {
	for _, other := range slices.Backward(cheaper) {
		if other.Stock == 0 && other.outbids(o) && other.room.Holds(o.room) {
			return true
		}
	}
	return false
}

// outbids reports whether the option, which is the cheaper one, is so in every command.
func (o *option) outbids(other *option) bool {
	return o.Group == other.Group || o.Group == 0 && o.Price <= other.Price-other.Rebate
}

func (fam *family) appraise(prices *resourcePrices) {
	fam.bestBuys = nil
	for _, o := range fam.options {
		o.worth = prices.worth(o.room)
		if o.Stock == 0 && o.worth > 0 {
			o.premium, fam.bestBuys = o.Price/o.worth, append(fam.bestBuys, o)
		}
	}
	slices.SortStableFunc(fam.bestBuys, func(x, y *option) int { return cmp.Compare(x.premium, y.premium) })
}

// premiumFor returns the lowest premium of an option that holds the requests, or infinity.
func (fam *family) premiumFor(requests fit.Vector) float64 {
	for _, o := range fam.bestBuys {
		if o.room.Holds(requests) {
			return o.premium
		}
	}
	return math.Inf(1)
}
