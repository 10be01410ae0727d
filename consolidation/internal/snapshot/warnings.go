package snapshot

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/internal/words"
	"github.com/dovetail/dovetail/scheduling"
)

// warningsOf lists what a plan must take on trust.
func warningsOf(s *Snapshot) (warnings []string) {
	warnf := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if strays := lo.Map(s.strayPods(), func(p *scheduling.Pod, _ int) string { return p.Key() }); len(strays) > 0 {
		warnf("%s %s on nodes that the snapshot lacks, and left out; the first is %s",
			words.Plural(len(strays), "pod"), lo.Ternary(len(strays) == 1, "is", "are"), slices.Min(strays))
	}
	var unsized []fit.PodID
	for _, n := range s.Nodes {
		for _, p := range n.Movers {
			if requests := s.Model.Requests(p); n.Pool != nil && n.Fault == "" && requests[fit.CPU] == 0 && requests[fit.Memory] == 0 {
				unsized = append(unsized, p)
			}
		}
	}
	if len(unsized) > 0 {
		warnf("%s %s no CPU or memory, so the plan assumes, as kube-scheduler does, that they use none: only a node's limit on pods "+
			"keeps them from being packed together; the first is %s",
			words.Plural(len(unsized), "pod"), lo.Ternary(len(unsized) == 1, "requests", "request"), s.Model.Pod(unsized[0]).Key())
	}
	for _, p := range s.Pools {
		if p.Disruption.ConsolidateAfter > 0 && slices.ContainsFunc(p.Nodes, func(n *Node) bool { return n.Claim.Name == "" }) {
			warnf("NodePool %s: on a node without a NodeClaim, consolidateAfter counts from the last pod that started: pods that left are not seen", p.Name)
		}
	}
	for _, o := range s.Running {
		for _, rep := range o.Replacements {
			if n := lookAlike(s.Launched[rep.Name], rep); n != nil {
				warnf("replacement %s of running command %s has not come under that name; if it is node %s, give it that name in Cluster.InFlight, "+
					"or make NodePool %s a node group whose nodes have creation times", rep.Name, o.ID, n.Name, rep.NodePool)
			}
		}
	}
	return warnings
}

// lookAlike is for a pool without NodeClaims that has an idle node like one which a running command
// still waits for: that may be the replacement under another name, and nothing keeps it.
func lookAlike(awaited *Node, rep Replacement) *Node {
	if len(awaited.Allocatable) > 0 || awaited.Pool == nil || !rep.After.IsZero() {
		return nil
	}
	n, _ := lo.Find(awaited.Pool.Nodes, func(n *Node) bool {
		return n.Claim.Name == "" && len(n.Movers) == 0 && n.Nomination == "" && !n.Going() &&
			slices.Contains(rep.InstanceTypes, nodelabel.InstanceType(n.Node))
	})
	return n
}
