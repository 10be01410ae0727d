package plantest

import (
	"fmt"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

var disruptedTaint = scheduling.Taint{Key: nodepool.TaintDisrupted, Effect: scheduling.NoSchedule}

func checkPDBs(c *clusterView, cmd *command) error {
	for _, node := range cmd.removed {
		waived := cmd.Method == consolidation.MethodStatic ||
			cmd.Method == consolidation.MethodDrift && c.claimOf(node).TerminationGracePeriod != nil
		if err := evictionRefusal(c, node); err != nil && !waived {
			return err
		}
	}
	return nil
}

// evictionRefusal returns the Eviction API's first objection to draining the node.
func evictionRefusal(c *clusterView, node *scheduling.Node) error {
	for _, pod := range c.podsOn(node.Name) {
		// A workload's pod that tolerates the drain still ends with its node, so its budget counts.
		evicted := !pod.Terminating && pod.Owner.Kind != scheduling.KindNode && (!pod.TiedToNode() || !pod.Tolerates(disruptedTaint))
		budgets := c.pdbsOver(pod)
		switch {
		case !evicted || pod.Phase == scheduling.Pending || len(budgets) == 0:
		case len(budgets) > 1:
			return fmt.Errorf("pod %s is under %d budgets", pod.Key(), len(budgets))
		case !letsGo(c, budgets[0], pod):
			return fmt.Errorf("budget %s/%s does not let pod %s go", budgets[0].Namespace, budgets[0].Name, pod.Key())
		}
	}
	return nil
}

func letsGo(c *clusterView, pdb *scheduling.PodDisruptionBudget, pod *scheduling.Pod) bool {
	status := statusOf(c, pdb)
	if pod.Unready && (pdb.AlwaysAllowUnready || status.CurrentHealthy >= status.DesiredHealthy && status.DesiredHealthy > 0) {
		return true
	}
	return !status.Stale && status.DisruptionsAllowed > 0
}

func statusOf(c *clusterView, pdb *scheduling.PodDisruptionBudget) scheduling.PodDisruptionBudgetStatus {
	if pdb.Status != nil {
		return *pdb.Status
	}
	// A snapshot has no controllers to ask for their scale, so the pods stand in for it.
	// A terminating one may be waiting for its successor, and counts as unhealthy.
	expected := findAll(c.Pods, func(p *scheduling.Pod) bool { return covers(pdb, p) && !p.Finished() })
	status := scheduling.PodDisruptionBudgetStatus{CurrentHealthy: lo.CountBy(expected, func(p *scheduling.Pod) bool {
		return healthy(p) && c.node(p.NodeName) != nil
	})}
	if unavailable, ok := scaled(pdb.MaxUnavailable, len(expected)); ok {
		status.DesiredHealthy = max(0, len(expected)-unavailable)
	} else if status.DesiredHealthy, ok = scaled(pdb.MinAvailable, len(expected)); !ok {
		return status
	}
	status.DisruptionsAllowed = max(0, status.CurrentHealthy-status.DesiredHealthy)
	return status
}

func healthy(pod *scheduling.Pod) bool {
	return pod.NodeName != "" && !pod.Unready && !pod.Terminating && (pod.Phase == "" || pod.Phase == scheduling.Running)
}
