package fit

import (
	"fmt"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/scheduling"
)

func TestInASmallClusterTheSchedulerChoosesAFavourite(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWhatIf(t)
		for range w.upTo(0, 4) {
			w.change()
		}
		mostAllocated := w.oneIn(2)
		sc := NewScheduler(mostAllocated)
		sc.Open(w.s, allNodes(w.s), SmallSample)
		for _, p := range homeless(w.s) {
			favourites, n := w.s.Favourites(p, mostAllocated), sc.Choose(p, nil)
			if len(favourites) == 0 {
				require.Equal(t, Nowhere, n)
				continue
			}
			require.Contains(t, favourites, n)
			sc.Place(p, n)
		}
	})
}

func TestTheSchedulerLooksPastTheEmptiestNodesOfThoseItMayUse(t *testing.T) {
	var in Input
	for i := range maxVisits {
		name := fmt.Sprintf("n%03d", i)
		in.Nodes, in.Pods = append(in.Nodes, testNode(name, "a")), append(in.Pods, on(name, sized(0, 8)))
	}
	in.Pods[50].Requests = sized(3000, 1).Requests // the fullest, and so the last to be visited
	s, p := withPending(in, sized(100, 9))
	sc := NewScheduler(false)
	sc.Open(s, allNodes(s), SmallSample)
	assert.Equal(t, NodeID(50), sc.Choose(p, nil))
	assert.Equal(t, Nowhere, sc.Choose(p, func(n NodeID) bool { return n != 50 }))
	sc.Dismiss(50)
	assert.Equal(t, Nowhere, sc.Choose(p, nil))
	sc.Admit(50)
	assert.Equal(t, NodeID(50), sc.Choose(p, nil))
}

// enlarge gives each node and pod of the scenario copies, so that the scheduler works from samples and shortlists.
func enlarge(sc scenario, copies int) scenario {
	nodes, pods := sc.Nodes, sc.Pods
	for i := range copies {
		suffix := fmt.Sprint("-copy", i)
		for _, original := range nodes {
			n := *original
			n.Name, n.Labels = n.Name+suffix, lo.Assign(n.Labels, labels{hostname: n.Name + suffix})
			sc.Nodes = append(sc.Nodes, &n)
		}
		for _, p := range pods {
			p.Name, p.NodeName = p.Name+suffix, lo.Ternary(p.NodeName == "", "", p.NodeName+suffix)
			sc.Pods = append(sc.Pods, p)
		}
	}
	return sc
}

func TestInALargeClusterAReplayOverlooksNoNode(t *testing.T) {
	rescued := 0
	rapid.Check(t, func(t *rapid.T) {
		s := enlarge(drawScenario(t), 40).compile()
		sc, nodes := NewScheduler(rapid.Bool().Draw(t, "mostAllocated")), allNodes(s)
		sc.Open(s, nodes, SmallSample)
		for _, p := range homeless(s) {
			n := sc.schedule(p, nil)
			if n == Nowhere {
				require.Equal(t, Nowhere, firstFit(s, nodes, p))
				continue
			}
			require.True(t, s.Fits(p, n))
			if sc.sampleFront(p, nil); len(sc.sample) == 0 {
				rescued++
			}
			sc.Place(p, n)
		}
	})
	assert.Positive(t, rescued, "no pod needed a shortlist")
}

// replays returns the pods that any of a few arrival orders strands.
func replays(t *testing.T, in Input, mostAllocated bool) (stranded []PodID) {
	t.Helper()
	s := Compile(named(in))
	before := fingerprintOf(s)
	for order := range 8 {
		stranded = lo.Union(stranded, NewScheduler(mostAllocated).Replay(s, Replay{Pods: homeless(s), Nodes: allNodes(s)}, order))
	}
	assert.Equal(t, before, fingerprintOf(s))
	return stranded
}

func TestAReplayStrandsALargePodOnceSmallOnesHaveSpreadOut(t *testing.T) {
	in := threeNodes(sized(1000, 4), sized(1000, 4), sized(1000, 4), sized(4000, 16))
	assert.Equal(t, []PodID{3}, replays(t, in, false))
	assert.Empty(t, replays(t, in, true))
}

func TestOrdersInARowEndAsEachWouldAlone(t *testing.T) {
	const orders = 6
	rapid.Check(t, func(t *rapid.T) {
		s := enlarge(drawScenario(t), 1).compile()
		replay := Replay{Pods: homeless(s), Nodes: allNodes(s), Seed: rapid.Uint64().Draw(t, "seed")}
		var want []PodID
		wantTried := 0
		for ; wantTried < orders && len(want) == 0; wantTried++ {
			want = NewScheduler(false).Replay(s, replay, wantTried)
		}
		stranded, tried := NewScheduler(false).ReplayUntilStranded(s, replay, orders)
		require.ElementsMatch(t, want, stranded)
		require.Equal(t, wantTried, tried)
	})
}

func TestAReplayRetriesAPodWhoseCompanyComesLater(t *testing.T) {
	assert.Empty(t, replays(t, threeNodes(scheduling.Pod{Affinity: terms(hostname, "db")}, podOf("db")), false))
}

func TestAReplayKnowsNoBrakes(t *testing.T) {
	in := threeNodes()
	in.Headroom = func(NodeID) float64 { return 0.5 }
	s, p := withPending(in, sized(3000, 1))
	s.Brake(true)
	assert.Empty(t, NewScheduler(false).Replay(s, Replay{Pods: []PodID{p}, Nodes: allNodes(s)}, 0))
	assert.False(t, s.Fits(p, 0), "the brakes are on again")
}

// Where one pod can close several nodes to another, by its zone or a shared hostname, Abounds is only a good guess.
func TestWhereRoomAboundsNoOrderStrandsAPod(t *testing.T) {
	abounding := 0
	rapid.Check(t, func(t *rapid.T) {
		w := whatIf{generator: &generator{t: t}, scenario: enlarge(drawScenario(t), 10)}
		w.s = w.compile()
		change, mark := Change{Nodes: []NodeID{oneOf(w.generator, allNodes(w.s)...)}}, w.s.Mark()
		w.s.Prepare(&change)
		var pods []PodID
		for _, p := range homeless(w.s) {
			if n := firstFit(w.s, allNodes(w.s), p); n != Nowhere && w.s.Model().Home(p) != Nowhere && !w.s.Model().Zonal(p) {
				w.s.Place(p, n)
				pods, change.Moves = append(pods, p), append(change.Moves, Move{p, ToNode(n)})
			}
		}
		w.s.Rollback(mark)
		before := fingerprintOf(w.s)
		abounds := w.s.Abounds(&change, allNodes(w.s), 0)
		require.Equal(t, before, fingerprintOf(w.s))
		sharesHost := func(n *scheduling.Node) bool { return n.Labels[hostname] == "shared" }
		if !abounds || len(pods) < 2 || lo.SomeBy(w.Nodes, sharesHost) {
			return
		}
		abounding++
		w.s.Prepare(&change)
		for order := range 8 {
			require.Empty(t, NewScheduler(order%3 == 0).Replay(w.s, Replay{Pods: pods, Nodes: allNodes(w.s)}, order))
		}
	})
	assert.True(t, abounding > 0 || testing.Short(), "no generated change had room to spare")
}

func TestAReplacementThatMayBeSmallerIsScoredAsAnEmptyNode(t *testing.T) {
	c := NewCompiler(Input{})
	option := c.AddOption(c.AddKind(&scheduling.Node{}), Vector{8000, 32 << 30, 110}, nil, 0)
	s := c.Finish()
	n := s.Launch(option, Vector{2000, 8 << 30, 110})
	assert.InDelta(t, 1, s.freeShare(n), 0)
	assert.Equal(t, Vector{2000, 8 << 30, 110}, s.Allocatable(n))
}
