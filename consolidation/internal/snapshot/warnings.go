package snapshot

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/internal/safeguard"
	"github.com/dovetail/dovetail/internal/words"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// warningsOf lists what a plan must take on trust.
func warningsOf(s *Snapshot) (warnings []string) {
	warnf := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if s.Cluster.Now.IsZero() {
		if timed := timedRules(s); len(timed) > 0 {
			warnf("Cluster.Now is not set, so these are taken to hold nodes back for good: %s", strings.Join(timed, "; "))
		}
	}
	if strays := lo.Map(s.Model.Strays(), func(p *scheduling.Pod, _ int) string { return p.Key() }); len(strays) > 0 {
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

// timedRules names the rules that need the time.
func timedRules(s *Snapshot) (rules []string) {
	note := func(applies bool, rule, of string) {
		if applies {
			rules = append(rules, rule+" of "+of)
		}
	}
	for _, p := range s.Pools {
		note(slices.ContainsFunc(p.Disruption.Budgets, func(b nodepool.Budget) bool { return b.Schedule != "" }), "the scheduled budgets", "NodePool "+p.Name)
		note(p.Disruption.ConsolidateAfter > 0, "consolidateAfter", "NodePool "+p.Name)
		note(p.Braking.MinNodeAge > 0, "the minimum node age", "NodePool "+p.Name)
		note(lo.HasKey(p.Annotations, safeguard.OpenWindow), "the window", "NodePool "+p.Name)
	}
	note(slices.ContainsFunc(s.Cluster.Pods, func(p scheduling.Pod) bool {
		_, err := time.ParseDuration(p.Annotations[nodepool.AnnotationDoNotDisrupt])
		return err == nil
	}), "the durations in do-not-disrupt", "pods")
	note(slices.ContainsFunc(s.Nodes, func(n *Node) bool { return !n.PaidUntil.IsZero() }), "the times in "+nodepool.AnnotationPaidUntil, "nodes")
	for _, c := range s.Bill.Commitments {
		note(!c.Until.IsZero(), "the end", "commitment "+c.Name)
	}
	return rules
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
