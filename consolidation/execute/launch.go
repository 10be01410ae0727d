package execute

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// bindReplacements notes which launches have been made, and which node has come for each.
// A group's cloud may not say, and then any node that the group has gained will do: the most like it first.
func (s *step) bindReplacements() {
	taken, awaited := map[string]bool{}, map[*consolidation.Replacement]bool{}
	var unbound []*consolidation.Replacement
	for _, j := range s.Jobs {
		for _, r := range lo.ToSlicePtr(j.Command.Replacements) {
			awaited[r] = r.Node == ""
			if m := s.replacement(*r); j.running() && m.node != nil {
				r.Node = m.node.Name
			}
			if taken[r.Node] = true; j.advancing() && r.Node == "" && !r.After.IsZero() {
				unbound = append(unbound, r)
			}
		}
		maps.Copy(taken, lo.SliceToMap(j.Command.Nodes, func(name string) (string, bool) { return name, true }))
	}
	slices.SortStableFunc(unbound, func(a, b *consolidation.Replacement) int { return len(a.InstanceTypes) - len(b.InstanceTypes) })
	for unlike := range 3 {
		for _, r := range unbound {
			gained := lo.Filter(lo.Values(s.nodes), func(n *scheduling.Node, _ int) bool {
				return r.Node == "" && !taken[n.Name] && n.Labels[nodepool.LabelNodePool] == r.NodePool && n.Created.After(r.After) && nodelabel.Differences(n, r.InstanceTypes, r.Zones) <= unlike
			})
			if len(gained) > 0 {
				r.Node = slices.MinFunc(gained, func(a, b *scheduling.Node) int { return strings.Compare(a.Name, b.Name) }).Name
				taken[r.Node] = true
			}
		}
	}
	for _, j := range s.Jobs {
		for i, m := range s.replacements(j) {
			if j.advancing() && m.exists() && (!lo.HasKey(j.Seen, m.name) || m.node != nil && awaited[&j.Command.Replacements[i]]) {
				j.Seen = with(j.Seen, m.name, s.now)
			}
		}
	}
}

// launch asks for the replacements that have not been seen, and lets a command go on once all is in place.
func (s *step) launch(ctx context.Context) (err error) {
	for _, j := range s.in(Launching) {
		b := s.unprepared(j)
		switch {
		case b != nil:
			s.suffer(j, b)
		case len(j.Command.Targets) == 0:
			s.enter(j, Done)
		default:
			s.enter(j, Confirming)
		}
		if j.Phase == Launching && len(j.Seen) < len(j.Command.Replacements) {
			err = errors.Join(err, s.askForReplacements(ctx, j))
		}
	}
	return err
}

// askForReplacements validates again if the first request must have been lost, as that may be long ago.
func (s *step) askForReplacements(ctx context.Context, j *job) error {
	if s.since(j.Started) > s.options.Lag {
		refusals, err := s.planner(j.Exact).ValidateAll(ctx, forValidation(s.view, s.memory, &s.options, j.Exact), []consolidation.Command{j.inFlight()})
		if err != nil {
			return err
		}
		if refusals[0] != nil {
			s.suffer(j, setbackOf(refusals[0]))
			return nil
		}
	}
	for _, r := range j.Command.Replacements {
		if pool := s.pools[r.NodePool]; pool != nil && !lo.HasKey(j.Seen, r.Name) {
			s.act(Action{Verb: Launch, NodeClaim: r.Name, Replacement: &r, Pool: pool})
		}
	}
	return nil
}

// setbackOf is final only for a stale command. Most refusals pass, such as that of a PodDisruptionBudget which a rollout is using.
func setbackOf(refusal *consolidation.RefusalError) *setback {
	return &setback{why: refusal.Error(), final: refusal.Code == consolidation.CodeStale}
}

// unprepared returns what is missing before a drain, or nil.
func (s *step) unprepared(j *job) *setback {
	var open *setback
	for i, m := range s.targets(j) {
		switch {
		case m.gone():
			return giveUp("%s is gone", m.name)
		case m.node != nil && j.Command.Targets[i].Node == "":
			return giveUp("NodeClaim %s has got a node", m.name)
		case m.node != nil && !s.closed(m.node):
			open = waitFor("node %s is not yet seen to be closed", m.name)
		}
	}
	return cmp.Or(s.missingReplacements(j), open)
}

// missingReplacements returns nil if each takes pods. One that has failed outranks those that are slow.
func (s *step) missingReplacements(j *job) *setback {
	var slow, failed []string
	var why string
	for i, m := range s.replacements(j) {
		seen, launched := j.Seen[m.name]
		// Another process may have seen it first, in a fresher observation.
		lost := m.gone() && launched && (m.exists() || s.since(seen) >= s.options.Lag)
		switch failure := s.Launches[m.name].Failure; {
		case failure != "":
			failed, why = append(failed, m.name), "replacement "+m.name+" failed to launch: "+failure
		case lost && j.Command.Replacements[i].Node != "":
			return giveUp("replacement %s is gone", m.name)
		case lost:
			failed, why = append(failed, m.name), "replacement "+m.name+" was deleted before it had a node"
		case !s.takesPods(m.node):
			slow = append(slow, m.name)
		}
	}
	switch {
	case len(failed) > 0:
		return &setback{why: why, final: true, launches: failed}
	case len(slow) > 0:
		return &setback{why: "replacement " + slow[0] + " has no ready, initialized node", launches: slow}
	}
	return nil
}

// confirm asks the planner again, as a launch takes minutes. The moves that it returns are those that the drain follows.
func (s *step) confirm(ctx context.Context) (err error) {
	prepared := lo.Filter(s.in(Confirming), func(j *job, _ int) bool {
		b := s.unprepared(j)
		if why := s.unsteered(j.Exact); b == nil && why != "" {
			b = waitFor("%s", why)
		}
		if b != nil {
			s.suffer(j, b)
		}
		return b == nil
	})
	for _, jobs := range lo.PartitionBy(prepared, func(j *job) bool { return j.Exact }) {
		exact, commands := jobs[0].Exact, lo.Map(jobs, func(j *job, _ int) consolidation.Command { return j.inFlight() })
		confirmed, refusals, failure := s.planner(exact).ConfirmDrains(ctx, forValidation(s.view, s.memory, &s.options, exact), commands)
		err = errors.Join(err, failure)
		for i, j := range jobs {
			switch {
			case failure != nil:
				s.suffer(j, waitFor("%v", failure))
			case refusals[i] != nil:
				// A plan is tried without its soft taints, and with them small pods may take a large one's room. They only save evictions.
				s.Avoid = lo.Ternary(refusals[i].Code == consolidation.CodeStranding, nil, s.Avoid)
				s.suffer(j, setbackOf(refusals[i]))
			default:
				s.beginDrain(j, confirmed[i])
			}
		}
	}
	return err
}

func (s *step) beginDrain(j *job, confirmed consolidation.Command) {
	more := evictionsOf(confirmed) - j.Pods
	if why := s.options.overCap(s.lastHour(s.now).plus(load{pods: more})); more > 0 && why != "" {
		s.suffer(j, waitFor("%s", why))
		return
	}
	j.Command.Moves, j.Command.Unplaced, j.Pods, j.Saved = confirmed.Moves, confirmed.Unplaced, j.Pods+more, confirmed.Savings
	s.enter(j, Draining)
}

// settleLaunches ends the launches that no running command has. One that has made a node is kept: if that is of
// no use, a later plan removes it like any other. The rest are called off, as nothing else would if they hang.
func settleLaunches(v *view, m *memory) (actions []Action) {
	unsettled := maps.Clone(v.Launches)
	for _, j := range m.Jobs {
		for _, r := range lo.Ternary(j.running(), j.Command.Replacements, nil) {
			delete(unsettled, r.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unsettled)) {
		launch := v.replacement(consolidation.Replacement{Name: name})
		actions = append(actions, launch.action(lo.Ternary(launch.node == nil, Delete, Keep)))
	}
	return actions
}
