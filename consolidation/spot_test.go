package consolidation_test

import (
	"fmt"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// newSpot has a spot node a of 0.30, and that many cheaper spot types: s01, s02 and so on, in order of price.
func newSpot(cheaper int) *scene {
	s := newScene()
	s.Spot("large", 0.30)
	for i := range cheaper {
		s.Spot(s.Type(fmt.Sprintf("s%02d", i+1), 2, 8, 1).Name, 0.05+0.001*float64(i))
	}
	s.a, s.web = s.Node("a", "default", "large", "spot"), s.Pod("web-1", "a", 1000, 1024)
	return s
}

func spotTypes(n int) []string {
	return lo.Times(n, func(i int) string { return fmt.Sprintf("s%02d", i+1) })
}

func TestSpotToSpotNeedsItsGate(t *testing.T) {
	const replaced, closed = "single-node a -> s01/spot", "a: SpotToSpotDisabled"
	play(t, func() *scene { return newSpot(15) }, []variant{
		{"it is off by default, and on-demand is no way round", asItIs, closed + " | NodePool default"},
		{"the option opens it", func(s *scene) { s.options.SpotToSpot = true }, replaced},
		{"so does the pool", func(s *scene) { s.pool.Disruption.SpotToSpot = lo.ToPtr(true) }, replaced},
		{"which may also close it", func(s *scene) { s.options.SpotToSpot, s.pool.Disruption.SpotToSpot = true, lo.ToPtr(false) }, closed},
		{"the annotation has the last word", func(s *scene) {
			s.pool.Disruption.SpotToSpot, s.pool.Annotations[nodepool.AnnotationSpotToSpot] = lo.ToPtr(false), "true"
		}, replaced},
		{"the replacement's pool has no say", func(s *scene) { s.Pool("other").Disruption.SpotToSpot = lo.ToPtr(true) }, closed},
		{"deleting needs no gate", func(s *scene) { s.spare("x", "small") }, "single-node a => x"},
		{"nor does drift", func(s *scene) { s.Claim("a").Drifted = true }, "drift a -> s01/spot"},
		{"nor does leaving on-demand", func(s *scene) { s.a.Labels[nodepool.LabelCapacityType] = "on-demand" }, replaced},
		{"a pool whose nodes are labelled on-demand may launch that", func(s *scene) {
			s.Pool("steady").Template.Labels = map[string]string{nodepool.LabelCapacityType: "on-demand"}
		}, "single-node a -> small@steady"},
		{"a pool that forbids spot may launch on-demand", func(s *scene) {
			s.Pool("steady").Template.Requirements = requirement(nodepool.LabelCapacityType, scheduling.In, "on-demand")
		}, "single-node a -> small@steady"},
	})
}

func TestSpotToSpotNeedsAChoiceOfTypes(t *testing.T) {
	start := func() *scene {
		s := newSpot(14)
		s.options.SpotToSpot = true
		return s
	}
	const short = "a: SpotFlexibility | needs 15 cheaper spot types, found 14"
	play(t, start, []variant{
		{"fourteen are too few", asItIs, short},
		{"fifteen will do", func(s *scene) { s.Spot("medium", 0.10) }, "single-node a -> s01/spot"},
		{"the floor is an option", func(s *scene) { s.options.MinSpotTypes = 14 }, "single-node a -> s01/spot"},
		{"a type must hold the pods", func(s *scene) { s.Spot(s.Type("tiny", 1, 0, 1).Name, 0.01) }, short},
		{"it counts at its dearest zone", func(s *scene) { s.Spot("medium", 0.10); s.medium.Offerings[5].Price = 0.30 }, short},
		{"of those that the pods allow", func(s *scene) {
			s.Spot("medium", 0.10)
			s.medium.Offerings[5].Price, s.web.NodeSelector = 0.30, map[string]string{scheduling.LabelZone: "zone-a"}
		}, "single-node a -> s01/spot"},
		{"and that are available", func(s *scene) {
			s.Spot("medium", 0.10)
			s.medium.Offerings[5].Price, s.medium.Offerings[5].Unavailable = 0.30, true
		}, "single-node a -> s01/spot"},
	})
}

func TestSpotToSpotOffersOnlyTheCheapestTypes(t *testing.T) {
	s := newSpot(20)
	s.options.SpotToSpot = true
	assert.Equal(t, spotTypes(15), s.replacement(t).InstanceTypes)

	s.require(scheduling.LabelInstanceType, scheduling.Exists).MinValues = 17
	assert.Equal(t, spotTypes(17), s.replacement(t).InstanceTypes, "more only for minValues")
}

func TestTheDearestSpotTypeOfferedIsNotReplacedAgain(t *testing.T) {
	s := newSpot(20)
	s.options.SpotToSpot = true
	offered := s.replacement(t).InstanceTypes

	s.a.Labels[scheduling.LabelInstanceType] = offered[len(offered)-1]

	assert.Equal(t, "a: SpotFlexibility", outline(s.plan(t)))
}

func TestMergingSpotNodesNeedsEveryGateButNoFloor(t *testing.T) {
	start := func() *scene {
		s := newScene()
		s.Spot("medium", 0.08)
		s.Spot("large", 0.12)
		s.Node("a", "default", "medium", "spot")
		s.Node("b", "other", "medium", "spot")
		s.Pod("web-1", "a", 3000, 1)
		s.Pod("web-2", "b", 3000, 1)
		return s
	}
	play(t, start, []variant{
		{"one type is enough", func(s *scene) { s.options.SpotToSpot = true }, "multi-node a b -> large/spot"},
		{"one open pool is not", func(s *scene) { s.pool.Disruption.SpotToSpot = lo.ToPtr(true) }, "a: SpotToSpotDisabled; b: SpotToSpotDisabled | NodePool other"},
	})
}
