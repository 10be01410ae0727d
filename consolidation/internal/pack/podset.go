package pack

import "github.com/dovetail/dovetail/consolidation/internal/fit"

const (
	// sizesCompared is how many options of a family get a trial filling.
	sizesCompared = 3
	// firstPickStranding is the share of its own worth that a pod may strand, and still be among the first picks for a bin.
	firstPickStranding = 0.05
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
func (k *packer) likelySizes(fam *family) (sizes [sizesCompared]*option) {
	b, options := &k.suitable, fam.menus[k.trial.terms.Menu]
	first := k.model.Requests(b.pods[0])
	var scores [sizesCompared]float64
	for _, o := range options {
		holdsAll := k.trial.mode.cushion == 0 && o.room.Holds(b.load)
		if holdsAll || !o.room.Holds(first) || !k.inStock(o) {
			continue
		}
		score := k.trial.priceOf(o) / k.island.likelyFill(o, b)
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
	_, stranded := k.island.split(room)
	for i, p := range k.suitable.pods {
		requests := k.model.Requests(p)
		if i > 0 && !room.Holds(requests) {
			continue
		}
		room.Subtract(requests)
		_, after := k.island.split(room)
		if i > 0 && after-stranded > firstPickStranding*k.class(p).worth && !k.model.Solitary(p) {
			room.Add(requests)
			k.skipped = append(k.skipped, p)
			continue
		}
		stranded = after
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
