package main

import (
	"flag"
	"testing"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/plantest"
)

func TestMain(m *testing.M) {
	lo.Must0(flag.Set("rapid.seed", "1")) // the same clusters on every run
	lo.Must0(flag.Set("rapid.checks", "30"))
	m.Run()
}

func TestPairsInZone(t *testing.T) {
	plantest.Check(t, options())
}

func Example() {
	main()
	// Output:
	// merge [node-1 node-3] into [large]
	// merge [node-2 node-4] into [large]
}
