package pack

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// These guesses work on totals alone, and so cost a small part of a trial.

const (
	// A load that is split over several bins is expected to lose splitLoss of its value,
	// podLoss of one pod's, and at each end lastBinLoss of the cheapest option's price.
	splitLoss   = 0.03
	podLoss     = 0.5
	lastBinLoss = 0.9
)

func (k *packer) inStock(o *option) bool {
	buys := func(b bin) bool { return b.option == o }
	return o.Stock == 0 || lo.CountBy(k.launched, buys)+lo.CountBy(k.trial.bins, buys) < o.Stock
}

// cheapest returns the index of the first option that holds the load, or the number of options.
func (k *packer) cheapest(options []*option, load fit.Vector) int {
	i := 0
	if !k.stocked {
		// No option is worth more than its price, so the cheaper ones cannot hold it.
		i, _ = slices.BinarySearchFunc(options, k.island.worth(load)*(1-1e-6), func(o *option, worth float64) int { return cmp.Compare(o.Price, worth) })
	}
	for i < len(options) && (!options[i].room.Holds(load) || !k.inStock(options[i])) {
		i++
	}
	return i
}

// lossOfRest guesses what the bins for the pods outside the set will lose.
func (k *packer) lossOfRest(fam *family, b *podSet) float64 {
	if len(b.pods) == len(k.all.pods) || k.trial.mode.greedy {
		return 0
	}
	copy(k.rest, k.all.load)
	k.rest.Subtract(b.load)
	return k.likelyLoss(fam, k.trial.terms.Menu, k.rest, k.island.premiumOf(k.rest, k.all.value-b.value))
}

// likelyLoss guesses, from totals alone, what it loses to hold a load on one option or on several.
func (k *packer) likelyLoss(fam *family, menu Menu, load fit.Vector, premium float64) float64 {
	options, value := fam.menus[menu], premium*k.island.worth(load)
	loss := 2*lastBinLoss*options[0].Price + splitLoss*value + podLoss*value/float64(max(load[fit.Slots], 1))
	if i := k.cheapest(options, load); i < len(options) {
		loss = min(loss, options[i].Price-value)
	}
	return loss
}
