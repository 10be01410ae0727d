package backtest_test

import (
	"flag"
	"testing"

	"github.com/samber/lo"
)

func TestMain(m *testing.M) {
	// The same clusters on every run, unless the command line says otherwise: -rapid.seed=0 draws new ones.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "50", "rapid.nofailfile": "true"} {
		lo.Must0(flag.Set(name, value))
	}
	m.Run()
}
