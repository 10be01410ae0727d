package kube

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/go-faster/jx"

	"github.com/dovetail/dovetail/consolidation/kube/internal/convert"
	"github.com/dovetail/dovetail/consolidation/kube/internal/decode"
	"github.com/dovetail/dovetail/consolidation/kube/internal/stream"
	"github.com/dovetail/dovetail/internal/fault"
)

const (
	batchBytes = 256 << 10
	batchJobs  = 256
	// maxWorkers is as many as one splitter can keep busy.
	maxWorkers = 6
)

// errStopped ends a read whose pipeline has failed. The pipeline has the cause.
var errStopped = errors.New("stopped")

// job is one object to read.
type job struct {
	typeMeta
	stream.Piece
	file     string
	document int // within its file; the items of a list share it
	source   int
	number   int // within its source, from 1
	// typed, if set, is an object of k8s.io/api that stands in for the JSON.
	typed any
}

// commit puts a converted object into a store. It may be called for several.
type commit func(*store) error

// pipeline converts objects on all cores, and stores them in the order in which they
// came, so that neither the result nor the first error depends on timing.
type pipeline struct {
	store   *store
	filling *batch
	full    chan *batch
	spare   chan *batch // has room for all that there can be
	workers sync.WaitGroup

	lastStored chan struct{} // of the batch sent last
	failed     atomic.Bool
	err        error // like store, belongs to the batch whose turn it is
}

type batch struct {
	jobs []job
	text []byte // backs the jobs' JSON
	// turn closes when the batch before has been stored, and stored when this one has.
	turn, stored chan struct{}
}

// worker holds the caches of one goroutine.
type worker struct {
	decoder decode.Decoder
	pods    convert.Pods
}

func startPipeline(store *store) *pipeline {
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	p := &pipeline{store: store, filling: &batch{}, full: make(chan *batch, 2*workers), spare: make(chan *batch, 3*workers+1), lastStored: make(chan struct{})}
	close(p.lastStored)
	p.workers.Add(workers)
	for range workers {
		go func() {
			defer p.workers.Done()
			var w worker
			for b := range p.full {
				p.process(&w, b)
			}
		}()
	}
	return p
}

// submit copies the job's JSON.
func (p *pipeline) submit(j job) error {
	if p.failed.Load() {
		return errStopped
	}
	if len(p.filling.text) > batchBytes || len(p.filling.jobs) == batchJobs {
		p.send()
	}
	b, start := p.filling, len(p.filling.text)
	b.text = append(b.text, j.JSON...)
	j.JSON = b.text[start:]
	b.jobs = append(b.jobs, j)
	return nil
}

func (p *pipeline) send() {
	b := p.filling
	b.turn, b.stored = p.lastStored, make(chan struct{})
	p.lastStored = b.stored
	p.full <- b
	select {
	case p.filling = <-p.spare:
	default:
		p.filling = &batch{}
	}
}

// finish waits until every job is stored and the workers have ended.
func (p *pipeline) finish() error {
	p.send()
	close(p.full)
	p.workers.Wait()
	return p.err
}

func (p *pipeline) process(w *worker, b *batch) {
	commits := make([]commit, len(b.jobs))
	for i := range b.jobs {
		commits[i] = w.read(&b.jobs[i])
	}
	<-b.turn
	for i := 0; i < len(commits) && p.err == nil; i++ {
		if err := commits[i](p.store); err != nil {
			p.err = fault.In(b.jobs[i].file, err)
			p.failed.Store(true)
		}
	}
	close(b.stored)
	b.jobs, b.text = b.jobs[:0], b.text[:0]
	p.spare <- b
}

func (w *worker) read(j *job) commit {
	if read := readerFor(j.typeMeta); read != nil {
		return read(w, j)
	}
	if !jx.Valid(j.JSON) { // a lost bracket in it may have swallowed other objects
		return fail(j.SyntaxError())
	}
	return func(s *store) error {
		if misspelled(j.kind) {
			message := fmt.Sprintf("line %d: skipped an object of the kind %.40q, which looks misspelled", j.Line, j.kind)
			s.warnings = append(s.warnings, Warning{File: j.file, Message: message, Incomplete: true})
		}
		return nil
	}
}

func fail(err error) commit { return func(*store) error { return err } }
