package pack

import "github.com/dovetail/dovetail/consolidation/internal/fit"

const (
	// sizesCompared is how many options of a family get a trial filling.
	sizesCompared = 3
	// mixFreedom is how far the shape of some pods can be steered by picking among them.
	mixFreedom = 1.15
	// oversize is the worth, as a multiple of the pods' value, from which an option is too large to be filled by some of them.
	oversize = 1.5
	// crowdedShare is the most of the pods' value that one bin takes, when some must go to others that also need filling.
	crowdedShare = 0.9
	// maxMisfit is the share of its own worth that a pod may strand, and still be chosen at first sight.
	maxMisfit = 0.05
)

// podSet is some pods, with their totals.
type podSet struct {
	pods  []fit.PodID
	load  fit.Vector
	value float64
}

func (b *podSet) reset() {
	b.pods, b.value = b.pods[:0], 0
	clear(b.load)
}

func (b *podSet) set(other *podSet) {
	b.pods, b.value = append(b.pods[:0], other.pods...), other.value
	copy(b.load, other.load)
}

func (k *packer) add(b *podSet, p fit.PodID) {
	b.pods, b.value = append(b.pods, p), b.value+k.class(p).value
	b.load.Add(k.model.Requests(p))
}

// likelySizes returns the options that some of the suitable pods, the first among them, are likely to fill best.
func (k *packer) likelySizes(fam *family, noise float64) (sizes [sizesCompared]*option) {
	b, options := &k.suitable, fam.menus[k.trial.terms.Menu]
	first, premium, most := k.model.Requests(b.pods[0]), k.island.premiumOf(b.load, b.value), b.value
	if k.crowding > 0 {
		most *= crowdedShare
	}
	var scores [sizesCompared]float64
	for _, o := range options {
		holdsAll := k.trial.mode.cushion == 0 && o.room.Holds(b.load)
		if holdsAll || o.worth*premium > oversize*b.value || !o.room.Holds(first) || !k.inStock(o) {
			continue
		}
		score := o.Price / min(k.island.likelyFill(o, b, mixFreedom), most)
		if noise > 0 {
			score *= 1 + noise*k.random.Float64()/4
		}
		// An insertion sort, in which the worst falls off the end.
		for i := 0; i < sizesCompared && o != nil; i++ {
			if sizes[i] == nil || score < scores[i] {
				sizes[i], scores[i], o, score = o, score, sizes[i], scores[i]
			}
		}
	}
	k.trial.work += workPerGlance * float64(len(options))
	return sizes
}

// fill chooses pods for the option: first those that keep its room in a usable shape, and then any that fit.
func (k *packer) fill(o *option) {
	k.chosen.reset()
	k.skipped = k.skipped[:0]
	room := k.rest
	copy(room, o.room)
	room.Subtract(k.trial.cushion)
	_, misfit := k.misfit(room)
	for i, p := range k.suitable.pods {
		requests := k.model.Requests(p)
		if i > 0 && !room.Holds(requests) {
			continue
		}
		room.Subtract(requests)
		_, after := k.misfit(room)
		if i > 0 && after-misfit > maxMisfit*k.class(p).worth && !k.model.Solitary(p) {
			room.Add(requests)
			k.skipped = append(k.skipped, p)
			continue
		}
		misfit = after
		k.add(&k.chosen, p)
	}
	for _, p := range k.skipped {
		if room.Holds(k.model.Requests(p)) {
			room.Subtract(k.model.Requests(p))
			k.add(&k.chosen, p)
		}
	}
	k.trial.work += workPerSum * float64(len(k.suitable.pods))
}

// misfit returns the worth of the room that is stranded, and that plus a warning of what is on the way to be.
func (k *packer) misfit(free fit.Vector) (stranded, misfit float64) {
	_, stranded = k.island.split(free)
	if k.thresholds.steering == 0 {
		return stranded, stranded
	}
	return stranded, stranded + k.thresholds.steering*k.island.imbalance(free)
}
