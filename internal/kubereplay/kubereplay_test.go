package kubereplay_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation/backtest"
	"github.com/dovetail/dovetail/internal/kubereplay"
	"github.com/dovetail/dovetail/scheduling"
)

func sample() string { return string(lo.Must(os.ReadFile("testdata/replay.json"))) }

func TestALogBecomesChangesWithTemplates(t *testing.T) {
	load, err := kubereplay.Read(strings.NewReader(sample()))

	require.NoError(t, err)
	require.NoError(t, load.Check(nil))
	assert.Equal(t, 90*time.Minute, load.For)
	assert.Equal(t, []string{
		"5m0s kubereplay/Job/job-0 2 of 250m",
		"15m0s kubereplay/Job/job-0 0 of 0m",
		"0s kubereplay/Deployment/deployment-0 1 of 2000m",
		"10m0s kubereplay/Deployment/deployment-0 40 of 0m",
		"30m0s kubereplay/Deployment/deployment-0 0 of 0m",
	}, lo.Map(load.Changes, func(c backtest.Change, _ int) string {
		return fmt.Sprintf("%s %s %d of %dm", c.At, c.Workload, c.Replicas, lo.FromPtr(c.Template).Requests[scheduling.CPU])
	}))
}

func TestABadLogNamesItsLine(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{`"events"`, `"items"`, `it has no list of "events"`},
		{`"replicas": 40`, `"replicas": 40,`, "line 13: not valid JSON"},
		{`"replicas": 40`, `"replicas": "many"`, "line 13: json: cannot unmarshal string"},
		{`"delete"`, `"patch"`, `line 14: Deployment kubereplay/deployment-0: an event of the type "patch" is unknown`},
		{`"cpu": "2"`, `"cpu": "-2"`, "line 9: the pods of kubereplay/deployment-0: "},
		{`"kubereplay/job-0"`, `"job-0"`, `line 5: key: "job-0" is not namespace/name`},
		{`"timestamp": "2026-03-02T10:05:00Z",`, ``, "line 5: timestamp: is missing"},
	} {
		_, err := kubereplay.Read(strings.NewReader(strings.Replace(sample(), c.old, c.new, 1)))
		require.ErrorContains(t, err, c.want)
	}
}
