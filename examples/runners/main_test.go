package main

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation/execute"
)

func Example() {
	main()
	// Output:
	// before: 4 hosts, 1.72 an hour
	// released [elm], saving 0.30
	// released [ash], saving 0.56
	// released [birch], saving 0.26
	// after: 2 hosts, 0.60 an hour
	// go runs on cedar
	// rust runs on vm-1
	// docs runs on vm-1
	// release runs on cedar
}

// twice repeats every action.
type twice struct{ execute.Driver }

func (d twice) Do(ctx context.Context, a execute.Action) error {
	return errors.Join(d.Driver.Do(ctx, a), d.Driver.Do(ctx, a))
}

func TestRepeatedActionsRentOneHostAndLeaveNoMark(t *testing.T) {
	f := newFleet()

	require.NoError(t, shrink(t.Context(), twice{&driver{fleet: f}}))

	assert.Equal(t, 1, f.rented)
	require.Len(t, f.hosts, 2)
	for _, name := range []string{"cedar", "vm-1"} {
		require.Contains(t, f.hosts, name)
		assert.Equal(t, "m", f.hosts[name].size, name)
		assert.Empty(t, f.hosts[name].order, name)
		assert.Empty(t, f.hosts[name].marks, name)
	}
}
