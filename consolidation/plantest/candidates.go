package plantest

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// A gate is one condition that a node must meet to be a candidate.
type gate struct {
	code   consolidation.Code
	closed bool
	// forDrift is whether it holds back a drifted node too.
	forDrift bool
}

// gates returns, in the order in which they are reported, the conditions that depend on the cluster alone.
func (c *Case) gates(node *scheduling.Node) []gate {
	pool := c.poolOf(node)
	if pool == nil {
		return []gate{{consolidation.CodeUnmanaged, true, true}}
	}
	pods := c.podsOn(node.Name)
	noGrace := c.claimOf(node).TerminationGracePeriod == nil
	return []gate{
		{consolidation.CodeInvalid, c.faulty(node), true},
		{consolidation.CodeControlPlane, c.runsControlPlane(node), true},
		{consolidation.CodeNotReady, c.failed(node), true},
		{consolidation.CodeNotInitialized, !c.initialized(node), true},
		{consolidation.CodeDeleting, c.leaving(node), true},
		{consolidation.CodeNominated, c.nominated(node), true},
		{consolidation.CodeDoNotDisrupt, asksToStay(node), true},
		{consolidation.CodeDoNotDisrupt, slices.ContainsFunc(pods, c.protected), noGrace},
		{consolidation.CodePodDisruptionBudget, c.evictionRefusal(node) != nil, noGrace},
		{consolidation.CodeDoNotDisrupt, !c.Options.EvictUnsafePods && slices.ContainsFunc(pods, c.unsafeToEvict), false},
		{consolidation.CodeStaticPool, pool.Static(), false},
		{consolidation.CodeConsolidationDisabled, pool.Disruption.ConsolidateAfter == nodepool.Never, false},
		{consolidation.CodeConsolidateAfter, c.settling(node), false},
	}
}

func checkCandidates(c Case) error {
	return c.eachCommand(func(cmd *consolidation.Command, _ []consolidation.Command) error {
		if node, ok := lo.Find(c.removed(cmd), c.runsControlPlane); ok {
			return fmt.Errorf("%s runs the control plane", node.Name)
		}
		if cmd.Method == consolidation.MethodStatic {
			return nil
		}
		drift := cmd.Method == consolidation.MethodDrift
		for _, node := range findAll(c.Cluster.Nodes, func(n *scheduling.Node) bool { return slices.Contains(cmd.Nodes, n.Name) }) {
			if drift && !c.drifted(node) {
				return fmt.Errorf("%s has not drifted", node.Name)
			}
			for _, g := range c.gates(node) {
				// PDBs have an invariant of their own.
				if g.closed && (g.forDrift || !drift) && g.code != consolidation.CodePodDisruptionBudget {
					return fmt.Errorf("%s must be kept as %s", node.Name, g.code)
				}
			}
		}
		return nil
	})
}

func (c *Case) nominated(node *scheduling.Node) bool {
	awaited := slices.ContainsFunc(c.Cluster.InFlight, func(cmd consolidation.Command) bool {
		return slices.ContainsFunc(cmd.Replacements, func(r consolidation.Replacement) bool { return r.Name == node.Name || r.Name == c.claimOf(node).Name })
	})
	return awaited || fills(c.Cluster.InFlight, node.Name) || find(c.Cluster.Pods, func(p *scheduling.Pod) bool {
		return p.NominatedNodeName == node.Name && p.NodeName == "" && !p.Finished() && !p.Terminating
	}) != nil
}

func (c *Case) runsControlPlane(node *scheduling.Node) bool {
	return nodelabel.MarksControlPlane(node) || slices.ContainsFunc(c.podsOn(node.Name), nodelabel.OfControlPlane)
}

func asksToStay(node *scheduling.Node) bool {
	return node.Annotations[nodepool.AnnotationDoNotDisrupt] == "true" || node.Annotations[nodepool.AnnotationScaleDownDisabled] == "true"
}

func (c *Case) protected(pod *scheduling.Pod) bool {
	safe := pod.Annotations[scheduling.AnnotationSafeToEvict]
	if (safe == "false" || safe == "on-completion") && pod.NeedsHome() && !c.Options.EvictUnsafePods {
		return true
	}
	if pod.Terminating {
		return false
	}
	value := pod.Annotations[nodepool.AnnotationDoNotDisrupt]
	if span, err := time.ParseDuration(value); err == nil && span > 0 {
		return pod.Started.IsZero() || c.Cluster.Now.Before(pod.Started.Add(span))
	}
	return value == "true"
}

func (c *Case) unsafeToEvict(pod *scheduling.Pod) bool {
	if !c.needsHome(pod) || pod.Annotations[scheduling.AnnotationSafeToEvict] == "true" {
		return false
	}
	return pod.Owner == scheduling.Owner{} || c.inGroup(c.node(pod.NodeName)) && c.heldByGroup(pod)
}
