package pack

import (
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// covering is the memory in which cover works.
type covering struct {
	// all is the pods that have no place yet, suitable those that one family could take, and chosen those for one option.
	all, suitable, chosen podSet
	rest, padded          fit.Vector
	skipped               []fit.PodID
	best                  filling
}

// filling is an option with the pods for it. Its score is its loss, plus that expected of the pods left over.
type filling struct {
	podSet
	option *option
	score  float64
}

func newCovering(a *Appraisal) covering {
	empty := func() podSet { return podSet{load: a.vector()} }
	return covering{all: empty(), suitable: empty(), chosen: empty(), best: filling{podSet: empty()}, rest: a.vector(), padded: a.vector()}
}

// cover launches one bin after another, until all the pods are placed.
func (k *packer) cover(pods []fit.PodID) bool {
	for len(pods) > 0 {
		if len(k.trial.bins) >= k.trial.terms.MaxBins {
			return false
		}
		before := len(pods)
		if pods = k.launchBest(pods, true, false); len(pods) == before {
			return false
		}
	}
	return true
}

// launchBest adds the bin that loses least, if there is one, and returns the pods that still have no place.
// It weighs bins that keep the pods in their sites, or that need not, or both.
func (k *packer) launchBest(pods []fit.PodID, sameSites ...bool) []fit.PodID {
	k.all.reset()
	for _, p := range pods {
		k.add(&k.all, p)
	}
	k.best.option, k.best.score = nil, math.Inf(1)
	for _, sameSite := range sameSites {
		if k.best.option == nil || slices.ContainsFunc(pods, k.model.Zonal) {
			for _, fam := range k.familiesFor(pods, sameSite) {
				k.weighFamily(fam, sameSite)
			}
		}
	}
	if k.best.option == nil {
		return pods
	}
	return k.launch(pods)
}

// familiesFor returns the families for the pod that has the least choice.
func (k *packer) familiesFor(pods []fit.PodID, sameSite bool) []*family {
	lead := k.leadOf(pods, sameSite)
	return lo.Filter(k.class(lead).reach.families, func(fam *family, _ int) bool {
		return len(fam.menus[k.trial.terms.Menu]) > 0 && (!sameSite || !k.changesSite(lead, fam.site))
	})
}

func (k *packer) leadOf(pods []fit.PodID, sameSite bool) fit.PodID {
	lead := pods[0]
	for _, p := range pods {
		if k.model.Zonal(p) && sameSite {
			return p
		}
		if len(k.class(p).reach.families) < len(k.class(lead).reach.families) {
			lead = p
		}
	}
	return lead
}

// weighFamily improves k.best with what the family offers: one option for all the pods that suit it, or one for some of them.
func (k *packer) weighFamily(fam *family, sameSite bool) {
	t := &k.trial
	k.findSuitable(fam, sameSite)
	if len(k.suitable.pods) == 0 {
		return
	}
	last := len(t.bins) == t.terms.MaxBins-1
	if last && len(k.suitable.pods) < len(k.all.pods) {
		return
	}
	k.weighPods(fam, &k.suitable)
	if last || len(k.suitable.pods) == 1 || t.mode.single {
		return
	}
	for _, o := range k.likelySizes(fam) {
		if o != nil {
			k.fill(o)
			k.weighPods(fam, &k.chosen)
		}
	}
}

// findSuitable collects the pods that could share a node of the family, if it had no bounds.
func (k *packer) findSuitable(fam *family, sameSite bool) {
	defer k.state.Rollback(k.state.Mark())
	menu := fam.menus[k.trial.terms.Menu]
	n := k.state.Launch(menu[len(menu)-1].ID, k.boundless)
	k.suitable.reset()
	k.skipped = k.skipped[:0]
	take := func(p fit.PodID) bool {
		if sameSite && k.changesSite(p, fam.site) || !k.state.Fits(p, n) {
			return false
		}
		k.add(&k.suitable, p)
		if k.model.Topological(p) {
			k.state.Place(p, n)
		}
		return true
	}
	for _, p := range k.all.pods {
		if !take(p) && k.model.Affine(p) {
			k.skipped = append(k.skipped, p) // the pod that it needs may come later
		}
	}
	for _, p := range k.skipped {
		take(p)
	}
	k.trial.work += workPerFilter * float64(len(k.all.pods))
}

// weighPods makes the set k.best, with the option that suits it, if that is an improvement.
func (k *packer) weighPods(fam *family, b *podSet) {
	t, options := &k.trial, fam.menus[k.trial.terms.Menu]
	need := k.padded
	copy(need, b.load)
	if len(b.pods) > 1 {
		need.Add(t.cushion)
	}
	first := k.cheapest(options, need)
	if first == len(options) || len(b.pods) == 0 {
		return
	}
	rest := k.lossOfRest(fam, b)
	lowest := math.Inf(1)
	for _, o := range options[first:] {
		if o.Price >= lowest && t.pricing == nil {
			break
		}
		if o.Price-o.Rebate >= lowest || !o.room.Holds(need) || !k.inStock(o) {
			continue
		}
		lowest = min(lowest, t.priceOf(o))
		if score := lowest - b.value + rest; score < k.best.score {
			k.best.option, k.best.score = o, score
			k.best.set(b)
		}
	}
}

// launch makes k.best a bin of the trial, and returns the pods that still have no place.
func (k *packer) launch(pods []fit.PodID) []fit.PodID {
	t, f := &k.trial, &k.best
	n := k.state.Launch(f.option.ID, nil)
	k.chosen.reset()
	for _, p := range f.pods {
		if k.state.Fits(p, n) {
			k.place(p, n, fit.ToBin(len(t.bins)), f.option.site)
			k.add(&k.chosen, p)
		}
	}
	b := bin{option: f.option}
	if t.mode.cushion > 0 {
		b.spare = slices.Clone(f.option.room)
		b.spare.Subtract(k.chosen.load)
		// Of resources that few pods ask for, a smaller option may have less without being the worse for it.
		for d := fit.Slots; d < len(b.spare); d++ {
			if k.island.unit[d] == 0 {
				b.spare[d] = min(b.spare[d], t.cushion[d])
			}
		}
	}
	t.loss += t.addBin(b) - k.chosen.value
	return slices.DeleteFunc(pods, func(p fit.PodID) bool { return k.state.At(p) != fit.Nowhere })
}
