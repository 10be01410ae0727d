package consolidation_test

import (
	"math/rand/v2"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/scheduling"
)

func TestADriftedNodeGoesIfEachOfItsPodsFitsSomeType(t *testing.T) {
	for seed := range uint64(100) {
		s, random := newScene(), rand.New(rand.NewPCG(seed, 0))
		s.Type("huge", 32, 128, 1.60)
		soldOut(s.large)
		s.require(scheduling.LabelInstanceType, scheduling.NotIn, "huge")
		requests := lo.Times(2+random.IntN(7), func(int) int64 { return 250 * (1 + random.Int64N(16)) })
		s.loaded("a", "default", "huge", requests...)

		plan, err := s.planner(t).Plan(t.Context(), s.cluster())

		require.NoError(t, err)
		assert.Empty(t, plan.Kept, "pods of %v millicores", requests)
	}
}
