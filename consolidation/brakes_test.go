package consolidation_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestBrakesHoldBackACommand(t *testing.T) {
	type brakes = nodepool.Brakes
	for _, test := range []struct {
		annotation, value string
		holding, yielding brakes
		start             func() *scene
		held, done        string
	}{
		{nodepool.AnnotationMinSavings, "0.31", brakes{MinSavings: 0.31}, brakes{MinSavings: 0.30}, newOversized, "a: MinSavings | 0.3/h", downsized},
		{nodepool.AnnotationMinSavingsPercent, "76", brakes{MinSavingsPercent: 76}, brakes{MinSavingsPercent: 75}, newOversized, "a: MinSavings", downsized},
		{
			nodepool.AnnotationEvictionPrice, "0.31", brakes{EvictionPrice: lo.ToPtr(0.31)}, brakes{EvictionPrice: lo.ToPtr(0.30)},
			newOversized, "a: EvictionPrice | 1 eviction must save 0.31/h", downsized,
		},
		{
			nodepool.AnnotationMinNodeAge, "25h", brakes{MinNodeAge: 25 * time.Hour}, brakes{MinNodeAge: 24 * time.Hour},
			newOversized, "a: MinNodeAge | 24h0m0s old", downsized,
		},
		{nodepool.AnnotationHeadroomPercent, "80", brakes{HeadroomPercent: 80}, brakes{HeadroomPercent: 50}, newOversized, "a: Headroom", downsized},
		{nodepool.AnnotationMaxNodes, "1", brakes{MaxNodes: 1}, brakes{MaxNodes: 2}, newMergeable, "a: CommandSize; b: CommandSize", merged},
		{nodepool.AnnotationMaxReplacements, "1", brakes{MaxReplacements: 1}, brakes{MaxReplacements: 2}, newSplittable, "a: CommandSize", split},
		{nodepool.AnnotationNodeSurcharge, "0.10", brakes{NodeSurcharge: 0.10}, brakes{NodeSurcharge: 0.05}, newSplittable, "a: NodeSurcharge", split},
	} {
		t.Run(test.annotation, func(t *testing.T) {
			start := func() *scene {
				s := test.start()
				s.options.Search = consolidation.Repack()
				return s
			}
			play(t, start, []variant{
				{"as an option", func(s *scene) { s.options.Brakes = test.holding }, test.held},
				{"not at the threshold", func(s *scene) { s.options.Brakes = test.yielding }, test.done},
				{"as an annotation", func(s *scene) { s.options.Brakes, s.pool.Annotations[test.annotation] = test.yielding, test.value }, test.held},
			})
		})
	}
}

func TestBrakesShapeACommand(t *testing.T) {
	play(t, newOversized, []variant{
		{"headroom asks for a larger replacement", func(s *scene) { s.options.Brakes.HeadroomPercent = 60 }, "single-node a -> medium"},
		{"and is left on a destination", func(s *scene) {
			s.options.Brakes.HeadroomPercent = 60
			s.noLaunches()
			s.spare("x", "small")
		}, "a: Headroom"},
		{"an annotation may loosen a brake", func(s *scene) {
			s.options.Brakes.MinSavings, s.pool.Annotations[nodepool.AnnotationMinSavings] = 9, "0"
		}, downsized},
		{"an empty node needs no minimum", func(s *scene) { s.options.Brakes.MinSavings, s.web.Phase = 9, scheduling.Succeeded }, "empty a"},
		{"by default thirty pods stay for a tenth of a cent", func(s *scene) {
			reprice(s.large, 0.101)
			for i := range 29 {
				s.Pod(fmt.Sprint("job-", i), "a", 10, 1)
			}
		}, "a: EvictionPrice | 30 evictions"},
	})
	play(t, newMergeable, []variant{{"the strictest pool decides", func(s *scene) {
		s.a.Labels[nodepool.LabelNodePool], s.Pool("other").Annotations[nodepool.AnnotationMinSavings] = "other", "0.11"
	}, "a: MinSavings; b: MinSavings"}, {"but each pod has its own pool's price", func(s *scene) {
		s.a.Labels[nodepool.LabelNodePool], s.Pool("other").Annotations[nodepool.AnnotationEvictionPrice] = "other", "0.09"
	}, merged}})

	s := newOversized()
	s.options.Brakes.MinSavings = 0.25
	assert.Equal(t, []string{"small"}, s.replacement(t).InstanceTypes, "medium would save less than the minimum")
}
