package pack

import "github.com/dovetail/dovetail/consolidation/internal/fit"

const (
	// sizesCompared is how many options of a shelf get a trial filling.
	sizesCompared = 3
	// latitude is how far the shape of some pods can be steered by picking among them.
	latitude = 1.15
	// oversize is the worth, as a multiple of the pods' value, from which an option is too large to be filled by some of them.
	oversize = 1.5
	// crowdedShare is the most of the pods' value that one bin takes, when some must go to others that also need filling.
	crowdedShare = 0.9
	// fussiness is the share of its own worth that a pod may strand, and still be chosen at first sight.
	fussiness = 0.05
)

// batch is some pods, with their totals.
type batch struct {
	pods  []fit.PodID
	load  fit.Vector
	value float64
}

func (b *batch) reset() {
	b.pods, b.value = b.pods[:0], 0
	clear(b.load)
}

func (b *batch) set(other *batch) {
	b.pods, b.value = append(b.pods[:0], other.pods...), other.value
	copy(b.load, other.load)
}

func (s *searcher) add(b *batch, p fit.PodID) {
	b.pods, b.value = append(b.pods, p), b.value+s.class(p).value
	b.load.Add(s.model.Requests(p))
}

// likelySizes returns the options that some of the suitable pods, the first among them, are likely to fill best.
func (s *searcher) likelySizes(sh *shelf, noise float64) (sizes [sizesCompared]*option) {
	b, options := &s.suitable, sh.menus[s.trial.terms.Menu]
	first, premium, most := s.model.Requests(b.pods[0]), s.island.premiumOf(b.load, b.value), b.value
	if s.crowding > 0 {
		most *= crowdedShare
	}
	var scores [sizesCompared]float64
	for _, o := range options {
		holdsAll := s.trial.caution.cushion == 0 && o.room.Holds(b.load)
		if holdsAll || o.worth*premium > oversize*b.value || !o.room.Holds(first) || !s.inStock(o) {
			continue
		}
		score := o.Price / min(s.island.likelyFill(o, b, latitude), most)
		if noise > 0 {
			score *= 1 + noise*s.random.Float64()/4
		}
		// An insertion sort, in which the worst falls off the end.
		for i := 0; i < sizesCompared && o != nil; i++ {
			if sizes[i] == nil || score < scores[i] {
				sizes[i], scores[i], o, score = o, score, sizes[i], scores[i]
			}
		}
	}
	s.work += workPerGlance * float64(len(options))
	return sizes
}

// fill chooses pods for the option: first those that keep its room in a usable shape, and then any that fit.
func (s *searcher) fill(o *option) {
	s.chosen.reset()
	s.skipped = s.skipped[:0]
	room := s.rest
	copy(room, o.room)
	room.Subtract(s.trial.cushion)
	_, spoilt := s.spoilage(room)
	for i, p := range s.suitable.pods {
		requests := s.model.Requests(p)
		if i > 0 && !room.Holds(requests) {
			continue
		}
		room.Subtract(requests)
		_, after := s.spoilage(room)
		if i > 0 && after-spoilt > fussiness*s.class(p).worth && !s.model.Solitary(p) {
			room.Add(requests)
			s.skipped = append(s.skipped, p)
			continue
		}
		spoilt = after
		s.add(&s.chosen, p)
	}
	for _, p := range s.skipped {
		if room.Holds(s.model.Requests(p)) {
			room.Subtract(s.model.Requests(p))
			s.add(&s.chosen, p)
		}
	}
	s.work += workPerSum * float64(len(s.suitable.pods))
}

// spoilage returns the worth of the room that is stranded, and that plus a warning of what is on the way to be.
func (s *searcher) spoilage(free fit.Vector) (stranded, spoilt float64) {
	_, stranded = s.island.split(free)
	if s.temper.steering == 0 {
		return stranded, stranded
	}
	return stranded, stranded + s.temper.steering*s.island.lopsidedness(free)
}
