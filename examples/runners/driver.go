package main

import (
	"context"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/execute"
)

// A driver does the executor's I/O on a fleet.
type driver struct {
	fleet  *fleet
	record execute.Record // to outlast the process, store it as JSON
}

func (d *driver) Observe(context.Context) (execute.Record, execute.Observation, error) {
	seen := execute.Observation{Cluster: describe(d.fleet, time.Now()), Launches: d.launches(), Steering: execute.SteerPods}
	return d.record, seen, nil
}

// launches tells the executor which host has come for each replacement.
func (d *driver) launches() map[string]execute.Launched {
	launches := map[string]execute.Launched{}
	for name, h := range d.fleet.hosts {
		if h.order != "" {
			launches[h.order] = execute.Launched{Node: name}
		}
	}
	return launches
}

func (d *driver) Save(_ context.Context, record execute.Record) error {
	d.record = record
	return nil
}

func (d *driver) Do(_ context.Context, a execute.Action) error {
	switch h := d.fleet.hosts[a.Node]; {
	case a.Verb == execute.Launch && !lo.HasKey(d.launches(), a.Replacement.Name):
		d.fleet.rent(a.Replacement.Cheapest.InstanceType, a.Replacement.Name)
	case h == nil: // it is gone, or was launched already
	case a.Verb == execute.Taint:
		h.marks = lo.Assign(h.marks, map[string]string{a.Taint.Key: string(a.Taint.Effect)})
	case a.Verb == execute.Undo:
		delete(h.marks, a.Taint.Key)
		d.fleet.dispatch()
	case a.Verb == execute.Evict: // the runner goes straight to its host, so none waits for a Steer
		d.fleet.restart(strings.TrimPrefix(a.Pod, team+"/"), a.Node, a.To)
	case a.Verb == execute.Delete:
		d.fleet.release(a.Node)
	case a.Verb == execute.Keep:
		h.order = ""
	}
	return nil
}
