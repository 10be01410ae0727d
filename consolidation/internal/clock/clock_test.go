package clock

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLongWorkGivesUpTheGraceForAll(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := New(ctx)
	assert.False(t, c.OverdueAtOnce())
	assert.False(t, c.CutShort())
	cancel()
	assert.True(t, c.OverdueAtOnce())
	assert.True(t, c.Overdue(), "else a replay that was abandoned would count as passed")
}
