package backtest

import (
	"context"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// observation lists no launches, since each has a node of its name from the start.
func (f *fleet) observation() execute.Observation {
	return execute.Observation{Cluster: f.Cluster, Steering: execute.SteerPods}
}

func (f *fleet) Observe(context.Context) (execute.Record, execute.Observation, error) {
	return f.record, f.observation(), nil
}

func (f *fleet) Save(_ context.Context, r execute.Record) error {
	f.record = r
	return nil
}

func (f *fleet) Do(_ context.Context, a execute.Action) error {
	f.asked = append(f.asked, a)
	return nil
}

// carryOut does the actions of the turn that has just ended.
func (f *fleet) carryOut() error {
	var launches []consolidation.Replacement
	for _, a := range f.asked {
		switch n := f.node(a.Node); {
		case a.Verb == execute.Launch:
			launches = append(launches, *a.Replacement)
		case n == nil: // it is gone, and no pod is ever held back for a Steer
		case a.Verb == execute.Taint:
			n.Taints = lo.Union(n.Taints, []scheduling.Taint{a.Taint})
		case a.Verb == execute.Undo:
			n.Taints, f.stirred = lo.Without(n.Taints, a.Taint), true
			f.bringBackDaemons(n)
		case a.Verb == execute.Evict:
			if p := f.pod(a.Pod); p != nil && p.NodeName == a.Node {
				f.evict(p, lo.Ternary(f.options.Executor.Planner.Placement == consolidation.PlacementExact, a.To, ""))
			}
		case a.Verb == execute.Delete:
			f.delete(n, a.Force)
		}
	}
	f.asked = nil
	return f.launch(launches)
}

// bringBackDaemons undoes their eviction, once their node is open again.
func (f *fleet) bringBackDaemons(n *scheduling.Node) {
	if m := f.machines[n.Name]; !nodepool.Leaving(n) {
		f.Pods, m.evictedDaemons = append(f.Pods, m.evictedDaemons...), nil
	}
}
