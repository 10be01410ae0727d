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
	// morning
	//   rented 0, released [elm]: -0.30
	//   rented 0, released [ash]: -0.56
	//   rented 1, released [birch]: -0.26
	//   2 hosts at 0.60 an hour: [go@cedar rust@vm-1 docs@vm-1 release@cedar]
	// rush
	//   rented 1, released []: +0.56
	//   3 hosts at 1.16 an hour: [go@cedar rust@vm-1 docs@vm-1 release@cedar e2e@vm-2 fuzz@vm-2]
	// evening
	//   rented 0, released [vm-1]: -0.30
	//   rented 1, released [vm-2]: -0.26
	//   2 hosts at 0.60 an hour: [go@cedar release@cedar fuzz@vm-3]
}

// twice repeats every action.
type twice struct{ execute.Driver }

func (d twice) Do(ctx context.Context, a execute.Action) error {
	return errors.Join(d.Driver.Do(ctx, a), d.Driver.Do(ctx, a))
}

func TestRepeatedActionsRentOneHostAndLeaveNoMark(t *testing.T) {
	f := newFleet()

	require.NoError(t, scale(t.Context(), twice{&driver{fleet: f}}))

	assert.Equal(t, 1, f.rented)
	require.Len(t, f.hosts, 2)
	for _, name := range []string{"cedar", "vm-1"} {
		require.Contains(t, f.hosts, name)
		assert.Equal(t, "m", f.hosts[name].size, name)
		assert.Empty(t, f.hosts[name].order, name)
		assert.Empty(t, f.hosts[name].marks, name)
	}
}

func TestAFleetGrowsFromNothingAndShrinksToNothing(t *testing.T) {
	f := &fleet{hosts: map[string]*host{}}
	d := &driver{fleet: f}

	f.add(runner{name: "a", cores: 12}, runner{name: "b", cores: 4}, runner{name: "c", cores: 7})
	require.NoError(t, scale(t.Context(), d))
	assert.InDelta(t, 0.56+0.30, f.cost(), 1e-9)
	for _, r := range f.runners {
		assert.Contains(t, f.hosts, r.host, r.name)
	}

	f.retire("a", "b", "c")
	require.NoError(t, scale(t.Context(), d))
	assert.Empty(t, f.hosts)
}
