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

func checkPodsPlaced(c Case) error {
	return c.eachCommand(func(cmd *consolidation.Command, earlier []consolidation.Command) error {
		if err := cmp.Or(c.checkEveryPodMoves(cmd), c.checkDestinations(cmd)); err != nil {
			return err
		}
		for _, chosen := range c.choices(cmd, earlier) {
			if err := c.replay(cmd, earlier, chosen); err != nil {
				return fmt.Errorf("with %s: %w", chosen, err)
			}
		}
		return nil
	})
}

func (c *Case) checkEveryPodMoves(cmd *consolidation.Command) error {
	listed := lo.Map(cmd.Moves, func(m consolidation.Move, _ int) string { return m.Pod })
	expendable := lo.FilterMap(c.Cluster.Pods, func(p scheduling.Pod, _ int) (string, bool) {
		return p.Key(), slices.Contains(cmd.Nodes, p.NodeName) && p.NeedsHome() && !c.needsHome(&p)
	})
	if cmd.Method == consolidation.MethodStatic {
		listed = append(listed, cmd.Unplaced...)
	} else if setOf(cmd.Unplaced) != setOf(expendable) {
		return fmt.Errorf("it leaves [%s] without a home, but the expendable pods are [%s]", setOf(cmd.Unplaced), setOf(expendable))
	}
	displaced := lo.Map(c.displaced(cmd.Nodes...), func(p *scheduling.Pod, _ int) string { return p.Key() })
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

func (c *Case) checkDestinations(cmd *consolidation.Command) error {
	for _, move := range cmd.Moves {
		if find(cmd.Replacements, func(r *consolidation.Replacement) bool { return r.Name == move.To }) != nil {
			continue
		}
		node := c.node(move.To)
		if node == nil || !c.receives(node) || removes(c.Plan.Commands, move.To) || consolidates(cmd) && c.settling(node) {
			return fmt.Errorf("pod %s goes to %s, which may not receive pods", move.Pod, move.To)
		}
	}
	return nil
}

func (c *Case) receives(node *scheduling.Node) bool {
	closed := node.Unmanaged || c.poolOf(node) != nil && c.poolOf(node).Deleting
	return !closed && !node.NotReady && c.initialized(node) && !c.leaving(node) && !c.faulty(node)
}

// choices lists the launches to try: each of the command's own, each mix of
// their zones, and each zone of an earlier command's replacement.
func (c *Case) choices(cmd *consolidation.Command, earlier []consolidation.Command) []choice {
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
	for _, other := range earlier {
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

// replay makes the command's moves in order, after the earlier commands, both with its nodes draining and with them gone.
func (c *Case) replay(cmd *consolidation.Command, earlier []consolidation.Command, chosen choice) error {
	for _, stage := range []string{"draining", "gone"} {
		w := c.worldAfter(earlier, chosen)
		w.launch(cmd, chosen)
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
			if err := w.admits(c.asRequired(pod, cmd), to); err != nil {
				return fmt.Errorf("with the nodes %s, pod %s does not fit on %s: %w", stage, move.Pod, move.To, err)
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
