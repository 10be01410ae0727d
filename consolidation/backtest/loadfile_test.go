package backtest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/dovetail/dovetail/consolidation/backtest"
	"github.com/dovetail/dovetail/scheduling"
)

var noon = time.Date(2026, time.June, 1, 12, 0, 0, 0, time.UTC)

func TestALoadReadsTheSameHoweverItIsSaved(t *testing.T) {
	const clean = "time,workload,replicas\n2026-06-01T12:00:00Z,shop/web,3\n2026-06-01T13:30:00Z,shop/web,0\n"
	for name, text := range map[string]string{
		"clean":                   clean,
		"from Excel":              "\ufeff" + strings.NewReplacer("\n", ";\r\n", ",", ";").Replace(clean) + ";;;\r\n",
		"from PowerShell":         lo.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"from jq":                 "1780315200,\"shop/web\",\"3\"\n1780320600.000,\"shop/web\",\"0\"",
		"from last week":          "2026-05-25T04:00:00+0200,shop/web,3\n2026-05-25 03:30:00Z,shop/web,0",
		"from the start":          "# a comment, with commas\n\n0, shop/web, 3.0\n1h30m, shop/web, 0",
		"in other columns":        "Replicas\tnote\tWorkload\tTime\r3\t\tshop/web\t0s\r0\tnight\tshop/web\t5400\r",
		"with both kinds of time": "2026-05-01T00:00:00Z,shop/web,3\n90m,shop/web,0",
		"with a wordy comment":    "# a, b, c, d, e, f, g\n0;shop/web;3\n90m;shop/web;0",
		"with a stray comma":      strings.Replace(clean, "replicas", "replicas,", 1),
		"joined":                  strings.Replace(clean, "3\n", "3\ntime,workload,replicas\n", 1),
	} {
		load, err := backtest.ReadLoad(strings.NewReader(text), noon)

		require.NoError(t, err, name)
		for i := range load.Changes {
			load.Changes[i].Line = 0
		}
		assert.Equal(t, script(150*time.Minute, backtest.Change{Workload: "shop/web", Replicas: 3}, backtest.Change{At: 90 * time.Minute, Workload: "shop/web"}), load, name)
	}
}

func TestALoadThatBeginsLaterKeepsItsTime(t *testing.T) {
	load, err := backtest.ReadLoad(strings.NewReader("2026-06-01T14:00:00Z,web,1"), noon)

	require.NoError(t, err)
	assert.Equal(t, []backtest.Change{{At: 2 * time.Hour, Workload: "web", Replicas: 1, Line: 1}}, load.Changes)
}

func TestABadLoadNamesItsLine(t *testing.T) {
	const start = "time,workload,replicas\n0,web,1\n"
	for text, want := range map[string]string{
		"":                                 "the file is empty",
		"time,workload,replicas\n":         "the table has no row",
		"time,name,replicas\n0,web,1":      `line 1: the header has no column "workload"`,
		start + "noon,web,1":               `line 3: time: "noon" is not a time`,
		start + "2026-06-01 13:00,web,1":   `line 3: time: "2026-06-01 13:00" is not a time`,
		start + "1780315200000,web,1":      `line 3: time: "1780315200000" is not a time`,
		start + "-5m,web,1":                `line 3: time: "-5m" is not a time`,
		start + "2036-06-01T12:00:00Z,a,1": "line 3: time: is over a year from the start",
		start + "\n5m,web,2.5":             `line 4: replicas: "2.5" is not a whole number`,
		start + "5m,web,NaN":               `line 3: replicas: "NaN" is not a whole number`,
		start + "5m,web,-1":                `line 3: replicas: "-1" is not a whole number`,
		start + "5m,web,1e9":               `line 3: replicas: "1e9" is not a whole number from 0 to 100000`,
		start + "5m,,1":                    "line 3: workload: is empty",
		start + "5m,web":                   "line 3: has 2 cells, and needs 3",
		start + "5m,web,1,200":             "line 3: has 4 cells, and needs 3",
		start + "5m,\"web,1\n10m,web,2\n":  "line 3: not valid CSV",
	} {
		_, err := backtest.ReadLoad(strings.NewReader(text), noon)

		require.ErrorContains(t, err, want)
		require.ErrorAs(t, err, new(*scheduling.InputError))
	}
}
