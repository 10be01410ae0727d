package fit

import (
	"flag"
	"os"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/scheduling"
)

// TestMain makes the properties repeatable. -rapid.seed=0 on the command line draws a new seed.
func TestMain(m *testing.M) {
	lo.Must0(flag.Set("rapid.seed", "1"))
	lo.Must0(flag.Set("rapid.checks", "200"))
	os.Exit(m.Run())
}

// whatIf makes the same changes to the engine and to the oracle.
type whatIf struct {
	*generator
	scenario
	s *State
	o *oracle
}

func drawWhatIf(t *rapid.T) *whatIf {
	w := &whatIf{generator: &generator{t: t}, scenario: drawScenario(t)}
	w.s = w.compile()
	w.o = newOracle(w.Input, w.s.Model())
	return w
}

func (w *whatIf) launch(option OptionID, room Vector) NodeID {
	w.o.launch(w.launched(option, len(w.s.nodes)))
	return w.s.Launch(option, room)
}

func (w *whatIf) place(p PodID, n NodeID) {
	w.s.Place(p, n)
	w.o.place(w.s.Model(), p, n)
}

func (w *whatIf) anyOption() OptionID { return OptionID(w.upTo(0, len(w.offers)-1)) }

// drainable reports whether the node is an existing one that is up and has received no pods.
func (w *whatIf) drainable(n NodeID) bool {
	guests := podsWhere(w.s, func(p PodID) bool { return w.s.At(p) == n && w.s.Model().Home(p) != n })
	return int(n) < len(w.Nodes) && w.s.Up(n) && len(guests) == 0
}

// change takes one random step that the engine's contract allows.
func (w *whatIf) change() {
	n := oneOf(w.generator, allNodes(w.s)...)
	loose, placed := homeless(w.s), podsWhere(w.s, func(p PodID) bool { return w.s.At(p) != Nowhere })
	switch step := w.upTo(0, 5); {
	case step == 0 && w.drainable(n):
		w.s.Drain(n)
		w.o.drain(n)
	case step <= 1 && w.o.nodes[n].draining:
		w.s.Remove(n)
		w.o.nodes[n].gone = true
	case step == 2:
		w.launch(w.anyOption(), nil)
	case step <= 4 && len(loose) > 0 && w.s.Up(n):
		w.place(oneOf(w.generator, loose...), n)
	case len(placed) > 0:
		p := oneOf(w.generator, placed...)
		w.s.Lift(p)
		w.o.pods[p].NodeName = ""
	}
}

func TestEveryVerdictIsTheOracles(t *testing.T) {
	heard := map[Rule]int{}
	rapid.Check(t, func(t *rapid.T) {
		w := drawWhatIf(t)
		for range w.upTo(1, 10) {
			w.change()
			for _, p := range homeless(w.s) {
				for _, n := range allNodes(w.s) {
					want := w.o.verdict(p, n)
					heard[want]++
					if fits, got := w.s.Fits(p, n), w.s.Refusal(p, n).Rule; fits != (want == None) || got != want {
						t.Fatalf("%s on %s: Fits is %t and the rule %d, but the oracle's rule is %d", w.o.pods[p].Name, w.o.nodes[n].Name, fits, got, want)
					}
				}
			}
		}
	})
	if testing.Short() {
		return // too few clusters to show every rule
	}
	for rule := None; rule <= Vetoed; rule++ {
		assert.Positive(t, heard[rule], "no generated cluster showed rule %d", rule)
	}
}

// The planner judges a replacement of open type and zone by these shortcuts, without launching each.
func TestAnOptionIsJudgedAsTheNodeThatItBecomes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWhatIf(t)
		m, loose := w.s.Model(), homeless(w.s)
		pods := rapid.Permutation(loose).Draw(t, "pods")[:min(len(loose), w.upTo(1, 3))]
		for option := range OptionID(len(w.offers)) {
			promised := m.OptionRoom(option).Holds(m.Demand(pods)) && m.OptionAttaches(option, m.VolumeDemand(pods)) &&
				lo.EveryBy(pods, func(p PodID) bool { return m.KindAdmits(m.OptionKind(option), p) })

			o, n, fits := w.o.clone(), NodeID(len(w.Nodes)), true
			o.launch(w.launched(option, 0))
			for _, p := range pods {
				fits = fits && o.verdict(p, n) == None
				o.place(m, p, n)
			}
			if fits || !slices.ContainsFunc(pods, m.Topological) {
				require.Equal(t, fits, promised, "option %d", option)
			}
		}
	})
}

func TestWhatFitsTheLeastRoomFitsEveryLaunch(t *testing.T) {
	placed := 0
	rapid.Check(t, func(t *rapid.T) {
		w := drawWhatIf(t)
		m, chosen := w.s.Model(), w.anyOption()
		open := lo.Filter(lo.RangeFrom(OptionID(0), len(w.offers)), func(o OptionID, _ int) bool { return m.OptionKind(o) == m.OptionKind(chosen) })
		room := m.Boundless()
		var outcomes []*oracle
		for _, option := range open {
			room.LowerTo(m.OptionRoom(option))
			o := w.o.clone()
			o.launch(w.launched(option, 0))
			outcomes = append(outcomes, o)
		}
		n := w.s.Launch(chosen, room)
		for _, p := range homeless(w.s) {
			if m.VolumeDemand([]PodID{p}) != nil { // attach limits go by option
				continue
			}
			everywhere := lo.EveryBy(outcomes, func(o *oracle) bool { return o.verdict(p, n) == None })
			require.Equal(t, everywhere, w.s.Fits(p, n), m.Pod(p).Name)
			if everywhere {
				placed++
				w.s.Place(p, n)
				lo.ForEach(outcomes, func(o *oracle, _ int) { o.place(m, p, n) })
			}
		}
	})
	assert.Positive(t, placed)
}

func TestVerifyHoldsWhileNodesDrainAndOnceTheyAreGone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWhatIf(t)
		m, before := w.s.Model(), fingerprintOf(w.s)
		change := Change{Nodes: rapid.Permutation(allNodes(w.s)).Draw(t, "nodes")[:w.upTo(1, 2)], Bins: []Bin{{Option: w.anyOption()}}}
		for _, n := range change.Nodes {
			w.o.drain(n)
		}
		w.o.launch(w.launched(change.Bins[0].Option, 0))
		after, want := w.o.clone(), None
		for _, n := range change.Nodes {
			after.nodes[n].gone = true
		}
		for _, p := range podsWhere(w.s, func(p PodID) bool { return slices.Contains(change.Nodes, m.Home(p)) }) {
			homes := lo.Filter(lo.RangeFrom(NodeID(0), len(w.o.nodes)), func(n NodeID, _ int) bool { return w.o.verdict(p, n) == None })
			if len(homes) == 0 {
				continue
			}
			n := oneOf(w.generator, homes...)
			change.Moves = append(change.Moves, Move{p, lo.Ternary(int(n) == len(w.Nodes), ToBin(0), ToNode(n))})
			want = lo.CoalesceOrEmpty(want, after.verdict(p, n))
			w.o.place(m, p, n)
			after.place(m, p, n)
		}
		_, why := w.s.Verify(&change)
		require.Equal(t, want, why.Rule)
		require.Equal(t, before, fingerprintOf(w.s))
	})
}

// fingerprint is all of a state that a verdict or a score can depend on.
type fingerprint struct {
	nodes   []nodeState
	free    []int64
	at      []NodeID
	tallies []tallyFacts
	mark    int
}

func fingerprintOf(s *State) fingerprint {
	s.catchUp()
	f := fingerprint{nodes: slices.Clone(s.nodes), free: slices.Clone(s.free), at: slices.Clone(s.at), mark: s.Mark()}
	for _, tallies := range [][]tally{s.tallies, s.scopeNodes} {
		for i := range tallies {
			f.tallies = append(f.tallies, factsOf(&tallies[i]))
		}
	}
	return f
}

func TestARolledBackWhatIfLeavesNoTrace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWhatIf(t)
		var marks []fingerprint
		for range w.upTo(1, 20) {
			marks = append(marks, fingerprintOf(w.s))
			w.change()
		}
		for len(marks) > 0 {
			back := w.upTo(0, len(marks)-1)
			w.s.Rollback(marks[back].mark)
			require.Equal(t, marks[back], fingerprintOf(w.s))
			marks = marks[:back]
		}
	})
}

func TestACloneIsIndependent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWhatIf(t)
		original, before := w.s, fingerprintOf(w.s)
		w.s = original.Clone()
		require.Equal(t, before, fingerprintOf(w.s))
		for range w.upTo(1, 10) {
			w.change()
		}
		require.Equal(t, before, fingerprintOf(original))
	})
}

func TestTheOrderOfPodsChangesNoID(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sc := drawScenario(t)
		identities := func(pods []scheduling.Pod) (ids []lo.Tuple3[string, ClassID, ProfileID]) {
			sc.Pods = pods
			m := sc.compile().Model()
			for p := range PodID(m.NumPods()) {
				ids = append(ids, lo.T3(m.Pod(p).Key(), m.Class(p), m.Profile(p)))
			}
			return ids
		}
		require.Equal(t, identities(sc.Pods), identities(rapid.Permutation(sc.Pods).Draw(t, "order")))
	})
}
