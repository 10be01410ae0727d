package execute

import (
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// TaintAvoid is the key of the executor's soft taint. It keeps pods from a node only while another has room, so it can leave none Pending.
const TaintAvoid = "dovetail/avoid"

var avoidTaint = scheduling.Taint{Key: TaintAvoid, Effect: scheduling.PreferNoSchedule}

// renewAvoid follows a plan's Avoid until its commands have ended, or if it has none until the next plan.
// While commands run, only one that starts changes it: their drains were confirmed with these taints.
func (s *step) renewAvoid(plan consolidation.Plan, wasBusy bool) {
	if !s.busy() {
		if s.Door = ""; wasBusy {
			s.Avoid = nil
		} else if plan.Version != 0 {
			s.Avoid = plan.Avoid
		}
	}
	if s.Shared || s.Paused {
		s.Avoid = nil
	}
}

// retaint returns the actions after which the nodes have the executor's taints just where the record calls for them.
// So a taint that was lost comes back, and one that came late or was left behind goes.
func retaint(v *view, m *memory, lag time.Duration) (actions []Action) {
	closed, avoided := toClose(v, m, lag), toAvoid(v, m)
	own := lo.Uniq([]scheduling.Taint{
		v.drain, avoidTaint,
		{Key: nodepool.TaintDraining, Effect: scheduling.NoSchedule}, {Key: nodepool.TaintDrainingStatus, Effect: scheduling.NoSchedule},
	})
	for _, name := range slices.Sorted(maps.Keys(v.nodes)) {
		node := machine{node: v.nodes[name], claim: v.claimOf[name]}
		if node.gone() {
			continue
		}
		for _, taint := range own {
			if wanted := taint == v.drain && closed[name] || taint == avoidTaint && avoided[name]; wanted != hasTaint(node.node, taint) {
				a := node.action(lo.Ternary(wanted, Taint, Undo))
				a.Taint = taint
				actions = append(actions, a)
			}
		}
	}
	return actions
}

// toClose returns the nodes that are being drained, given up in a rollback, or deleted.
func toClose(v *view, m *memory, lag time.Duration) map[string]bool {
	closed := map[string]bool{}
	for _, j := range m.Jobs {
		// Another process may have seen its nodes go, in a fresher observation.
		justDone := j.Phase == Done && v.since(j.Since) < lag
		if !j.running() && !justDone { // another attempt may have machines of the same names by now
			continue
		}
		for i, machine := range slices.Concat(v.targets(j), v.replacements(j)) {
			until, released := j.Released[machine.name]
			leaving := (j.advancing() || justDone) && i < len(j.Command.Targets)
			unused := j.Phase == RollingBack && i >= len(j.Command.Targets) && !slices.Contains(j.Kept, machine.name)
			if machine.node != nil && (leaving || unused || released && v.since(until) < lag) {
				closed[machine.node.Name] = true
			}
		}
	}
	return closed
}

// toAvoid returns the nodes that new pods should use last: those that a later plan will
// remove, those whose room is promised to steered pods, and with SteerTaints all but the door.
func toAvoid(v *view, m *memory) map[string]bool {
	avoided := lo.SliceToMap(m.Avoid, func(name string) (string, bool) { return name, true })
	for _, j := range m.Jobs {
		switch {
		case !j.Exact || !j.advancing():
		case v.Steering == SteerTaints && j.Phase == Draining:
			maps.Copy(avoided, lo.MapValues(v.nodes, func(*scheduling.Node, string) bool { return true }))
		default:
			for _, move := range j.Command.Moves {
				if n := v.destination(j, move.To); n != nil {
					avoided[n.Name] = true
				}
			}
		}
	}
	if v.Steering == SteerTaints {
		delete(avoided, m.Door)
	}
	maps.DeleteFunc(avoided, func(name string, _ bool) bool {
		if n := v.nodes[name]; n != nil {
			pool := n.Labels[nodepool.LabelNodePool]
			return v.pools[pool] == nil || v.offLimits(pool) != ""
		}
		return true
	})
	return avoided
}
