package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/dovetail/dovetail/internal/fit"
)

var (
	// shelvesCompared bounds the shelves that are tried for one bin, and sizesCompared the options of each that get a trial filling.
	shelvesCompared = int(tune("shelvesCompared", 4))
	sizesCompared   = int(tune("sizesCompared", 3))
	// latitude is how far the shape of some pods can be steered by picking among them.
	latitude = tune("latitude", 1.15)
	// lastBinLoss is what the last of several bins is expected to waste, as a share of the cheapest option's price.
	lastBinLoss = tune("lastBinLoss", 0.6)
	restLoss    = tune("restLoss", 0.03)
	patchShare  = tune("patchShare", 0.9)
)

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

// batch is some pods, with their totals.
type batch struct {
	pods  []fit.PodID
	load  fit.Vector
	value float64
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

// shelfFor returns a shelf that is likely to take most of the node's pods, or nil if nothing can be bought for them.
func (s *searcher) shelfFor(n *node, menu Menu) (best *shelf) {
	for _, p := range n.Pods {
		for _, sh := range s.class(p).reach.shelves {
			if len(sh.menus[menu]) > 0 && (best == nil || sh.site == n.site && best.site != n.site) {
				best = sh
			}
		}
		if best != nil {
			break
		}
	}
	return best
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
	s.work += float64(len(s.all.pods)) / 4
}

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

// usableOn returns the value of the pods that later commands could add to the option.
func (s *searcher) usableOn(o *option, site fit.SiteID, load fit.Vector, premium float64) float64 {
	copy(s.free, o.room)
	s.free.Subtract(load)
	usable, _ := s.island.split(s.free)
	return min(usable*premium, max(patchShare*(s.outlook[site]-s.trial.value), 0))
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
	loss := 2*lastBinLoss*options[0].Price + restLoss*value + lumpiness*value/float64(max(load[fit.Slots], 1))
	if i := s.cheapest(options, load); i < len(options) {
		loss = min(loss, options[i].Price-value-s.hopeAt(sh.site)*s.usableOn(options[i], sh.site, load, premium))
	}
	return loss
}

var lumpiness = tune("lumpiness", 0.5)

const maxSizes = 8

// likelySizes returns the options that some of the suitable pods, the first among them, are likely to fill best.
func (s *searcher) likelySizes(sh *shelf, noise float64) (sizes [maxSizes]*option) {
	b, options := &s.suitable, sh.menus[s.trial.terms.Menu]
	first := s.model.Requests(b.pods[0])
	var scores [maxSizes]float64
	premium, most := s.island.premiumOf(b.load, b.value), b.value
	if s.crowding > 0 {
		most = b.value * 0.9
	}
	for _, o := range options {
		if o.worth*premium > 1.5*b.value {
			continue
		}
		if !o.room.Holds(first) || s.trial.caution.cushion == 0 && o.room.Holds(b.load) || !s.inStock(o) {
			continue
		}
		score := o.Price / min(s.island.likelyFill(o, b, latitude), most)
		if noise > 0 {
			score *= 1 + noise*s.random.Float64()/4
		}
		for i := range sizesCompared {
			if sizes[i] == nil || score < scores[i] {
				sizes[i], scores[i], o, score = o, score, sizes[i], scores[i]
			}
			if o == nil {
				break
			}
		}
	}
	s.work += float64(len(options)) / 32
	return sizes
}

// fill chooses pods for the option: first those that keep its room in a usable shape, and then any that fit.
func (s *searcher) fill(o *option) {
	s.chosen.reset()
	s.skipped = s.skipped[:0]
	room := s.rest
	copy(room, o.room)
	room.Subtract(s.trial.cushion)
	_, stranded := s.island.split(room)
	stranded += steerF * s.island.lean(room)
	for i, p := range s.suitable.pods {
		requests := s.model.Requests(p)
		if i > 0 && !room.Holds(requests) {
			continue
		}
		room.Subtract(requests)
		_, after := s.island.split(room)
		after += steerF * s.island.lean(room)
		if i > 0 && after-stranded > fussiness*s.class(p).worth && !s.model.Solitary(p) {
			room.Add(requests)
			s.skipped = append(s.skipped, p)
			continue
		}
		stranded = after
		s.add(&s.chosen, p)
	}
	for _, p := range s.skipped {
		if room.Holds(s.model.Requests(p)) {
			room.Subtract(s.model.Requests(p))
			s.add(&s.chosen, p)
		}
	}
	s.work += float64(len(s.suitable.pods)) / 8
}

var steerF = tune("steerF", 0)
var fussiness = tune("fussiness", 0.05)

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
		b.spare = s.vector()
		copy(b.spare, f.option.room)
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
