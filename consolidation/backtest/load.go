package backtest

import (
	"fmt"
	"time"

	"github.com/dovetail/dovetail/internal/fault"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	day = 24 * time.Hour
	// maxSpan and maxReplicas keep a slip of the finger from running for weeks, or out of memory.
	maxSpan     = 366 * day
	maxReplicas = 100_000
)

// Load is what happens to a cluster, whatever its autoscaler does.
type Load struct {
	// For is how long it lasts.
	For time.Duration
	// Changes may be in any order. Of those at one time, the last holds.
	Changes []Change
	// Interruptions is how many times a day the cloud takes back a spot node, for each that runs.
	Interruptions float64
	// PriceSwing is the most that a spot price moves, as a share of the catalog's.
	PriceSwing float64
	// Seed decides those two, and the scheduler's ties.
	Seed uint64
}

// Change scales a workload, or rolls it out.
type Change struct {
	// At counts from the start.
	At time.Duration
	// Workload is "namespace/Kind/name". The kind, and then the namespace, can be left out if the rest is unique.
	Workload string
	Replicas int
	// Rollout has a Deployment replace its pods, a quarter at a time. Replicas is then not read.
	Rollout bool
	// Template shows what the pods are like, if the cluster has none at the start. Its Owner is the workload.
	Template *scheduling.Pod
	// Line, unless it is 0, is where a file has the change, for errors.
	Line int
}

func (l *Load) validate() error {
	switch {
	case l.For <= 0 || l.For > maxSpan:
		return fault.Atf("Load.For", "%v is not between 0 and a year", l.For)
	case !(l.Interruptions >= 0):
		return fault.Atf("Load.Interruptions", "%v is not a rate", l.Interruptions)
	case !(l.PriceSwing >= 0 && l.PriceSwing < 1):
		return fault.Atf("Load.PriceSwing", "%v is not between 0 and 1", l.PriceSwing)
	}
	for i, c := range l.Changes {
		switch {
		case c.At < 0:
			return c.fault(i, "time", fmt.Errorf("%v is before the start", c.At))
		case c.Replicas < 0 || c.Replicas > maxReplicas:
			return c.fault(i, "replicas", fmt.Errorf("%d is not between 0 and %d", c.Replicas, maxReplicas))
		case c.Template != nil && (c.Template.Owner.Kind == "" || c.Template.TiedToNode()):
			return c.fault(i, "template", fmt.Errorf("an owner of the kind %q does not scale", c.Template.Owner.Kind))
		}
	}
	return nil
}

// fault names the change by its line, or else by its index.
func (c *Change) fault(index int, field string, err error) error {
	if c.Line > 0 {
		return fmt.Errorf("line %d: %w", c.Line, fault.Atf(field, "%w", err))
	}
	return fault.Atf(fmt.Sprintf("Load.Changes[%d].%s", index, field), "%w", err)
}

// Check returns the error that [Run] would for this load on a cluster with these pods, without running it.
func (l *Load) Check(pods []scheduling.Pod) error {
	if err := l.validate(); err != nil {
		return err
	}
	_, _, err := workloadsOf(pods).resolve(l.Changes)
	return err
}
