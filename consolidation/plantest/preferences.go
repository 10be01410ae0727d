package plantest

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/scheduling"
)

func checkPreferences(c *clusterView, cmd *command) error {
	if cmd.options.Preferences != consolidation.PreferencesDefault {
		return nil // pods-placed holds PreferencesRespect
	}
	if !consolidates(cmd.Method) {
		return nil
	}
	now, before, after := worldNow(c), worldAfter(c, cmd.earlier, nil), worldAfter(c, cmd.soFar, nil)
	for _, pod := range cmd.displaced {
		for _, g := range before.preferredSpreads(pod) {
			// A sibling that a scale-down leaves pending may yet go elsewhere.
			whole := len(after.domainsOf(g)) >= len(now.domainsOf(g))
			if whole && len(lo.Uniq(now.domainsOf(g))) > 1 && len(lo.Uniq(before.domainsOf(g))) > 1 && len(lo.Uniq(after.domainsOf(g))) == 1 {
				return fmt.Errorf("pod %s and all its siblings end up on one %s", pod.Key(), g.key)
			}
		}
		if err := checkBalance(pod, now.zoneCounts(pod), before.zoneCounts(pod), after.zoneCounts(pod), before.waitingSiblings(pod)); err != nil {
			return err
		}
	}
	return nil
}

// checkBalance asks of a workload that is even now, and was before the command, that no zone gets more pods than the
// fullest had, and that no more zones get so many. Pods that wait may be seated anywhere, so each makes room for one more.
func checkBalance(pod *scheduling.Pod, now, was, is []int, waiting int) error {
	if !seeksBalance(pod) || !even(now) || !even(was) {
		return nil
	}
	if lo.Max(is) > max(lo.Max(was), lo.Max(now))+waiting {
		return fmt.Errorf("the workload of pod %s had at most %d pods in a zone, and ends up with %d", pod.Key(), lo.Max(was), lo.Max(is))
	}
	beyond := func(counts []int) int {
		return lo.SumBy(counts, func(count int) int { return max(count-lo.Min(now), 0) })
	}
	if beyond(is) > max(beyond(was), beyond(now))+waiting {
		return fmt.Errorf("the workload of pod %s had at least %d pods in each of its zones, and one of them loses some", pod.Key(), lo.Min(now))
	}
	return nil
}

// zoneCounts returns how many pods of its controller are in each zone that has some.
func (w *world) zoneCounts(pod *scheduling.Pod) []int {
	return lo.Values(lo.CountValues(w.domainsOf(spreadGroup{scheduling.LabelZone, func(other *scheduling.Pod) bool {
		return sameWorkload(other, pod) && seeksBalance(other)
	}})))
}

// waitingSiblings counts those that are pending, or on a node that is going with no move for them.
func (w *world) waitingSiblings(pod *scheduling.Pod) int {
	waiting := w.cluster.podsOn("")
	for _, h := range w.hosts {
		if w.cluster.leaving(h.Node) {
			waiting = slices.Concat(waiting, h.pods)
		}
	}
	return lo.CountBy(waiting, func(other *scheduling.Pod) bool { return sameWorkload(other, pod) })
}

// seeksBalance reports whether the pod is a replica with no rule of its own for zones.
func seeksBalance(pod *scheduling.Pod) bool {
	ruled := lo.SomeBy(pod.Spread, func(s scheduling.SpreadConstraint) bool {
		return s.TopologyKey == scheduling.LabelZone && !s.ScheduleAnyway
	})
	return !ruled && (pod.Owner.Kind == scheduling.KindReplicaSet || pod.Owner.Kind == scheduling.KindStatefulSet)
}

func even(counts []int) bool { return len(counts) > 1 && lo.Max(counts)-lo.Min(counts) <= 1 }

// A spreadGroup is the pods, itself among them, that a pod would like to see spread over a node label.
type spreadGroup struct {
	key string
	has func(*scheduling.Pod) bool
}

func (w *world) preferredSpreads(pod *scheduling.Pod) []spreadGroup {
	var groups []spreadGroup
	for _, rule := range findAll(pod.Spread, func(s *scheduling.SpreadConstraint) bool { return s.ScheduleAnyway }) {
		groups = append(groups, spreadGroup{rule.TopologyKey, func(other *scheduling.Pod) bool { return spreads(rule, pod, other) }})
	}
	for _, term := range findAll(pod.AntiAffinity, func(t *scheduling.PodAffinityTerm) bool { return t.Weight > 0 }) {
		groups = append(groups, spreadGroup{term.TopologyKey, func(other *scheduling.Pod) bool { return w.picks(term, pod, other) }})
	}
	return lo.Filter(groups, func(g spreadGroup, _ int) bool {
		return g.has(pod) && (g.key == scheduling.LabelHostname || g.key == scheduling.LabelZone)
	})
}

// domainsOf returns the domain of each pod of the group.
func (w *world) domainsOf(g spreadGroup) (domains []string) {
	for _, h := range w.hosts {
		for _, pod := range h.pods {
			if domain, ok := h.Labels[g.key]; ok && g.has(pod) && !pod.Terminating {
				domains = append(domains, domain)
			}
		}
	}
	return domains
}

// demands returns the pod once for each set of rules that its move must keep. Under PreferencesRespect the soft rules
// are required too, but apart from the hard ones, and each affinity by itself: that is how kube-scheduler scores them.
func demands(pod *scheduling.Pod, cmd *command) []*scheduling.Pod {
	if cmd.options.Preferences != consolidation.PreferencesRespect || !consolidates(cmd.Method) {
		return []*scheduling.Pod{pod}
	}
	soft := clone(pod)
	soft.Affinity = nil
	soft.Spread = lo.Filter(soft.Spread, func(s scheduling.SpreadConstraint, _ int) bool { return s.ScheduleAnyway })
	for i := range soft.Spread {
		soft.Spread[i].ScheduleAnyway = false
	}
	for i := range soft.AntiAffinity {
		soft.AntiAffinity[i].Weight = 0
	}
	// A volume restricts the node without changing which nodes a spread counts.
	preferred := lo.Map(soft.NodePreferences, func(p scheduling.NodePreference, _ int) scheduling.NodeSelectorTerm { return p.Term })
	soft.Volumes = append(soft.Volumes, scheduling.Volume{NodeAffinity: preferred})
	all := []*scheduling.Pod{pod, soft}
	for _, term := range pod.Affinity {
		if term.Weight != 0 {
			drawn := *pod
			term.Weight = 0
			drawn.Affinity = []scheduling.PodAffinityTerm{term}
			all = append(all, &drawn)
		}
	}
	return all
}
