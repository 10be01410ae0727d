package method

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/pack"
	"github.com/dovetail/dovetail/consolidation/internal/place"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// This file packs waiting pods onto new nodes.

// draftsFor returns drafts like d for the pods, most important first, and those of the pods that some node on offer could hold.
func (v *provider) draftsFor(d command.Draft, pods []fit.PodID) (drafts []command.Draft, servable []fit.PodID) {
	options := v.optionsToLaunch(&d)
	sites := lo.SliceToMap(lo.UniqBy(pods, v.Model.Class), func(p fit.PodID) (fit.ClassID, []pack.Option) {
		return v.Model.Class(p), v.cheapestBySite(options, p)
	})
	servable = lo.Filter(pods, func(p fit.PodID, _ int) bool { return len(sites[v.Model.Class(p)]) > 0 })
	if len(servable) == 0 {
		return nil, nil
	}
	for _, d.Change = range v.parts(v.packOnto(options, sites, servable)) {
		if d.Change = v.ordered(d.Change); len(d.Change.Bins) > 0 {
			drafts = append(drafts, d)
		}
	}
	priority := func(d command.Draft) int32 {
		return lo.Max(lo.Map(d.Pods(), func(p fit.PodID, _ int) int32 { return v.Model.Pod(p).Priority }))
	}
	slices.SortStableFunc(drafts, func(a, b command.Draft) int { return cmp.Compare(priority(b), priority(a)) })
	return drafts, servable
}

// cheapestBySite returns, cheapest first, one option that would take the pod in each site that has any.
func (v *provider) cheapestBySite(options []pack.Option, p fit.PodID) []pack.Option {
	takers := lo.Filter(options, func(o pack.Option, _ int) bool {
		offer := v.Offers[o.ID]
		return offer.Room.Holds(v.Model.Requests(p)) && v.Model.KindAdmits(offer.Kind, p)
	})
	slices.SortStableFunc(takers, func(a, b pack.Option) int { return cmp.Compare(a.Price, b.Price) })
	return lo.UniqBy(takers, func(o pack.Option) fit.SiteID { return v.Model.Site(v.Offers[o.ID].Kind) })
}

// packOnto first finds a site for each pod whose zone matters, as if nodes came in any size, and then has the packer choose the nodes.
// Such a pod may fit on a node that exists, once others have evened out its spread.
func (v *provider) packOnto(options []pack.Option, sites map[fit.ClassID][]pack.Option, pods []fit.PodID) fit.Change {
	t := place.Begin(v.State, v.Index(snapshot.AnyMethod), &fit.Change{}, false)
	defer t.End()
	zonal, waiting := lo.FilterReject(pods, func(p fit.PodID, _ int) bool { return v.Model.Zonal(p) })
	// A spread counts only the zones that have a node, and is meant for all that could.
	for _, o := range lo.Uniq(lo.FlatMap(zonal, func(p fit.PodID, _ int) []pack.Option { return sites[v.Model.Class(p)] })) {
		v.State.Launch(o.ID, nil)
	}
	place.All(v.Model, zonal, t.OnNodes, func(p fit.PodID) bool {
		return slices.ContainsFunc(sites[v.Model.Class(p)], func(o pack.Option) bool {
			mark := v.State.Mark()
			if n := v.State.Launch(o.ID, nil); v.State.Fits(p, n) {
				v.State.Place(p, n)
				waiting = append(waiting, p)
				return true
			}
			v.State.Rollback(mark)
			return false
		})
	})
	problem := pack.Problem{State: v.State, Nodes: make([]pack.Node, len(v.Nodes)), Options: options, Waiting: waiting}
	change := pack.House(problem, lo.Ternary(v.together, 1, math.MaxInt))
	change.Moves = append(t.Moves, change.Moves...)
	return change
}

// parts splits the change into one for each bin, so that a launch that fails takes no other with it.
// The bins of pods whose zone matters stay together, as each may rest on the others.
func (v *provider) parts(whole fit.Change) []fit.Change {
	zonal := map[fit.Target]bool{}
	for _, mv := range whole.Moves {
		zonal[mv.To] = zonal[mv.To] || v.Model.Zonal(mv.Pod)
	}
	partOf := func(mv fit.Move) fit.Target { return lo.Ternary(zonal[mv.To], 0, mv.To) }
	return lo.Map(lo.PartitionBy(whole.Moves, partOf), func(moves []fit.Move, _ int) fit.Change { return keeping(whole, moves) })
}

// ordered returns the change with its moves in an order in which they pass, and without those that pass in none.
func (v *provider) ordered(c fit.Change) fit.Change {
	targets := lo.SliceToMap(c.Moves, func(mv fit.Move) (fit.PodID, fit.Target) { return mv.Pod, mv.To })
	t := place.Begin(v.State, nil, &c, false)
	defer t.End()
	place.All(v.Model, lo.Map(c.Moves, func(mv fit.Move, _ int) fit.PodID { return mv.Pod }), func(p fit.PodID) bool { return t.On(p, targets[p]) })
	return keeping(c, t.Moves)
}

// keeping returns the change that has only these of c's moves, and the bins that they go to.
func keeping(c fit.Change, moves []fit.Move) (part fit.Change) {
	renamed := map[fit.Target]fit.Target{}
	for _, mv := range moves {
		if bin, toBin := mv.To.Bin(); toBin && !lo.HasKey(renamed, mv.To) {
			renamed[mv.To], part.Bins = fit.ToBin(len(part.Bins)), append(part.Bins, c.Bins[bin])
		}
		part.Moves = append(part.Moves, fit.Move{Pod: mv.Pod, To: lo.ValueOr(renamed, mv.To, mv.To)})
	}
	return part
}
