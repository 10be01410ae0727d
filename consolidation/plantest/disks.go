package plantest

import (
	"fmt"
	"slices"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/scheduling"
)

// checkDisks lets a static pool off, which shrinks whatever the pods need.
func checkDisks(c *clusterView, cmd *command) error {
	if cmd.Method == consolidation.MethodStatic {
		return nil
	}
	for _, move := range cmd.Moves {
		for _, other := range diskSharers(c.pod(move.Pod), c.Pods) {
			together := slices.ContainsFunc(cmd.Moves, func(m consolidation.Move) bool { return m.Pod == other.Key() && m.To == move.To })
			if !together {
				return fmt.Errorf("pod %s goes to %s without %s, which shares its disk", move.Pod, move.To, other.Key())
			}
			if cmd.MovesPredicted && !cmd.provides() {
				return fmt.Errorf("kube-scheduler could part pod %s from %s, which shares its disk", move.Pod, other.Key())
			}
		}
	}
	return nil
}

// diskSharers returns the other pods that go on using one of the pod's ReadWriteOnce volumes.
func diskSharers(pod *scheduling.Pod, pods []scheduling.Pod) []*scheduling.Pod {
	return findAll(pods, func(other *scheduling.Pod) bool {
		stays := other.NeedsHome() || other.TiedToNode() && !other.Finished()
		return pod != nil && other != pod && stays && slices.ContainsFunc(pod.Volumes, func(mine scheduling.Volume) bool {
			return mine.ReadWriteOnce && mine.Name != "" && slices.ContainsFunc(other.Volumes, func(v scheduling.Volume) bool { return v.Name == mine.Name })
		})
	})
}
