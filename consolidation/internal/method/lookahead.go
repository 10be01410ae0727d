package method

import (
	"sync/atomic"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/internal/parallel"
)

const (
	// lookAheadAfter is how many pods the failed attempts in a row must hold. On web-5000 they then took as long as a twin of the gate does.
	lookAheadAfter = 1000
	// lookAheadNodes is how many nodes are tried at a time: on web-5000, 10 to 30 ms of work.
	lookAheadNodes = 64
)

// lookahead tries nodes alone on all cores, once attempt after attempt fails, as it does in a cluster that has settled.
// It only tells sooner what would happen anyway, so all that it knows is void when a command is accepted.
type lookahead struct {
	run      *Run
	failed   int // pods
	workers  []*Run
	refusals map[*snapshot.Node]*refusal.Refusal // nil for a node that can go, or comes after one
}

// attempt tries to remove the first of the nodes. It may look at the next that pass the test.
func (l *lookahead) attempt(nodes []*snapshot.Node, due func(*snapshot.Node) bool) (why *refusal.Refusal) {
	r, n := l.run, nodes[0]
	if _, known := l.refusals[n]; !known && l.failed > lookAheadAfter {
		batch := []*snapshot.Node{n}
		for i := 1; i < len(nodes) && len(batch) < lookAheadNodes; i++ {
			if due(nodes[i]) {
				batch = append(batch, nodes[i])
			}
		}
		l.try(batch)
	}
	if why = l.refusals[n]; why != nil {
		r.WhatIfs++
		r.Note(nodes[:1], why)
	} else if why = r.attempt(command.Consolidating(n), r.removeAlone); why == nil {
		*l = lookahead{run: r}
		return nil
	}
	l.failed += len(n.Movers)
	return why
}

// try stops at a node that can go.
func (l *lookahead) try(nodes []*snapshot.Node) {
	for len(l.workers) < parallel.Workers(len(nodes)) {
		worker := *l.run
		if len(l.workers) > 0 {
			worker.Gate = worker.Twin()
		}
		l.workers = append(l.workers, &worker)
	}
	var passed atomic.Bool
	refusals := make([]*refusal.Refusal, len(nodes))
	parallel.For(len(nodes), len(l.workers), func(w, i int) {
		if !passed.Load() && !l.run.Clock.Expired() {
			if _, refusals[i] = l.workers[w].removeAlone(command.Consolidating(nodes[i])); refusals[i] == nil {
				passed.Store(true)
			}
		}
	})
	l.refusals = make(map[*snapshot.Node]*refusal.Refusal, len(nodes))
	for i, n := range nodes {
		l.refusals[n] = refusals[i]
	}
}
