package pack

import (
	"math"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

func leaving(a *Target) []int {
	return lo.Filter(lo.Range(len(a.nodes)), func(n, _ int) bool { return a.Leaving(fit.NodeID(n)) })
}

func TestTheTargetDropsPoorBuysAndSurplus(t *testing.T) {
	good, poor := machine{size{8, 8}, 8}, machine{size{8, 8}, 12}
	one := []size{{1, 1}}
	p := problemOf([]machine{good, poor},
		host{machine: poor, pods: slices.Repeat(one, 6)},
		host{machine: good, pods: one},
		host{machine: good, pods: slices.Repeat(one, 5)},
		host{machine: good, pods: slices.Repeat(one, 4)},
	)
	assert.Equal(t, []int{0, 1}, leaving(targeted(p, math.MaxInt)))
}

// Each hole takes either of the leaving node's pairs, but all fit only if each takes the one of its own shape.
func TestLopsidedHolesAreFilledExactly(t *testing.T) {
	box, dear := machine{size{12, 12}, 10}, machine{size{12, 12}, 30}
	var hosts []host
	for range 8 {
		hosts = append(hosts, host{box, []size{{4, 8}}, true}, host{box, []size{{8, 4}}, true}, host{machine: dear, pods: []size{{4, 2}, {4, 2}, {2, 4}, {2, 4}}})
	}
	found := propose(problemOf([]machine{box}, hosts...), Strict, anyShape).Commands
	assert.Len(t, found, 8)
	assert.Zero(t, lo.SumBy(found, func(c *Command) int { return len(c.Bins) }))
}

func TestACapGoesToTheNodesThatSaveMostForEachPod(t *testing.T) {
	box := machine{size{10, 10}, 10}
	hosts := []host{{machine{size{100, 100}, 1}, nil, true}}
	for _, pods := range []int{5, 1, 4, 2, 3} {
		hosts = append(hosts, host{machine: box, pods: slices.Repeat([]size{{1, 1}}, pods)})
	}
	p := problemOf([]machine{box}, hosts...)
	for evictions, want := range map[int][]int{15: {1, 2, 3, 4, 5}, 7: {2, 4, 5}, 3: {2, 4}, 0: {}} {
		assert.Equal(t, want, leaving(targeted(p, evictions)), "%d evictions", evictions)
	}
}

func TestPodsOfManySizesShareShapes(t *testing.T) {
	box := machine{size{1 << 20, 1 << 20}, 1}
	hosts := lo.Times(4*maxShapes, func(i int) host { return host{machine: box, pods: []size{{int64(1000 + i), int64(5000 - i)}}} })
	a := targeted(problemOf([]machine{box}, hosts...), math.MaxInt)
	shapes := a.auctions[0].shapes
	assert.Less(t, len(shapes), maxShapes)
	nodes := lo.Filter(a.auctions[0].holders, func(h *holder, _ int) bool { return h.node != nil })
	require.Len(t, nodes, len(hosts))
	for _, h := range nodes {
		s, cpu := shapes[h.own[0]], hosts[h.node.id].pods[0].cpu
		require.InEpsilon(t, cpu, s.need[fit.CPU], 0.05)
		require.LessOrEqual(t, s.least[fit.CPU], cpu)
	}
}

func TestAnAuctionKeepsItsBooks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProblem(t)
		for _, au := range targeted(p, math.MaxInt).auctions {
			homeless := lo.Map(au.shapes, func(s shape, _ int) int { return s.count })
			for _, h := range au.holders {
				room := slices.Clone(lo.TernaryF(h.node != nil, func() fit.Vector { return p.State.Free(h.node.id) }, func() fit.Vector { return h.option.room }))
				for _, id := range h.guests {
					room.Subtract(au.shapes[id].least)
				}
				require.GreaterOrEqual(t, slices.Min(room), int64(0))
				require.True(t, h.open || h.node.Removable)
				for _, id := range slices.Concat(h.own, h.guests) {
					homeless[id] -= lo.Ternary(h.open, 1, 0)
				}
			}
			require.Equal(t, homeless, au.homeless)
		}
	})
}

func TestAFreeReservationLeavesTheOtherNodesTheirWorth(t *testing.T) {
	box := machine{size{10, 10}, 10}
	hosts := append(slices.Repeat([]host{{machine: box, pods: slices.Repeat([]size{{1, 1}}, 10)}}, 20), host{machine: box, pods: []size{{1, 1}}})
	p := problemOf([]machine{{box.size, 0}, box}, hosts...)
	p.Options[0].Stock = 1
	assert.InDelta(t, 1.5, len(leaving(targeted(p, math.MaxInt))), 0.5, "the nearly empty one, and at most one for the reservation")
}

func TestOneDearNodeDoesNotPriceTheOthersOutOfACap(t *testing.T) {
	box := machine{size{10, 10}, 0.1}
	hosts := []host{{machine{size{100, 100}, 1}, nil, true}, {machine: machine{box.size, 1000}, pods: []size{{1, 1}}}}
	for pods := range 4 {
		hosts = append(hosts, host{machine: box, pods: slices.Repeat([]size{{1, 1}}, pods+1)})
	}
	assert.Equal(t, []int{1, 2, 3, 4}, leaving(targeted(problemOf([]machine{box}, hosts...), 10)))
}

// Each of the large nodes expects one shape, and the budget can pay for only one of them.
func TestACommandBuysNoMoreOfTheTargetThanItCanPayFor(t *testing.T) {
	box, bargain := machine{size{36, 36}, 10}, machine{size{360, 360}, 50}
	pods := lo.Times(8, func(i int) size { return size{int64(1 + i), int64(8 - i)} })
	p := problemOf([]machine{box, bargain}, slices.Repeat([]host{{machine: box, pods: pods}}, 80)...)
	p.Budgets[0] = 9

	a := targeted(p, math.MaxInt)
	au := a.auctions[0]
	for i, h := range lo.Filter(au.holders, func(h *holder, _ int) bool { return h.node == nil }) {
		for len(h.guests) > 0 {
			au.dismiss(h, 0)
		}
		for id := shapeID(i % len(pods)); holds(h.free, au.shapes[id].need); {
			au.invite(h, id)
		}
	}

	found := a.Propose(passOn(p, Strict, anyShape)).Commands

	require.NotEmpty(t, found)
	assert.Len(t, found[0].Bins, 1)
}

func TestForASchedulerTheNodesWithLargePodsGoFirst(t *testing.T) {
	box := machine{size{10, 10}, 10}
	p := problemOf([]machine{box}, host{machine{size{100, 100}, 1}, nil, true},
		host{machine: box, pods: []size{{1, 1}}}, host{machine: box, pods: []size{{4, 4}}})
	p.Budgets[0] = 1
	assert.Equal(t, []fit.NodeID{1}, propose(p, Strict, anyShape).Commands[0].Nodes)

	p.Scheduler = func() *fit.Scheduler { return fit.NewScheduler(false) }
	assert.Equal(t, []fit.NodeID{2}, propose(p, Strict, anyShape).Commands[0].Nodes)
}

func TestNodesThatMustStayDoNotCountAsNodesWithFewPods(t *testing.T) {
	box := machine{size{100, 100}, 10}
	hosts := append(slices.Repeat([]host{{box, nil, true}}, 399), host{machine: box, pods: slices.Repeat([]size{{1, 1}}, usualPods)})
	is := Appraise(problemOf([]machine{box}, hosts...)).islands[0]
	assert.InDelta(t, 20*exactAmbition.turns, exactAmbition.turnsOn(is), 1e-6)
}

func TestTheTargetsReservationIsNotLaunchedOnceACommandHasTakenItsLastPlace(t *testing.T) {
	box := machine{size{10, 10}, 10}
	p := problemOf([]machine{{box.size, 1}, box}, host{machine: box, pods: []size{{5, 5}}})
	p.Options[0].Stock = 1
	target := targeted(p, math.MaxInt)
	k := newPacker(target.Appraisal, p.State)
	k.open(target.islands[0])
	u := newUsher(k, target)
	bins := func() []bin {
		defer u.rollback(len(u.log))
		return u.try(k.island.nodes, anyShape, true).bins
	}

	k.launched = slices.Clone(bins())

	require.Len(t, k.launched, 1)
	assert.Empty(t, bins())
}
