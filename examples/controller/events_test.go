package main

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"

	"github.com/dovetail/dovetail/consolidation"
)

// explainer returns a function that gives the Events of one round, some time after the first.
func explainer() func(after time.Duration, kept ...consolidation.Event) []string {
	recorder := events.NewFakeRecorder(2 * eventsPerRound)
	p, start := newPublisher(recorder), time.Now()
	return func(after time.Duration, kept ...consolidation.Event) []string {
		p.explain(consolidation.Cluster{Now: start.Add(after)}, kept, nil)
		return lo.Times(len(recorder.Events), func(int) string { return <-recorder.Events })
	}
}

func keptBecause(node string, code consolidation.Code, message string) consolidation.Event {
	return consolidation.Event{Node: node, Reason: "Unconsolidatable", Code: code, Message: message}
}

func TestAReasonIsToldWhenItIsNewAndThenSeldom(t *testing.T) {
	round := explainer()
	assert.Equal(t, []string{"Normal Unconsolidatable 5%d short"}, round(0, keptBecause("a", consolidation.CodeNotCheaper, "5%d short")))
	assert.Empty(t, round(time.Minute, keptBecause("a", consolidation.CodeNotCheaper, "other figures")))
	assert.Len(t, round(repeatAfter, keptBecause("a", consolidation.CodeNotCheaper, "still")), 1)
	assert.Len(t, round(repeatAfter, keptBecause("a", consolidation.CodeUnschedulable, "another code")), 1)
}

func TestSubjectsKeepTheCommandsOrder(t *testing.T) {
	names := strings.Split("qwertyuiopasdfghjklz", "")
	var removal, launch consolidation.Command
	for _, name := range append(names, names...) {
		removal.Targets = append(removal.Targets, consolidation.Target{Node: name})
		launch.Replacements = append(launch.Replacements, consolidation.Replacement{NodePool: name})
	}
	for _, command := range []consolidation.Command{removal, launch} {
		assert.Equal(t, names, lo.Map(subjects(command), func(about corev1.ObjectReference, _ int) string { return about.Name }))
	}
}

func TestALargeClustersEventsAreSpreadOverRounds(t *testing.T) {
	round := explainer()
	kept := lo.Times(eventsPerRound+7, func(i int) consolidation.Event { return keptBecause(fmt.Sprint(i), consolidation.CodeNotCheaper, "") })
	assert.Len(t, round(0, kept...), eventsPerRound)
	assert.Len(t, round(time.Second, kept...), 7)
}

func TestALongNoteIsCutBetweenCharacters(t *testing.T) {
	told := explainer()(0, keptBecause("a", consolidation.CodePolicy, strings.Repeat("€", maxNoteBytes)))
	note := strings.TrimPrefix(told[0], "Normal Unconsolidatable ")
	assert.Len(t, note, maxNoteBytes-1)
	assert.True(t, utf8.ValidString(note))
}
