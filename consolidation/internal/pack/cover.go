package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// shelvesCompared bounds the shelves that are tried for one bin.
const shelvesCompared = 4

// covering is the memory in which cover works.
type covering struct {
	// all is the pods that have no place yet, suitable those that one shelf could take, and chosen those for one option.
	all, suitable, chosen batch
	rest, padded          fit.Vector
	skipped               []fit.PodID
	shelves               []*shelf
	// crowding is how many more bins the pods that exclude each other need.
	crowding int
	best     filling
}

// filling is an option with the pods for it. Its score is its loss, plus that expected of the pods left over.
type filling struct {
	batch
	option *option
	shelf  *shelf
	roomy  bool // a cheaper option would hold the pods
	score  float64
}

func newCovering(a *Appraisal) covering {
	empty := func() batch { return batch{load: a.vector()} }
	return covering{all: empty(), suitable: empty(), chosen: empty(), best: filling{batch: empty()}, rest: a.vector(), padded: a.vector()}
}

// cover launches one bin after another, until all the pods are placed.
func (s *searcher) cover(pods []fit.PodID, noise float64) bool {
	for len(pods) > 0 {
		if len(s.trial.bins) >= s.trial.terms.MaxBins {
			return false
		}
		s.all.reset()
		for _, p := range pods {
			s.add(&s.all, p)
		}
		s.best.option, s.best.score = nil, math.Inf(1)
		for _, homebound := range []bool{true, false} {
			if s.best.option == nil || s.pass.Aim != Strict && slices.ContainsFunc(pods, s.model.Zonal) {
				for _, sh := range s.shelvesFor(pods, homebound) {
					s.weighShelf(sh, homebound, noise)
				}
			}
		}
		before := len(pods)
		if s.best.option != nil {
			pods = s.launch(pods)
		}
		if len(pods) == before {
			return false
		}
		if slices.ContainsFunc(pods, s.model.Zonal) {
			pods = s.fillHoles(pods) // the pods just placed may have opened other zones
		}
	}
	return true
}

// shelvesFor returns the best few shelves for the pod that has the least choice.
func (s *searcher) shelvesFor(pods []fit.PodID, homebound bool) []*shelf {
	lead := pods[0]
	for _, p := range pods {
		if s.model.Zonal(p) && homebound {
			lead = p
			break
		}
		if len(s.class(p).reach.shelves) < len(s.class(lead).reach.shelves) {
			lead = p
		}
	}
	s.shelves = s.shelves[:0]
	for _, sh := range s.class(lead).reach.shelves {
		if len(sh.menus[s.trial.terms.Menu]) > 0 && (!homebound || !s.strays(lead, sh.site)) {
			s.shelves = append(s.shelves, sh)
		}
	}
	if len(s.shelves) > shelvesCompared {
		requests := s.model.Requests(lead)
		slices.SortStableFunc(s.shelves, func(x, y *shelf) int { return cmp.Compare(x.premiumFor(requests), y.premiumFor(requests)) })
	}
	return s.shelves[:min(len(s.shelves), shelvesCompared)]
}

// weighShelf improves s.best with what the shelf offers: one option for all the pods that suit it, or one for some of them.
func (s *searcher) weighShelf(sh *shelf, homebound bool, noise float64) {
	t := &s.trial
	if s.findSuitable(sh, homebound); len(s.suitable.pods) == 0 {
		return
	}
	last := len(t.bins) == t.terms.MaxBins-1
	if last && len(s.suitable.pods) < len(s.all.pods) {
		return
	}
	s.weighBatch(sh, &s.suitable)
	if last || len(s.suitable.pods) == 1 || t.caution.single {
		return
	}
	for _, o := range s.likelySizes(sh, noise) {
		if o != nil {
			s.fill(o)
			s.weighBatch(sh, &s.chosen)
		}
	}
}

// findSuitable collects the pods that could share a node of the shelf, if it had no bounds.
func (s *searcher) findSuitable(sh *shelf, homebound bool) {
	defer s.state.Rollback(s.state.Mark())
	menu := sh.menus[s.trial.terms.Menu]
	n := s.state.Launch(menu[len(menu)-1].ID, s.boundless)
	s.suitable.reset()
	s.crowding, s.skipped = 0, s.skipped[:0]
	take := func(p fit.PodID) bool {
		if homebound && s.strays(p, sh.site) || !s.state.Fits(p, n) {
			return false
		}
		if s.add(&s.suitable, p); s.model.Topological(p) {
			s.state.Place(p, n)
		}
		return true
	}
	taken, refused := fit.ClassID(-1), 0
	for _, p := range s.all.pods {
		switch {
		case take(p):
			taken, refused = s.model.Class(p), 0
		case s.model.Affine(p):
			s.skipped = append(s.skipped, p) // the pod that it needs may come later
		case taken == s.model.Class(p) && s.model.Solitary(p):
			refused++
			s.crowding = max(s.crowding, refused)
		}
	}
	for _, p := range s.skipped {
		take(p)
	}
	s.work += workPerFilter * float64(len(s.all.pods))
}

// weighBatch makes the batch s.best, with the option that suits it, if that is an improvement.
func (s *searcher) weighBatch(sh *shelf, b *batch) {
	t, options := &s.trial, sh.menus[s.trial.terms.Menu]
	need := s.padded
	if copy(need, b.load); len(b.pods) > 1 {
		need.Add(t.cushion)
	}
	first := s.cheapest(options, need)
	if first == len(options) || len(b.pods) == 0 {
		return
	}
	rest := s.lossOfRest(sh, b)
	premium := s.island.premiumOf(b.load, b.value)
	for i, o := range options[first:] {
		// A larger node is worth a look only if later commands will fill it, and this one can pay for it.
		if i > 0 && (s.hopeAt(sh.site) == 0 || t.spent+o.Price+s.all.value-b.value >= t.price-t.toll) {
			break
		}
		if !o.room.Holds(need) || !s.inStock(o) {
			continue
		}
		usable := s.usableOn(o, sh.site, b.load, premium)
		if score := o.Price - b.value - s.hopeAt(sh.site)*usable + rest; score < s.best.score {
			s.best.option, s.best.shelf, s.best.roomy, s.best.score = o, sh, i > 0 || t.caution.cushion > 0, score
			s.best.set(b)
		}
	}
}

// launch makes s.best a bin of the trial, and returns the pods that still have no place.
func (s *searcher) launch(pods []fit.PodID) []fit.PodID {
	t, f := &s.trial, &s.best
	n := s.state.Launch(f.option.ID, nil)
	s.chosen.reset()
	for _, p := range f.pods {
		if s.state.Fits(p, n) {
			s.place(p, n, fit.ToBin(len(t.bins)), f.shelf.site)
			s.add(&s.chosen, p)
		}
	}
	b := bin{option: f.option, site: f.shelf.site, value: s.chosen.value, solitary: slices.ContainsFunc(s.chosen.pods, s.model.Solitary)}
	b.usable = s.usableOn(f.option, b.site, s.chosen.load, s.island.premiumOf(s.chosen.load, b.value))
	if f.roomy {
		b.spare = slices.Clone(f.option.room)
		b.spare.Subtract(s.chosen.load)
		// Of resources that few pods ask for, a smaller option may have less without being the worse for it.
		for d := fit.Slots; d < len(b.spare); d++ {
			if s.island.unit[d] == 0 {
				b.spare[d] = min(b.spare[d], t.cushion[d])
			}
		}
	}
	t.bins, t.spent, t.loss = append(t.bins, b), t.spent+b.Price, t.loss+b.Price-b.value-s.hopeAt(b.site)*b.usable
	return slices.DeleteFunc(pods, func(p fit.PodID) bool { return s.state.At(p) != fit.Nowhere })
}
