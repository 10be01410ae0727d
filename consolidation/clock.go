package consolidation

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	// grace is how long work goes on after the context has ended, to pass what was found through the gate.
	grace = 10 * time.Millisecond
	// searchShare is the part of the time to a deadline that a search may use. The gate needs the rest.
	searchShare = 0.6
)

// clock watches the real time. It never decides what a complete plan holds.
type clock struct {
	ctx     context.Context //nolint:containedctx // a run lasts one call
	started time.Time
	ended   atomic.Pointer[time.Time] // when the context was first seen to have ended
	cut     atomic.Bool               // whether any work was left undone
}

// expired reports whether to start no new work.
func (c *clock) expired() bool {
	if c.ctx.Err() == nil {
		return false
	}
	now := time.Now()
	c.ended.CompareAndSwap(nil, &now)
	c.cut.Store(true)
	return true
}

// overdue reports whether to drop even the work in hand.
func (c *clock) overdue() bool { return c.expired() && time.Since(*c.ended.Load()) > grace }

// searchTimer returns a function that tells a search which starts now when to stop.
func (c *clock) searchTimer() func() bool {
	deadline, ok := c.ctx.Deadline()
	if !ok {
		return c.expired
	}
	stop := time.Now().Add(time.Duration(searchShare * float64(time.Until(deadline))))
	return func() bool {
		if time.Now().After(stop) {
			c.cut.Store(true)
			return true
		}
		return c.expired()
	}
}
