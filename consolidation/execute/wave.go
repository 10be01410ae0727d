package execute

import (
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/words"
	"github.com/dovetail/dovetail/scheduling"
)

// wave is the replicas of one workload that are evicted together, whichever commands they belong to.
// The workload's next wave waits for it. A successor need not be told from the other replicas:
// the wave has landed when as many have a node as before, and is over when no more are unready than before.
type wave struct {
	Workload string   `json:"workload"`
	Flights  []flight `json:"flights"`
	// Locks name the PodDisruptionBudgets and spreads that no other wave may draw on meanwhile.
	Locks []string `json:"locks,omitempty"`
	// Bound and Unready count the workload's pods before it.
	Bound   int `json:"bound"`
	Unready int `json:"unready,omitempty"`

	Began time.Time `json:"began"`
	// Due is since when its successors could have had a node, and Landed since when they have.
	Due    time.Time `json:"due,omitzero"`
	Landed time.Time `json:"landed,omitzero"`
	Stuck  bool      `json:"stuck,omitempty"`
}

// flight is one pod of a wave.
type flight struct {
	Pod  string `json:"pod"`
	From string `json:"from"`
	// Started tells the pod from a StatefulSet's next one, which can come back to the node between two observations.
	Started time.Time `json:"started,omitzero"`
	// To is empty if no successor is expected to find a node. Had counts the workload's pods on it before.
	To  string `json:"to,omitempty"`
	Had int    `json:"had,omitempty"`
	// Exact means that the successor should land on To, and Gated that the driver holds it back for that.
	Exact bool `json:"exact,omitempty"`
	Gated bool `json:"gated,omitempty"`
	Left  bool `json:"left,omitempty"`
	// Successor is the pod that is sent in its place, and Steered when it was last told so.
	Successor string    `json:"successor,omitempty"`
	Steered   time.Time `json:"steered,omitzero"`
}

func (w *wave) leaves(node string) bool {
	return slices.ContainsFunc(w.Flights, func(f flight) bool { return f.From == node })
}

// awaited returns the flights whose successors have yet to come to the gate.
func (w *wave) awaited() []*flight {
	return lo.Filter(lo.ToSlicePtr(w.Flights), func(f *flight, _ int) bool { return f.Gated && f.Successor == "" && w.Landed.IsZero() && !w.Stuck })
}

func (m *memory) locks() map[string]bool {
	locked := map[string]bool{}
	for _, w := range m.Waves {
		for _, lock := range append([]string{w.Workload}, w.Locks...) {
			locked[lock] = true
		}
	}
	return locked
}

// census counts a workload's pods that are not terminating.
type census struct {
	bound, unready int
	on             map[string]int
	waiting        []*scheduling.Pod // in order of name
}

func (v *view) census(workload string) census {
	c := census{on: map[string]int{}}
	for _, p := range v.replicas[workload] {
		switch {
		case p.Terminating:
		case p.NodeName == "":
			c.waiting = append(c.waiting, p)
		default:
			c.bound, c.on[p.NodeName] = c.bound+1, c.on[p.NodeName]+1
			c.unready += lo.Ternary(p.Unready || p.Phase == scheduling.Pending, 1, 0)
		}
	}
	slices.SortFunc(c.waiting, func(a, b *scheduling.Pod) int { return strings.Compare(a.Name, b.Name) })
	return c
}

// followWaves steers the successors that have come, lets go of other pods that the driver holds, and ends the waves that are over.
func (s *step) followWaves() {
	strays := lo.Keyify(s.Gated)
	s.Waves = slices.DeleteFunc(s.Waves, func(w *wave) bool {
		over := s.follow(w, strays)
		if over {
			s.strikeOffMoves(w)
		}
		return over
	})
	for _, key := range slices.Sorted(slices.Values(lo.Keys(strays))) {
		s.act(Action{Verb: Steer, Pod: key})
	}
}

// steer takes the wave's successors out of gated. It takes back the nominations
// that did not work, since Karpenter launches nothing for a nominated pod.
func (s *step) steer(w *wave, waiting []*scheduling.Pod, gated map[string]struct{}) {
	for _, p := range waiting {
		key := p.Key()
		f, known := lo.Find(lo.ToSlicePtr(w.Flights), func(f *flight) bool { return f.Successor == key })
		if !lo.HasKey(gated, key) {
			if known && p.NominatedNodeName == f.To && s.since(f.Steered) >= s.options.Lag {
				s.act(Action{Verb: Steer, Pod: key})
			}
			continue
		}
		if !known { // a StatefulSet's successor has its name, and no other pod can take its place
			f, known = lo.Find(w.awaited(), func(f *flight) bool { return f.Left && (f.Pod == key || p.Owner.Kind != scheduling.KindStatefulSet) })
		}
		if known {
			f.Successor, f.Steered = key, s.now
			s.act(Action{Verb: Steer, Pod: key, To: f.To})
			delete(gated, key)
		}
	}
}

// nominates reports whether a successor has, or may yet get, a nomination that only this wave would take back.
func (s *step) nominates(w *wave) bool {
	return slices.ContainsFunc(w.Flights, func(f flight) bool {
		p, found := lo.Find(s.replicas[w.Workload], func(p *scheduling.Pod) bool { return p.Key() == f.Successor && p.NodeName != f.From && !p.Terminating })
		if f.Successor == "" || found && p.NodeName != "" {
			return false
		}
		return s.since(f.Steered) <= s.options.Lag || found && p.NominatedNodeName == f.To
	})
}

// evictee returns the flight's pod, or nil once that has gone.
func (v *view) evictee(f *flight) *scheduling.Pod {
	if p := v.pod(f.Pod, f.From); p != nil && (f.Started.IsZero() || f.Started.Equal(p.Started)) {
		return p
	}
	return nil
}

// follow reports whether the wave is over.
func (s *step) follow(w *wave, gated map[string]struct{}) (over bool) {
	stays, lingers := false, false
	for _, f := range lo.ToSlicePtr(w.Flights) {
		switch old := s.evictee(f); {
		case old != nil && !old.Terminating:
			stays = true
		case !f.Left:
			f.Left, s.out.Evicted = true, s.out.Evicted+1
			fallthrough
		default:
			lingers = lingers || old != nil
		}
	}
	now := s.census(w.Workload)
	s.steer(w, now.waiting, gated)
	if stays && s.since(w.Began) < s.options.Lag {
		return false
	}
	// An eviction that has not shown by now was lost or refused. The pod will get another turn.
	w.Flights = slices.DeleteFunc(w.Flights, func(f flight) bool { return !f.Left })
	expected := lo.CountBy(w.Flights, func(f flight) bool { return f.To != "" })
	if expected == 0 {
		return true
	}
	short := now.bound < w.Bound-(len(w.Flights)-expected)
	if w.Landed.IsZero() {
		if nominates := s.nominates(w); nominates || short {
			return s.awaitLanding(w, nominates || len(now.waiting) > 0, lingers) && !nominates
		}
		w.Landed, w.Stuck = s.now, false
		s.countLandings(w, now)
	}
	if now.unready > w.Unready && s.since(w.Landed) >= s.options.ReadyTimeout {
		s.blame(w, giveUp("pods of %s are not ready %s after they were moved", w.Workload, s.options.ReadyTimeout))
		return true
	}
	// Another process may have seen them land, in a fresher observation.
	return now.unready <= w.Unready && (!short || s.since(w.Landed) >= s.options.Lag)
}

// awaitLanding reports whether to stop waiting for the successors.
func (s *step) awaitLanding(w *wave, waiting, lingers bool) (over bool) {
	if w.Due.IsZero() && (waiting || !lingers) {
		w.Due = s.now
	}
	switch {
	case w.Due.IsZero():
		return s.since(w.Began) >= s.options.DrainTimeout
	case s.since(w.Due) < s.options.PendingTimeout:
		return false
	case waiting:
		w.Stuck = true
		s.blame(w, giveUp("a pod of %s has been Pending for %s", w.Workload, s.options.PendingTimeout))
		return s.Paused || s.since(w.Due) >= maxBackoff
	}
	// The workload has scaled in, or a Job's pods have finished. If it happens again, its pods may be impossible to create.
	for _, j := range s.owners(w) {
		if slices.Contains(j.Shrunk, w.Workload) && !strings.Contains(w.Workload, "/Job/") {
			s.suffer(j, giveUp("%s got no successor for %s", w.Workload, words.Plural(len(w.Flights), "evicted pod")))
		}
		j.Shrunk = append(j.Shrunk, w.Workload)
	}
	return true
}

func (m *memory) owners(w *wave) []*job {
	return lo.Uniq(lo.Compact(lo.Map(w.Flights, func(f flight, _ int) *job { return m.evicting(f.From) })))
}

func (s *step) blame(w *wave, b *setback) {
	for _, j := range s.owners(w) {
		s.suffer(j, b)
	}
}

func (s *step) countLandings(w *wave, now census) {
	arrived := map[string]int{}
	for _, f := range w.Flights {
		if !f.Exact {
			continue
		}
		if arrived[f.To]++; f.Had+arrived[f.To] <= now.on[f.To] {
			s.out.AsPlanned++
		} else {
			s.out.Elsewhere++
		}
	}
}

// strikeOffMoves lets no pod be evicted twice, even one that comes back under its name.
func (m *memory) strikeOffMoves(w *wave) {
	gone := lo.SliceToMap(w.Flights, func(f flight) (string, bool) { return f.Pod, true })
	for _, j := range m.owners(w) {
		j.Command.Moves = slices.DeleteFunc(j.Command.Moves, func(mv consolidation.Move) bool { return gone[mv.Pod] })
		j.Command.Unplaced = slices.DeleteFunc(j.Command.Unplaced, func(pod string) bool { return gone[pod] })
	}
}
