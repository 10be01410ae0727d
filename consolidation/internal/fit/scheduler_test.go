package fit

import (
	"fmt"
	"math/rand/v2"
	"slices"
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
		sc.Open(w.s, allNodes(w.s))
		for _, p := range homeless(w.s) {
			favourites, n := w.s.Favourites(p, mostAllocated), sc.Choose(p, Limits{})
			if len(favourites) == 0 {
				require.Equal(t, Nowhere, n)
				continue
			}
			require.Contains(t, favourites, n)
			sc.Place(p, n)
		}
	})
}

func TestTheBestNodeForAPodNeedNotBeAmongTheEmptiest(t *testing.T) {
	in := Input{Nodes: manyNodes(500)}
	in.Nodes[250].Allocatable = sized(64_000, 256).Requests
	in.Nodes[250].Allocatable[scheduling.Pods] = 110
	in.Pods = []scheduling.Pod{on("n250", sized(16_000, 64))} // a quarter, where the pod would take half of any other
	s, p := withPending(in, sized(2000, 8))
	sc := NewScheduler(false)
	sc.Open(s, allNodes(s))

	assert.Equal(t, NodeID(250), sc.Choose(p, Limits{}))
	assert.Equal(t, NodeID(499), sc.Choose(p, Limits{Node: func(n NodeID) bool { return n == 499 }}))
	assert.Equal(t, Nowhere, sc.Choose(p, Limits{Kind: func(KindID) bool { return false }}))
}

// scheduleAll places the pending pods, and returns the share of them that got a favourite. None may be overlooked.
func scheduleAll(t *testing.T, s *State) (favoured float64) {
	t.Helper()
	sc, pods := NewScheduler(false), homeless(s)
	sc.Open(s, allNodes(s))
	for _, p := range pods {
		favourites, n := s.Favourites(p, false), sc.Choose(p, Limits{})
		require.Equal(t, len(favourites) == 0, n == Nowhere)
		if n == Nowhere || slices.Contains(favourites, n) {
			favoured++
		}
		if n != Nowhere {
			require.True(t, s.Fits(p, n))
			sc.Place(p, n)
		}
	}
	return favoured / float64(len(pods))
}

func manyNodes(count int) []*scheduling.Node {
	return lo.Times(count, func(i int) *scheduling.Node { return testNode(fmt.Sprintf("n%03d", i), "a") })
}

func TestPodsOfThousandsOfSizesShareBoardsAndNearlyAllGetAFavourite(t *testing.T) {
	in, random := Input{Nodes: manyNodes(300)}, rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		p := sized(50+random.Int64N(800), 0)
		p.Requests[scheduling.Memory] = 1<<26 + random.Int64N(1<<31)
		in.Pods = append(in.Pods, p)
	}
	s := Compile(named(in))

	assert.LessOrEqual(t, len(s.m.brackets), maxBrackets)
	assert.Greater(t, scheduleAll(t, s), 0.95)
}

func TestTheBoardOfALargeWorkloadLeavesOutTheNodesThatItExcludesItselfFrom(t *testing.T) {
	in := Input{Nodes: manyNodes(manyExcluded)}
	for range manyExcluded + 1 {
		p := podOf("web")
		p.AntiAffinity = terms(hostname, "web")
		in.Pods = append(in.Pods, p)
	}
	s := Compile(named(in))
	assert.InDelta(t, 1, scheduleAll(t, s), 0)
	last, sc := homeless(s)[0], NewScheduler(false)
	sc.Open(s, allNodes(s))

	assert.Equal(t, Nowhere, sc.Choose(last, Limits{}))
	assert.Zero(t, sc.boards[0].roomy)
	vacated := s.At(0)
	sc.Lift(0)
	assert.Equal(t, vacated, sc.Choose(last, Limits{}))
}

// enlarge gives each node and pod of the scenario copies, so that the scheduler scores only some of them.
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

// Up to fewShunned nodes, only the scale of a spread's score can be off, as the nodes that fit are not all counted.
// Beyond that, the node need only fit.
func TestInALargeClusterTheSchedulerOverlooksNoNodeAndChoosesAFavourite(t *testing.T) {
	spared := 0
	rapid.Check(t, func(t *rapid.T) {
		drawn := drawScenario(t)
		copies := rapid.SampledFrom([]int{fewShunned/len(drawn.Nodes) - 1, 40}).Draw(t, "copies")
		s, mostAllocated := enlarge(drawn, copies).compile(), rapid.Bool().Draw(t, "mostAllocated")
		sc, nodes := NewScheduler(mostAllocated), allNodes(s)
		sc.Open(s, nodes)
		for i, p := range homeless(s) {
			random := func() *rand.Rand { return rand.New(rand.NewPCG(1, uint64(i))) }
			fitting := lo.CountBy(nodes, func(n NodeID) bool { return s.Fits(p, n) })
			n := sc.choose(p, Limits{}, random())
			if fitting == 0 {
				require.Equal(t, Nowhere, n)
				continue
			}
			require.True(t, s.Fits(p, n))
			if len(nodes) <= fewShunned && (sc.findContenders(p, Limits{}, random()) == fitting || len(s.m.class(p).scoring.spread) == 0) {
				require.Contains(t, s.Favourites(p, mostAllocated), n)
				spared += max(fitting-len(sc.contenders), 0)
			}
			if sc.Place(p, n); i%3 == 0 {
				sc.findContenders(p, Limits{}, nil) // so that a board has seen the pod there
				sc.Lift(p)
			}
		}
	})
	assert.Positive(t, spared, "every node was scored")
}

// replays returns the pods that any of a few arrival orders strands.
func replays(t *testing.T, in Input, mostAllocated bool) (stranded []PodID) {
	t.Helper()
	s := Compile(named(in))
	before := fingerprintOf(s)
	for order := range 8 {
		stranded = lo.Union(stranded, NewScheduler(mostAllocated).Replays(s, Replay{Pods: homeless(s), Nodes: allNodes(s)})(order))
	}
	assert.Equal(t, before, fingerprintOf(s))
	return stranded
}

func TestAReplayStrandsALargePodOnceSmallOnesHaveSpreadOut(t *testing.T) {
	in := threeNodes(sized(1000, 4), sized(1000, 4), sized(1000, 4), sized(4000, 16))
	assert.Equal(t, []PodID{3}, replays(t, in, false))
	assert.Empty(t, replays(t, in, true))
}

func TestABiasedOrderBringsTheLargePodLastThoughAllAskForTheSameMemory(t *testing.T) {
	s := Compile(named(threeNodes(sized(4000, 1), sized(100, 1), sized(100, 1), sized(100, 1))))
	for seed := range uint64(20) {
		assert.Equal(t, PodID(0), arrivals(s.m, homeless(s), sizeBiases[0], rand.New(rand.NewPCG(seed, 0)))[3])
	}
}

func TestOrdersInARowEndAsEachWouldAlone(t *testing.T) {
	const orders = 6
	rapid.Check(t, func(t *rapid.T) {
		s := enlarge(drawScenario(t), 1).compile()
		replay := Replay{Pods: homeless(s), Nodes: allNodes(s), Seed: rapid.Uint64().Draw(t, "seed")}
		var want []PodID
		wantTried := 0
		for ; wantTried < orders && len(want) == 0; wantTried++ {
			want = NewScheduler(false).Replays(s, replay)(wantTried)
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
	assert.Empty(t, NewScheduler(false).Replays(s, Replay{Pods: []PodID{p}, Nodes: allNodes(s)})(0))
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
			require.Empty(t, NewScheduler(order%3 == 0).Replays(w.s, Replay{Pods: pods, Nodes: allNodes(w.s)})(order))
		}
	})
	assert.True(t, abounding > 0 || testing.Short(), "no generated change had room to spare")
}

func TestAReplacementThatMayBeSmallerIsScoredAsAnEmptyNode(t *testing.T) {
	c := NewCompiler(Input{})
	option := c.AddOption(c.AddKind(&scheduling.Node{}), Vector{8000, 32 << 30, 110}, nil, 0)
	s := c.Finish()
	n := s.Launch(option, Vector{2000, 8 << 30, 110})
	assert.Equal(t, s.Free(n), s.Allocatable(n))
	assert.Equal(t, Vector{2000, 8 << 30, 110}, s.Allocatable(n))
}
