package execute_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestARecordSurvivesJSONAtEveryStep(t *testing.T) {
	s := newScene(t, replicated(3, spreading), exactly())
	s.Steering = execute.SteerPods
	s.start()
	s.until(func() bool {
		// The fleet's record has been through JSON, and the outcome's has not.
		s.advance()
		direct, err := s.executor.Step(t.Context(), s.outcome.Record, s.snapshot(), consolidation.Plan{})
		require.NoError(t, err)
		s.turn(consolidation.Plan{})
		assert.Equal(t, direct.Actions, s.outcome.Actions)
		assert.JSONEq(t, string(lo.Must(json.Marshal(direct.Record))), string(s.stored))
		return s.record().Idle()
	})
	assert.Equal(t, execute.Done, s.phase())
}

func TestARecordIsEmptyAgainAnHourAfterItsLastCommand(t *testing.T) {
	s := newScene(t, oversized(), execute.Options{})
	s.start()
	s.finish()
	saves := s.revision
	s.wait(2 * time.Hour)
	assert.JSONEq(t, `{"version": 1}`, string(s.stored))
	assert.Equal(t, saves+1, s.revision, "a step that changes nothing saves nothing")
}

// released loads what the first release's controller stored in that phase, while it replaced the node of oversized.
func released(t *testing.T, phase string) (r execute.Record) {
	t.Helper()
	text, err := os.ReadFile("testdata/first-release/" + phase + ".json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &r))
	return r
}

func TestTheFirstReleasesRecordsAreCarriedOn(t *testing.T) {
	for phase, test := range map[string]struct {
		launched, registered bool
		want                 string
	}{
		"Starting":    {want: "Done: machine-1"},
		"Launching":   {launched: true, want: "Done: machine-1"},
		"Confirming":  {launched: true, registered: true, want: "Done: machine-1"},
		"Draining":    {launched: true, registered: true, want: "Done: machine-1"},
		"RollingBack": {launched: true, want: "RolledBack: old"},
	} {
		t.Run(phase, func(t *testing.T) {
			s, record := newScene(t, oversized(), execute.Options{}), released(t, phase)
			running := record.Running()[0]
			s.Cluster.Now, s.DrainTaint, s.node("old").UID = running.Since, nodepool.TaintDisrupted, "old"
			if r := running.Command.Replacements[0]; test.launched {
				s.node("old").Taints = []scheduling.Taint{{Key: nodepool.TaintDisrupted, Effect: scheduling.NoSchedule}}
				s.launchHangs = test.want != "Done: machine-1"
				s.order(r.Name, r.NodePool, r.Cheapest)
			}
			for test.registered && len(s.booting) > 0 {
				s.advance()
			}
			s.loaded = record
			s.finish()
			assert.Equal(t, test.want, s.summary())
			assert.Len(t, s.bought, lo.Ternary(test.launched, 0, 1))
		})
	}
	t.Run("RolledBack", func(t *testing.T) {
		s := newScene(t, oversized(), execute.Options{})
		s.Cluster.Now, s.loaded = s.now().Add(15*time.Minute), released(t, "RolledBack")
		assert.Contains(t, s.plan().Kept[0].Message, "it is left alone until 2025-01-15T12:20:00Z")
		s.wait(5 * time.Minute)
		assert.Empty(t, s.plan().Commands, "the offerings still rest")
		s.wait(5 * time.Minute)
		assert.Len(t, s.plan().Commands, 1)
	})
}

func TestWithAddsOnlyTheCommandsThatARecordLacks(t *testing.T) {
	s := newScene(t, loners(1), execute.Options{})
	s.start()
	joined := s.record().With(released(t, "Draining")).With(released(t, "Launching"))
	phases := lo.Map(joined.Running(), func(r execute.Status, _ int) execute.Phase { return r.Phase })
	assert.Equal(t, []execute.Phase{execute.Launching, execute.Draining}, phases)
	assert.Equal(t, s.record().Revision, joined.Revision)
}

func TestWithKeepsASecondAttemptAtACommand(t *testing.T) {
	s := newScene(t, oversized(), execute.Options{})
	s.stockOut = true
	s.operate(time.Minute, 10*time.Minute)
	s.start()
	require.Len(t, s.record().Running(), 1)
	assert.Equal(t, s.record(), s.record().With(execute.Record{}))
}

func TestABadRecordIsRefusedByField(t *testing.T) {
	for text, field := range map[string]string{
		`{}`:                                 "version",
		`{"version": 1, "failures": "many"}`: "failures",
		`{"version": 2}`:                     "version",
		`{"version": "1"}`:                   "version",
		`{"version": 1, "commands": [null]}`: "commands[0].command.id",
		`{"version": 1, "commands": [{"command": {"id": "a"}, "phase": "Done"}, {"phase": "Done"}]}`: "commands[1].command.id",
		`{"version": 1, "commands": [{"command": {"id": "a"}, "phase": "Refused"}]}`:                 "commands[0].phase",
		`{"command": {"id": "a"}, "phase": "Dozing"}`:                                                "commands[0].phase",
		`{"version": 1, "waves": [null]}`:                                                            "waves[0]",
	} {
		record := released(t, "Draining")
		var fault *scheduling.InputError
		require.ErrorAs(t, json.Unmarshal([]byte(text), &record), &fault, text)
		assert.Equal(t, field, fault.Field, text)
		assert.Equal(t, released(t, "Draining"), record, "it is left as it was")
	}
}

func TestARecordOfAHugeCommandFitsAConfigMap(t *testing.T) {
	command := released(t, "Draining").Running()[0].Command
	for i := range 30_000 {
		command.Moves = append(command.Moves, consolidation.Move{
			Pod: fmt.Sprintf("shop/web-5d4f8c7b9-%05x", i*7919%1_000_003), From: fmt.Sprint("machine-", i/30), To: fmt.Sprint("machine-", i%977),
		})
	}
	var record execute.Record
	require.NoError(t, json.Unmarshal(lo.Must(json.Marshal(map[string]any{"command": command, "phase": "Draining"})), &record))
	require.Len(t, record.Running()[0].Command.Moves, 30_001)

	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	require.NoError(t, json.NewEncoder(zip).Encode(record))
	require.NoError(t, zip.Close())
	assert.Less(t, packed.Len(), 1<<20)
}
