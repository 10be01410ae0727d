package scenario_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/internal/scenario"
)

// oversized takes six lines.
const oversized = `-- base: oversized --
type small 2 8Gi 0.10
type large 8 32Gi 0.40
pool default
node a default large
pod web-1 a 1 1Gi
`

func write(t *testing.T, path, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// read takes the text as a file in the folder.
func read(t *testing.T, folder, text string) (*scenario.File, error) {
	t.Helper()
	return scenario.Read(write(t, filepath.Join(folder, "test.txt"), text))
}

func TestAMalformedFileIsRefusedAtItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"nod b default small":                   `:8: "nod" is not cluster, options`,
		"\n# why\nnode b default":               ":10: expected node NAME POOL TYPE",
		"node a default small":                  ":8: there is already a node a",
		"node b lost small":                     ":8: there is no pool lost",
		"node b default small/spot":             ":8: there is no offering small/spot",
		"pod job-1 a lots 1Gi":                  ":8: ",
		"type huge 1 1Gi dear":                  `:8: "dear" is not a price`,
		"set pod web-2 unready":                 ":8: there is no pod web-2",
		"set pod web-1\n  unredy":               `:8: unredy: scheduling.Pod has no field "unredy"`,
		"set pod web-1 priority":                ":8: priority: needs =value",
		"set pod web-1 priority=1.5":            `:8: priority: "1.5" is not a`,
		"set pod web-1 labels.tier=null":        ":8: labels.tier: there is no key tier",
		"set pod web-1 nodeSelector.$zon=a":     ":8: $ must start one of",
		"set node a taints=[gpu:NoSchedule":     ":8: brackets or quotes do not match",
		"set node a taints=[gpu]":               `:8: taints: "gpu" is not a taint`,
		"set type small offerings.3.price=1":    `:8: offerings.3.price: "3" is no index in a list of 3`,
		"options ranker=mine":                   ":8: ranker: only a test in Go can set this",
		"search best":                           ":8: expected search prefix",
		"show all":                              `:8: "all" is not one of`,
		"include lost":                          ":8: open ",
		"load lost.json":                        ":8: open ",
		"-- one --":                             `:8: there is already a scenario "oversized/one"`,
		"-- base: two --\n----":                 ":8: a base has no expected output",
		"----\nempty a\n# why":                  ":10: a comment belongs among the statements",
		"pool other\n----\nempty a\n\n-- two -": ":12: expected a plan, or a heading",
	} {
		t.Run(text, func(t *testing.T) {
			_, err := read(t, t.TempDir(), oversized+"-- one --\n"+text+"\n")
			assert.ErrorContains(t, err, "test.txt"+want)
		})
	}
}

func TestAStatementBeforeAnyHeadingIsRefused(t *testing.T) {
	_, err := read(t, t.TempDir(), "# A comment may.\npool default\n"+oversized)
	assert.ErrorContains(t, err, "test.txt:2: only comments")
}

func TestAFaultInAnIncludedFileNamesBothLines(t *testing.T) {
	folder := t.TempDir()
	write(t, filepath.Join(folder, "clusters", "loop.txt"), "pool default\ninclude loop\n")

	_, err := read(t, folder, "-- one --\n\ninclude loop\n")

	assert.ErrorContains(t, err, "test.txt:3: ")
	assert.ErrorContains(t, err, "loop.txt:2: loop includes itself")
}

func TestOptionsThatThePlannerRefusesNameTheirScenario(t *testing.T) {
	file, err := read(t, t.TempDir(), oversized+"-- one --\noptions placement=anywhere\n")
	require.NoError(t, err)

	_, err = file.Scenarios[0].Play(t.Context())

	assert.ErrorContains(t, err, "test.txt:7: ")
}

func TestWriteChangesOnlyThePlans(t *testing.T) {
	const before = "# About the file.\n\n" + oversized + `
-- new --
# Why it holds.
show savings

-- stale --
set pod web-1
  phase=Succeeded
----
a: Budget
`
	const after = "# About the file.\n\n" + oversized + `
-- new --
# Why it holds.
show savings
----
single-node a -> small
  savings: 0.3

-- stale --
set pod web-1
  phase=Succeeded
----
empty a
`
	for name, text := range map[string]string{"stale": before, "up to date": after, "from Windows": strings.ReplaceAll(before, "\n", "\r\n")} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			file, err := read(t, folder, text)
			require.NoError(t, err)
			for _, s := range file.Scenarios {
				s.Want, err = s.Play(t.Context())
				require.NoError(t, err)
			}

			require.NoError(t, file.Write())

			written, err := os.ReadFile(filepath.Join(folder, "test.txt"))
			require.NoError(t, err)
			assert.Equal(t, after, string(written))
		})
	}
}
