package plantest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/scheduling"
)

func checkProvision(c *clusterView, cmd *command) error {
	if !cmd.provides() {
		return nil
	}
	if !cmd.options.Provision {
		return errors.New("provisioning is off")
	}
	for _, r := range cmd.Replacements {
		if !fills([]consolidation.Command{*cmd.Command}, r.Name) {
			return fmt.Errorf("no pod needs %s", r.Name)
		}
	}
	waiting := waitingPods(c)
	for i, move := range cmd.Moves {
		pod, same := c.pod(move.Pod), func(other consolidation.Move) bool { return other.Pod == move.Pod }
		twice := find(cmd.earlier, func(other *consolidation.Command) bool { return slices.ContainsFunc(other.Moves, same) }) != nil
		switch {
		case !slices.Contains(waiting, pod) || pod.NodeName != move.From || removes(c.InFlight, pod.NodeName):
			return fmt.Errorf("pod %s does not wait for a node", move.Pod)
		case pod.Unsupported != "":
			return fmt.Errorf("pod %s cannot be placed: %s", move.Pod, pod.Unsupported)
		case twice || slices.ContainsFunc(cmd.Moves[:i], same):
			return fmt.Errorf("pod %s gets room twice", move.Pod)
		}
		if home := sureHome(c, pod, waiting, cmd.options.Constraints); home != "" && !shrinks(c, cmd, home) && !constrained(pod, waiting) {
			return fmt.Errorf("pod %s has room on %s already", move.Pod, home)
		}
	}
	for _, chosen := range choices(c, cmd) {
		if err := checkRoomProvided(c, cmd, chosen); err != nil {
			return fmt.Errorf("with %s: %w", chosen, err)
		}
	}
	return nil
}

// shrinks reports whether the node is of a static pool that has too many, and so may be one that receives nothing.
func shrinks(c *clusterView, cmd *command, node string) bool {
	pool := c.poolOf(c.node(node))
	return pool != nil && pool.Static() && (headcount(c, pool, nil) > *pool.Replicas || removes(cmd.plan, node))
}

// constrained reports whether the pod's room can depend on where else the other waiting pods go.
func constrained(pod *scheduling.Pod, waiting []*scheduling.Pod) bool {
	return len(pod.Spread) > 0 || slices.ContainsFunc(waiting, func(p *scheduling.Pod) bool { return len(p.AntiAffinity) > 0 })
}

// checkRoomProvided leaves out affinity and spread, which can rest on the waiting pods that have room elsewhere.
func checkRoomProvided(c *clusterView, cmd *command, chosen choice) error {
	w := worldNow(c)
	w.launch(cmd.Command, chosen)
	w.addStartingNodes()
	for _, node := range findAll(c.Nodes, c.leaving) {
		w.remove([]string{node.Name})
	}
	for _, move := range cmd.Moves {
		pod, to := recreated(c.pod(move.Pod)), w.node(move.To)
		if find(cmd.Replacements, func(r *consolidation.Replacement) bool { return r.Name == move.To }) == nil {
			continue // a node that is starting need not be as it will be
		}
		if err := cmp.Or(suits(pod, to, cmd.options.Constraints), hasRoom(pod, to), w.antiAffinity(pod, to)); err != nil {
			return fmt.Errorf("pod %s does not fit on %s: %w", move.Pod, move.To, err)
		}
		to.pods = append(to.pods, pod)
	}
	return nil
}
