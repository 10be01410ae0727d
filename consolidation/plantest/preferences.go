package plantest

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/scheduling"
)

func checkPreferences(c Case) error {
	if c.Options.Preferences != consolidation.PreferencesDefault {
		return nil // pods-placed holds PreferencesRespect
	}
	return c.eachCommand(func(cmd *consolidation.Command, earlier []consolidation.Command) error {
		if !consolidates(cmd) {
			return nil
		}
		before, after := c.worldAfter(earlier, nil), c.worldAfter(append(slices.Clone(earlier), *cmd), nil)
		for _, pod := range c.displaced(cmd.Nodes...) {
			for _, key := range []string{scheduling.LabelHostname, scheduling.LabelZone} {
				if before.prefersSpread(pod, key) && before.domainsOf(pod, key) > 1 && after.domainsOf(pod, key) == 1 {
					return fmt.Errorf("all replicas of %s/%s end up on one %s", pod.Namespace, pod.Owner.Name, key)
				}
			}
		}
		return nil
	})
}

func (w *world) prefersSpread(pod *scheduling.Pod, key string) bool {
	return slices.ContainsFunc(pod.Spread, func(s scheduling.SpreadConstraint) bool {
		return s.ScheduleAnyway && s.TopologyKey == key && s.Selector.Matches(pod.Labels)
	}) || slices.ContainsFunc(pod.AntiAffinity, func(t scheduling.PodAffinityTerm) bool {
		return t.Weight > 0 && t.TopologyKey == key && w.picks(&t, pod, pod)
	})
}

// domainsOf counts the values of a node label over which the pod's workload runs.
func (w *world) domainsOf(pod *scheduling.Pod, key string) int {
	domains := map[string]bool{}
	for _, h := range w.hosts {
		if slices.ContainsFunc(h.pods, func(p *scheduling.Pod) bool { return sameWorkload(p, pod) && !p.Terminating }) {
			domains[h.Labels[key]] = true
		}
	}
	return len(domains)
}

// asRequired returns the pod with the rules that its move must keep: under PreferencesRespect, the soft ones too.
func (c *Case) asRequired(pod *scheduling.Pod, cmd *consolidation.Command) *scheduling.Pod {
	if c.Options.Preferences != consolidation.PreferencesRespect || !consolidates(cmd) {
		return pod
	}
	strict := clone(pod)
	for i := range strict.Spread {
		strict.Spread[i].ScheduleAnyway = false
	}
	for _, terms := range [][]scheduling.PodAffinityTerm{strict.Affinity, strict.AntiAffinity} {
		for i := range terms {
			terms[i].Weight = 0
		}
	}
	// A volume restricts the node without changing which nodes a spread counts.
	preferred := lo.Map(strict.NodePreferences, func(p scheduling.NodePreference, _ int) scheduling.NodeSelectorTerm { return p.Term })
	strict.Volumes = append(strict.Volumes, scheduling.Volume{NodeAffinity: preferred})
	return strict
}
