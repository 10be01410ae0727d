package pack

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// House launches up to maxBins options of the first menu for as many of the waiting pods as it can. Some option must hold each of them.
//
// A pod whose zone matters to others must be in the state already, on a node that stands for its site. The pods of
// one site are packed while those of the others stay put, so the moves are in no order in which they would pass.
func House(p Problem, maxBins int) fit.Change {
	a := newAppraisal(p, false)
	a.setValues()
	a.rankClasses()
	k := newPacker(a, p.State.Clone())
	k.sites = lo.FilterSliceToMap(p.Waiting, func(pod fit.PodID) (fit.PodID, fit.SiteID, bool) {
		if !a.model.Zonal(pod) {
			return pod, 0, false
		}
		return pod, a.model.Site(p.State.Kind(p.State.At(pod))), true
	})
	t := k.begin(nil, Terms{MaxBins: maxBins}, packMode{})
	ranked := slices.SortedFunc(slices.Values(p.Waiting), func(x, y fit.PodID) int { return cmp.Or(cmp.Compare(a.class(x).rank, a.class(y).rank), int(x-y)) })
	for _, pods := range lo.PartitionBy(ranked, func(pod fit.PodID) *island { return a.class(pod).island }) {
		k.open(a.class(pods[0]).island)
		k.island.measureYields(a)
		zonal, free := lo.FilterReject(pods, func(pod fit.PodID, _ int) bool { return a.model.Zonal(pod) })
		for _, local := range lo.PartitionBy(zonal, k.siteOf) {
			for _, pod := range local {
				k.state.Lift(pod)
			}
			free = k.houseAll(append(local, free...), a.model.Zonal)
		}
		k.houseAll(free, func(fit.PodID) bool { return true })
	}
	return fit.Change{Moves: t.moves, Bins: lo.Map(t.bins, func(b bin, _ int) fit.Bin { return fit.Bin{Option: b.ID} })}
}

// houseAll launches bins until the pods that are due have a place or are given up, and returns the others that have none.
func (k *packer) houseAll(pods []fit.PodID, due func(fit.PodID) bool) []fit.PodID {
	for slices.ContainsFunc(pods, due) && len(k.trial.bins) < k.trial.terms.MaxBins {
		before := len(pods)
		if pods = k.launchBest(pods, true); len(pods) == before {
			hopeless := k.model.Class(k.leadOf(pods, true))
			pods = slices.DeleteFunc(pods, func(p fit.PodID) bool { return k.model.Class(p) == hopeless })
		}
	}
	return slices.DeleteFunc(pods, due)
}
