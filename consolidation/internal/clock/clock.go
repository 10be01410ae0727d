// Package clock tells a plan when its time is up. The real time never decides what a complete plan holds.
package clock

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
)

// grace is how long work goes on after the context has ended, to pass what was found through the gate.
// Plans of prefix that are cut short at 1,000 nodes keep about twice the saving with it. Three times as long keeps little more.
const grace = 10 * time.Millisecond

// Clock watches the context of one call. It is safe for concurrent use.
type Clock struct {
	ctx   context.Context           //nolint:containedctx // it lasts one call
	ended atomic.Pointer[time.Time] // when the context was first seen to have ended
	cut   atomic.Bool
}

func New(ctx context.Context) *Clock { return &Clock{ctx: ctx} }

// Expired reports whether to start no new work.
func (c *Clock) Expired() bool {
	if c.ctx.Err() == nil {
		return false
	}
	now := time.Now()
	c.ended.CompareAndSwap(nil, &now)
	c.cut.Store(true)
	return true
}

// Overdue reports whether to drop even the work in hand.
func (c *Clock) Overdue() bool {
	// With every core at work, the timer that ends the context would wait up to 20 ms for its turn.
	// To yield any sooner would give each busy goroutine of the caller's a whole turn, thousands of times.
	if deadline, set := c.ctx.Deadline(); set && c.ctx.Err() == nil && time.Until(deadline) < 0 {
		runtime.Gosched()
	}
	return c.Expired() && time.Since(*c.ended.Load()) > grace
}

// OverdueAtOnce is Overdue for work that could not end within the grace. It gives that up, for all other work too.
func (c *Clock) OverdueAtOnce() bool {
	if c.Expired() {
		c.ended.Store(&time.Time{})
	}
	return c.Overdue()
}

// CutShort reports whether any work was left undone.
func (c *Clock) CutShort() bool { return c.cut.Load() }

// ExpiredFor is Expired for a search that has a context of its own, which may end before the plan's.
func (c *Clock) ExpiredFor(ctx context.Context) bool {
	if c.Expired() || ctx.Err() != nil {
		c.cut.Store(true)
		return true
	}
	return false
}

// InTurn runs the stages until the work is abandoned, and reports whether it never was.
func InTurn(abandoned func() bool, stages ...func()) bool {
	for _, stage := range stages {
		if abandoned() {
			return false
		}
		stage()
	}
	return !abandoned()
}
