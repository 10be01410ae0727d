package consolidation_test

import (
	"slices"
	"testing"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestAmongFewNodesRepackMissesNoPlainSaving(t *testing.T) {
	repack := consolidation.Repack()
	fullPair := func(price float64) func(*scene) {
		return using(repack, func(s *scene) {
			reprice(s.large, price)
			s.loaded("a", "default", "medium", slices.Repeat([]int64{320}, 12)...)
			s.loaded("b", "default", "medium", slices.Repeat([]int64{320}, 12)...)
		})
	}
	play(t, newScene, []variant{
		{"full nodes merge for a small margin", fullPair(0.39), "multi-node a b -> large"},
		{"but not for less than their evictions are worth", fullPair(0.399), "a: EvictionPrice; b: EvictionPrice"},
		{"one into three", using(repack, func(s *scene) {
			soldOut(s.medium)
			reprice(s.large, 0.36)
			s.loaded("a", "default", "large", 1500, 1500, 1500)
		}), "single-node a -> small small small"},
		{"six into one", using(repack, func(s *scene) {
			soldOut(s.medium)
			reprice(s.large, 0.57)
			for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
				s.loaded(name, "default", "small", 1200)
			}
		}), "multi-node a b c d e f -> large"},
	})
}

func TestAmongFewNodesRepackGoesStraightToTheEnd(t *testing.T) {
	repack := consolidation.Repack()
	play(t, newScene, []variant{
		{"not by way of one smaller node", using(repack, func(s *scene) {
			soldOut(s.medium)
			reprice(s.large, 0.36)
			s.Type("huge", 32, 128, 1.60)
			s.loaded("a", "default", "huge", 1500, 1500, 1500)
		}), "single-node a -> small small small"},
		{"nor by way of a deletion", using(repack, func(s *scene) {
			soldOut(s.small)
			reprice(s.medium, 0.30)
			s.loaded("a", "default", "large", 500)
			s.loaded("b", "default", "large", 500)
		}), "multi-node a b -> medium"},
	})
}

func TestARefusedSplitOrMergeNamesWhatRulesItOut(t *testing.T) {
	repack := consolidation.Repack()
	policy := func(name nodepool.PolicyName) func(*scene) {
		return using(repack, func(s *scene) { s.pool.Disruption.Policy = name })
	}
	play(t, newSplittable, []variant{
		{"too small a share", policy(nodepool.Balanced), "a: Policy"},
		{"a limit on nodes", using(repack, func(s *scene) { s.pool.Limits = scheduling.Resources{nodepool.Nodes: 1} }), "a: PoolLimit"},
	})
	play(t, newThreeIntoTwo, []variant{{"no multi-node commands", policy(nodepool.WhenCheaper), "a: Policy; b: Policy; c: Policy"}})
}
