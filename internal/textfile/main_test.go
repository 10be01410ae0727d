package textfile_test

import (
	"flag"
	"testing"

	"github.com/samber/lo"
)

func TestMain(m *testing.M) {
	lo.Must0(flag.Set("rapid.seed", "1")) // -rapid.seed=0 draws new cases
	m.Run()
}
