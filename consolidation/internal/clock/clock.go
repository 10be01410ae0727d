// Package clock tells a plan when its time is up. The real time never decides what a complete plan holds.
package clock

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
func (c *Clock) Overdue() bool { return c.Expired() && time.Since(*c.ended.Load()) > grace }

// CutShort reports whether any work was left undone.
func (c *Clock) CutShort() bool { return c.cut.Load() }

// SearchTimer returns a function that tells a search which starts now, under a context of its own, when to stop.
func (c *Clock) SearchTimer(ctx context.Context) func() bool {
	deadline, timed := ctx.Deadline()
	stop := time.Now().Add(time.Duration(searchShare * float64(time.Until(deadline))))
	return func() bool {
		if ctx.Err() != nil || timed && time.Now().After(stop) {
			c.cut.Store(true)
			return true
		}
		return c.Expired()
	}
}
