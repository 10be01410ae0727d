package pack

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/scheduling"
)

func TestProposalsHoldTogetherAndStayAboveTheBound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProblem(t)
		terms := Terms{MaxNodes: rapid.IntRange(1, 6).Draw(t, "nodes"), MaxBins: rapid.IntRange(0, 3).Draw(t, "bins")}
		p.Options[0].Stock = rapid.IntRange(0, 2).Draw(t, "stock")
		left := cmp.Or(p.Options[0].Stock, math.MaxInt)
		aim := rapid.SampledFrom([]Aim{Strict, Free}).Draw(t, "aim")
		cost, state := 0.0, p.State.Clone()
		for _, n := range p.Nodes {
			cost += n.Price
		}
		for _, c := range propose(p, aim, terms).Commands {
			require.LessOrEqual(t, len(c.Nodes), terms.MaxNodes)
			require.LessOrEqual(t, len(c.Bins), terms.MaxBins)
			left -= lo.CountBy(c.Bins, func(b fit.Bin) bool { return b.Option == 0 })
			require.GreaterOrEqual(t, left, 0)
			var want, moved []fit.PodID
			price, _ := listPrices{problem: p}.Quote(c)
			for _, n := range c.Nodes {
				require.True(t, p.Nodes[n].Removable && state.Up(n))
				want, price = append(want, p.Nodes[n].Pods...), price-p.Nodes[n].Price
			}
			for _, mv := range c.Moves {
				moved = append(moved, mv.Pod)
			}
			require.ElementsMatch(t, want, moved)
			require.Negative(t, price)
			_, why := state.Verify(&c.Change)
			require.Equal(t, fit.None, why.Rule)
			state.Apply(&c.Change)
			cost += price
		}
		require.LessOrEqual(t, LowerBound(p, never), cost+1e-9)
	})
}

func TestManySmallNodesLeapToALargeBargain(t *testing.T) {
	small, bargain := machine{size{2, 2}, 2}, machine{size{32, 32}, 24}
	p := problemOf([]machine{small, bargain}, slices.Repeat([]host{{machine: small, pods: []size{{2, 2}}}}, 16)...)
	found := propose(p, Free, anyShape).Commands
	require.Len(t, found, 1)
	assert.Len(t, found[0].Nodes, 16)
	assert.Equal(t, []fit.Bin{{Option: 1}}, found[0].Bins)
}

func TestAmongManyNodesASavingMustPayForItsEvictions(t *testing.T) {
	own := machine{size{10, 10}, 100}
	replaced := func(nodes int, price float64, pricesEvictions bool) bool {
		hosts := slices.Repeat([]host{{machine: own, pods: slices.Repeat([]size{{1, 1}}, 10)}}, nodes)
		p := problemOf([]machine{{own.size, price}}, hosts...)
		for i := range p.Nodes {
			p.Nodes[i].PricesEvictions = pricesEvictions
		}
		return len(propose(p, Free, Terms{MaxNodes: 1, MaxBins: 1}).Commands) > 0
	}
	const many = fewNodes + 1
	assert.False(t, replaced(many, 97, false))
	assert.True(t, replaced(many, 97, true))
	assert.True(t, replaced(many, 80, false))
	assert.True(t, replaced(fewNodes, 97, false))
}

func TestAPackingThatTheSchedulerWouldSpoilIsALoss(t *testing.T) {
	box := machine{size{80, 80}, 1}
	p := problemOf([]machine{box},
		host{box, []size{{50, 1}}, true},
		host{machine: box, pods: []size{{35, 1}, {15, 1}}},
		host{machine: box, pods: []size{{35, 1}, {11, 1}}},
	)
	require.Len(t, propose(p, Free, anyShape).Commands, 1)

	p.Scheduler = func() *fit.Scheduler { return fit.NewScheduler(false) }
	found := propose(p, Free, anyShape)
	assert.Empty(t, found.Commands)
	require.NotEmpty(t, found.Strandings)
	assert.ElementsMatch(t, []fit.NodeID{1, 2}, found.Strandings[0].Nodes)
	assert.EqualValues(t, 35, p.State.Model().Requests(found.Strandings[0].Pod)[fit.CPU])
}

func TestShardsShareOutTheNodesAndTheBudget(t *testing.T) {
	box := machine{size{10, 10}, 1}
	p := problemOf([]machine{box}, slices.Repeat([]host{{machine: box, pods: []size{{3, 3}}}}, 4*shardSize)...)
	shards := Appraise(p).NoTarget().cutShards(&Pass{Budgets: []int{100}, Aim: Free})
	require.Len(t, shards, 4)
	seen := map[fit.NodeID]bool{}
	for _, sh := range shards {
		assert.Len(t, sh.nodes, shardSize)
		assert.Equal(t, map[int]int{0: 25}, sh.budgets)
		for _, n := range sh.nodes {
			seen[n.id] = true
		}
	}
	assert.Len(t, seen, 4*shardSize)
}

func TestRehouseBuysWhatItMustAtAnyPrice(t *testing.T) {
	p := problemOf([]machine{{size{4, 4}, 5}}, host{machine: machine{size{12, 12}, 1}, pods: []size{{3, 3}, {3, 3}, {3, 3}}})
	change, ok := Rehouse(p, 0, 3)
	require.True(t, ok)
	assert.Len(t, change.Bins, 3)
	_, ok = Rehouse(p, 0, 2)
	assert.False(t, ok)
}

func TestAFindMustKeepAWorkloadsBalanceWithoutTheOtherCommands(t *testing.T) {
	var in fit.Input
	for _, zone := range []string{"a", "b"} {
		in.Nodes = append(in.Nodes, &scheduling.Node{Name: zone, Labels: map[string]string{scheduling.LabelZone: zone}, Allocatable: size{9, 9}.resources()})
		in.Pods = append(in.Pods, scheduling.Pod{Name: "web-" + zone, NodeName: zone, Owner: scheduling.Owner{Kind: scheduling.KindReplicaSet, Name: "web"}})
	}
	for preferences, want := range map[fit.Preferences]bool{fit.KeepApart: false, fit.IgnorePreferences: true} {
		in.Preferences = preferences
		p := Problem{State: fit.NewCompiler(in).Finish(), Nodes: make([]Node, 2)}
		s := newSearcher(Appraise(p).NoTarget(), lo.ToPtr(passOn(p, Free, anyShape)))

		assert.Equal(t, want, s.holdsAlone(&fit.Change{Nodes: []fit.NodeID{0}, Moves: []fit.Move{{Pod: 0, To: fit.ToNode(1)}}}))
	}
}

func TestUnderAFloorTheTargetsLaunchesComeBeforeItsHoles(t *testing.T) {
	dear, bargain := machine{size{10, 10}, 10}, machine{size{40, 40}, 20}
	hosts := append(slices.Repeat([]host{{machine: dear, pods: []size{{5, 5}}}}, 16), host{machine: machine{size{40, 40}, 0}, fixed: true})
	launches := func(floored bool) bool {
		p := problemOf([]machine{dear, bargain}, hosts...)
		p.Budgets, p.Scheduler = []int{6}, func() *fit.Scheduler { return fit.NewScheduler(false) }
		found := propose(p, Strict, Terms{MaxNodes: 100, MaxBins: 8, Floored: floored}).Commands
		require.NotEmpty(t, found)
		return slices.ContainsFunc(found, func(c *Command) bool { return len(c.Bins) > 0 })
	}
	assert.False(t, launches(false))
	assert.True(t, launches(true))
}

// floorless is listPrices where no option has the choice that a floor asks for.
type floorless struct{ listPrices }

func (f floorless) Quote(c *Command) (float64, bool) {
	price, _ := f.listPrices.Quote(c)
	return price, len(c.Bins) < len(c.Nodes)
}

func TestUnderAFloorAWalkGetsPastPairsThatNeedTwoBins(t *testing.T) {
	own, larger := machine{size{8, 8}, 1}, machine{size{12, 12}, 1.1}
	p := problemOf([]machine{own, larger}, slices.Repeat([]host{{machine: own, pods: slices.Repeat([]size{{2, 2}}, 4)}}, 12)...)
	terms := Terms{MaxNodes: 100, MaxBins: 8, Floored: true}
	pass := passOn(p, Free, terms)
	pass.Rules = func() Rules { return floorless{listPrices{p, terms}} }

	found := Appraise(p).NoTarget().Propose(pass).Commands

	assert.Equal(t, 12, lo.SumBy(found, func(c *Command) int { return len(c.Nodes) }))
	assert.Equal(t, 8, lo.SumBy(found, func(c *Command) int { return len(c.Bins) }))
}

func TestAWalkStillSwapsTwoForTwoWhereTheFloorIsMet(t *testing.T) {
	own := machine{size{6, 6}, 1}
	p := problemOf([]machine{{size{2, 2}, 0.3}, own, {size{10, 10}, 1.1}}, slices.Repeat([]host{{machine: own, pods: []size{{5, 5}, {1, 1}}}}, 12)...)
	p.Budgets = []int{2}

	found := Appraise(p).NoTarget().Propose(passOn(p, Free, Terms{MaxNodes: 100, MaxBins: 8, Floored: true})).Commands

	require.Len(t, found, 1)
	assert.ElementsMatch(t, []fit.Bin{{Option: 0}, {Option: 2}}, found[0].Bins)
}
