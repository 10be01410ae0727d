package pack

import (
	"cmp"
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// These guesses work on totals alone, and so cost a small part of a trial.

const (
	// A load that is split over several bins is expected to lose splitLoss of its value, podLoss
	// of one pod's, and at each end lastBinLoss of the cheapest option's price.
	splitLoss   = 0.03
	podLoss     = 0.5
	lastBinLoss = 0.6
	// claimShare is how much of the doomed pods that have no hole yet one bin may count on.
	claimShare = 0.9
)

func (s *searcher) inStock(o *option) bool {
	if o.Stock == 0 {
		return true
	}
	left := o.Stock - s.sold[o.stock]
	for _, b := range s.trial.bins {
		if b.option == o {
			left--
		}
	}
	return left > 0
}

// cheapest returns the index of the first option that holds the load, or the number of options.
func (s *searcher) cheapest(options []*option, load fit.Vector) int {
	i := 0
	if s.stocked == 0 {
		// No option is worth more than its price, so the cheaper ones cannot hold it.
		i, _ = slices.BinarySearchFunc(options, s.island.worth(load)*(1-1e-6), func(o *option, worth float64) int { return cmp.Compare(o.Price, worth) })
	}
	for i < len(options) && (!options[i].room.Holds(load) || !s.inStock(options[i])) {
		i++
	}
	return i
}

// usableOn returns the value of the pods that later commands could add to the option.
func (s *searcher) usableOn(o *option, site fit.SiteID, load fit.Vector, premium float64) float64 {
	copy(s.free, o.room)
	s.free.Subtract(load)
	usable, _ := s.island.split(s.free)
	return min(usable*premium, max(claimShare*(s.outlook[site]-s.trial.value), 0))
}

// lossOfRest guesses what the bins for the pods outside the batch will lose.
func (s *searcher) lossOfRest(sh *shelf, b *batch) float64 {
	if len(b.pods) == len(s.all.pods) {
		return 0
	}
	copy(s.rest, s.all.load)
	s.rest.Subtract(b.load)
	value := s.all.value - b.value
	loss := s.likelyLoss(sh, s.trial.terms.Menu, s.rest, s.island.premiumOf(s.rest, value))
	if s.crowding > 1 {
		smallest := sh.menus[s.trial.terms.Menu][0].Price
		loss = max(loss, float64(s.crowding)*smallest*(1+lastBinLoss)-value)
	}
	return loss
}

// likelyLoss guesses, from totals alone, what it loses to hold a load on one option or on several.
func (s *searcher) likelyLoss(sh *shelf, menu Menu, load fit.Vector, premium float64) float64 {
	options, value := sh.menus[menu], premium*s.island.worth(load)
	loss := 2*lastBinLoss*options[0].Price + splitLoss*value + podLoss*value/float64(max(load[fit.Slots], 1))
	if i := s.cheapest(options, load); i < len(options) {
		loss = min(loss, options[i].Price-value-s.hopeAt(sh.site)*s.usableOn(options[i], sh.site, load, premium))
	}
	return loss
}
