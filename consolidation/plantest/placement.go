package plantest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/scheduling"
)

// maxZoneMixes bounds how many ways of spreading one command's replacements over zones are tried.
const maxZoneMixes = 81

// maxPartners bounds how many other commands each one is paired with.
const maxPartners = 12

func checkPodsPlaced(c *clusterView, cmd *command) error {
	if cmd.provides() { // checkProvision has those
		return nil
	}
	if err := cmp.Or(checkEveryPodMoves(c, cmd), checkDestinations(c, cmd)); err != nil {
		return err
	}
	for _, chosen := range choices(c, cmd) {
		if err := replay(c, cmd, cmd.earlier, chosen); err != nil {
			return fmt.Errorf("with %s: %w", chosen, err)
		}
	}
	// Any subset of a plan may run, in any order. These are the smallest and the largest.
	others := cmd.others()
	for _, before := range append(lo.Chunk(lo.Slice(others, 0, maxPartners), 1), nil, others) {
		if err := replay(c, cmd, before, nil); err != nil {
			return fmt.Errorf("after %v: %w", idsOf(before), err)
		}
	}
	return nil
}

func checkEveryPodMoves(c *clusterView, cmd *command) error {
	listed := lo.Map(cmd.Moves, func(m consolidation.Move, _ int) string { return m.Pod })
	expendable := lo.FilterMap(c.Pods, func(p scheduling.Pod, _ int) (string, bool) {
		return p.Key(), slices.Contains(cmd.Nodes, p.NodeName) && p.NeedsHome() && !c.needsHome(&p)
	})
	if cmd.Method == consolidation.MethodStatic {
		listed = append(listed, cmd.Unplaced...)
	} else if setOf(cmd.Unplaced) != setOf(expendable) {
		return fmt.Errorf("it leaves [%s] without a home, but the expendable pods are [%s]", setOf(cmd.Unplaced), setOf(expendable))
	}
	displaced := lo.Map(cmd.displaced, func(p *scheduling.Pod, _ int) string { return p.Key() })
	if setOf(listed) != setOf(displaced) {
		return fmt.Errorf("it moves [%s], but the pods that need a home are [%s]", setOf(listed), setOf(displaced))
	}
	for _, move := range cmd.Moves {
		if pod := c.pod(move.Pod); pod.NodeName != move.From {
			return fmt.Errorf("pod %s is on %s, not on %s", move.Pod, pod.NodeName, move.From)
		} else if pod.Unsupported != "" {
			return fmt.Errorf("pod %s cannot be moved: %s", move.Pod, pod.Unsupported)
		}
	}
	return nil
}

func checkDestinations(c *clusterView, cmd *command) error {
	for _, move := range cmd.Moves {
		if find(cmd.Replacements, func(r *consolidation.Replacement) bool { return r.Name == move.To }) != nil {
			continue
		}
		node := c.node(move.To)
		if node == nil || !c.receives(node) || removes(cmd.plan, move.To) || consolidates(cmd.Method) && c.settling(node) {
			return fmt.Errorf("pod %s goes to %s, which may not receive pods", move.Pod, move.To)
		}
	}
	return nil
}

// choices lists the launches to try: each of the command's own, each mix of
// their zones, and each zone of an earlier command's replacement.
func choices(c *clusterView, cmd *command) []choice {
	perZone := func(r *consolidation.Replacement) []launch {
		return lo.UniqBy(c.launches(r), func(l launch) string { return l.Zone })
	}
	mixes := []choice{{}}
	var singles []choice
	for _, r := range cmd.Replacements {
		for _, l := range c.launches(&r) {
			singles = append(singles, choice{r.Name: &l})
		}
		for _, mix := range lo.Slice(mixes, 0, maxZoneMixes) {
			for _, l := range lo.Drop(perZone(&r), 1) {
				mixes = append(mixes, lo.Assign(mix, choice{r.Name: &l}))
			}
		}
	}
	for _, other := range cmd.earlier {
		for _, r := range other.Replacements {
			for _, l := range lo.Drop(perZone(&r), 1) {
				singles = append(singles, choice{r.Name: &l})
			}
		}
	}
	return append(lo.Slice(mixes, 0, maxZoneMixes), singles...)
}

func (chosen choice) String() string {
	if len(chosen) == 0 {
		return "the cheapest launches"
	}
	return setOf(lo.Map(lo.Values(chosen), func(l *launch, _ int) string { return "(" + l.String() + ")" }))
}

// replay makes the command's moves in order, after some others, both with its nodes draining and with them gone.
func replay(c *clusterView, cmd *command, before []consolidation.Command, chosen choice) error {
	for _, stage := range []string{"draining", "gone"} {
		w := worldAfter(c, before, chosen)
		w.launch(cmd.Command, chosen)
		if stage == "draining" {
			w.drain(cmd.Nodes)
		} else {
			w.remove(cmd.Nodes)
		}
		for _, move := range cmd.Moves {
			pod, to := recreated(c.pod(move.Pod)), w.node(move.To)
			if to == nil {
				return fmt.Errorf("%s cannot be launched", move.To)
			}
			for _, demand := range demands(pod, cmd) {
				if err := w.admits(demand, to, cmd.options.Constraints); err != nil {
					return fmt.Errorf("with the nodes %s, pod %s does not fit on %s: %w", stage, move.Pod, move.To, err)
				}
			}
			to.pods = append(to.pods, pod)
		}
	}
	return nil
}

// recreated returns the pod that a controller makes in place of an evicted one.
func recreated(pod *scheduling.Pod) *scheduling.Pod {
	successor := *pod
	successor.Terminating = false
	return &successor
}
