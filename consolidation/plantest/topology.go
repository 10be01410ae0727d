package plantest

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

func requiredTerms(terms []scheduling.PodAffinityTerm) []*scheduling.PodAffinityTerm {
	return findAll(terms, func(t *scheduling.PodAffinityTerm) bool { return t.Weight == 0 })
}

func sameDomain(key string, a, b *host) bool {
	domainA, inA := a.Labels[key]
	domainB, inB := b.Labels[key]
	return inA && inB && domainA == domainB
}

// agrees reports whether other has the owner's value for each of the keys that the owner has.
func agrees(keys []string, owner, other *scheduling.Pod) bool {
	return lo.EveryBy(keys, func(key string) bool {
		want, ok := owner.Labels[key]
		return !ok || lo.HasKey(other.Labels, key) && other.Labels[key] == want
	})
}

// picks reports whether a term of the owner's is about the other pod.
func (w *world) picks(term *scheduling.PodAffinityTerm, owner, other *scheduling.Pod) bool {
	if !term.Selector.Matches(other.Labels) || !agrees(term.MatchLabelKeys, owner, other) {
		return false
	}
	for _, key := range term.MismatchLabelKeys {
		if lo.HasKey(owner.Labels, key) && agrees([]string{key}, owner, other) {
			return false
		}
	}
	if len(term.Namespaces) == 0 && term.NamespaceSelector == nil {
		return other.Namespace == owner.Namespace
	}
	namespace := lo.FromPtr(find(w.cluster.Namespaces, func(n *scheduling.Namespace) bool { return n.Name == other.Namespace }))
	labels := lo.Assign(namespace.Labels, map[string]string{"kubernetes.io/metadata.name": other.Namespace})
	return slices.Contains(term.Namespaces, other.Namespace) || term.NamespaceSelector.Matches(labels)
}

// affinity counts, as kube-scheduler does, only the pods that meet all the terms at once.
// The first pod of a group that is drawn to itself may go anywhere.
func (w *world) affinity(pod *scheduling.Pod, h *host) error {
	terms := requiredTerms(pod.Affinity)
	if len(terms) == 0 {
		return nil
	}
	wanted := func(other *scheduling.Pod) bool {
		return lo.EveryBy(terms, func(t *scheduling.PodAffinityTerm) bool { return w.picks(t, pod, other) })
	}
	attractive := lo.Filter(w.hosts, func(other *host, _ int) bool {
		return slices.ContainsFunc(other.pods, wanted) &&
			slices.ContainsFunc(terms, func(t *scheduling.PodAffinityTerm) bool { return lo.HasKey(other.Labels, t.TopologyKey) })
	})
	first := len(attractive) == 0 && wanted(pod)
	for _, term := range terms {
		near := slices.ContainsFunc(attractive, func(other *host) bool { return sameDomain(term.TopologyKey, h, other) })
		if !lo.HasKey(h.Labels, term.TopologyKey) || !near && !first {
			return fmt.Errorf("pod affinity on %s is not met", term.TopologyKey)
		}
	}
	return nil
}

func (w *world) antiAffinity(pod *scheduling.Pod, h *host) error {
	for _, elsewhere := range w.hosts {
		repels := func(owner, other *scheduling.Pod) bool {
			return slices.ContainsFunc(owner.AntiAffinity, func(t scheduling.PodAffinityTerm) bool {
				return t.Weight == 0 && sameDomain(t.TopologyKey, h, elsewhere) && w.picks(&t, owner, other)
			})
		}
		for _, other := range elsewhere.pods {
			if repels(pod, other) || repels(other, pod) {
				return fmt.Errorf("anti-affinity keeps it from %s on %s", other.Key(), elsewhere.Name)
			}
		}
	}
	return nil
}

func (w *world) spread(pod *scheduling.Pod, h *host) error {
	rules := findAll(pod.Spread, func(s *scheduling.SpreadConstraint) bool { return !s.ScheduleAnyway })
	for _, rule := range rules {
		domain, ok := h.Labels[rule.TopologyKey]
		if !ok {
			return fmt.Errorf("the node has no %s to spread over", rule.TopologyKey)
		}
		counts := w.domainCounts(pod, rule, rules)
		fewest := 0
		if len(counts) >= int(rule.MinDomains) {
			fewest = lo.Min(lo.Values(counts))
		}
		skew := counts[domain] - fewest
		if rule.Selector.Matches(pod.Labels) {
			skew++
		}
		if skew > int(rule.MaxSkew) {
			return fmt.Errorf("the skew over %s would be %d, above %d, from %v", rule.TopologyKey, skew, rule.MaxSkew, counts)
		}
	}
	return nil
}

// spreads reports whether a rule of the owner's is about the other pod.
func spreads(rule *scheduling.SpreadConstraint, owner, other *scheduling.Pod) bool {
	return other.Namespace == owner.Namespace && rule.Selector.Matches(other.Labels) && agrees(rule.MatchLabelKeys, owner, other)
}

// domainCounts counts the pods that a rule spreads, on the nodes that have the keys of all the pod's rules.
func (w *world) domainCounts(pod *scheduling.Pod, rule *scheduling.SpreadConstraint, rules []*scheduling.SpreadConstraint) map[string]int {
	// kube-scheduler counts no pods for a selector that has no conditions.
	blank := rule.Selector == nil ||
		len(rule.Selector.MatchLabels)+len(rule.Selector.MatchExpressions)+len(lo.PickByKeys(pod.Labels, rule.MatchLabelKeys)) == 0
	counts := map[string]int{}
	for _, h := range w.hosts {
		labelled := lo.EveryBy(rules, func(r *scheduling.SpreadConstraint) bool { return lo.HasKey(h.Labels, r.TopologyKey) })
		if !labelled || !rule.IgnoreNodeAffinity && !pod.Selects(h.Node) || rule.HonorTaints && !toleratesNode(pod, h.Node) {
			continue
		}
		counts[h.Labels[rule.TopologyKey]] += lo.CountBy(h.pods, func(other *scheduling.Pod) bool {
			return !blank && !other.Terminating && spreads(rule, pod, other)
		})
	}
	return counts
}
