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
		now, before, after := c.snapshot(), c.worldAfter(earlier, nil), c.worldAfter(append(slices.Clone(earlier), *cmd), nil)
		for _, pod := range c.displaced(cmd.Nodes...) {
			for _, g := range before.scatteredGroups(pod) {
				// A sibling that a scale-down leaves pending may yet go elsewhere.
				whole := len(after.domainsOf(g)) >= len(now.domainsOf(g))
				if whole && len(lo.Uniq(now.domainsOf(g))) > 1 && len(lo.Uniq(before.domainsOf(g))) > 1 && len(lo.Uniq(after.domainsOf(g))) == 1 {
					return fmt.Errorf("pod %s and all its siblings end up on one %s", pod.Key(), g.key)
				}
			}
		}
		return nil
	})
}

// A group is the pods, itself among them, that a pod would like to see spread over a node label.
type group struct {
	key string
	has func(*scheduling.Pod) bool
}

func (w *world) scatteredGroups(pod *scheduling.Pod) []group {
	var groups []group
	for _, rule := range findAll(pod.Spread, func(s *scheduling.SpreadConstraint) bool { return s.ScheduleAnyway }) {
		groups = append(groups, group{rule.TopologyKey, func(other *scheduling.Pod) bool { return spreads(rule, pod, other) }})
	}
	for _, term := range findAll(pod.AntiAffinity, func(t *scheduling.PodAffinityTerm) bool { return t.Weight > 0 }) {
		groups = append(groups, group{term.TopologyKey, func(other *scheduling.Pod) bool { return w.picks(term, pod, other) }})
	}
	return lo.Filter(groups, func(g group, _ int) bool {
		return g.has(pod) && (g.key == scheduling.LabelHostname || g.key == scheduling.LabelZone)
	})
}

// domainsOf returns the domain of each pod of the group.
func (w *world) domainsOf(g group) (domains []string) {
	for _, h := range w.hosts {
		for _, pod := range h.pods {
			if domain, ok := h.Labels[g.key]; ok && g.has(pod) && !pod.Terminating {
				domains = append(domains, domain)
			}
		}
	}
	return domains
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
