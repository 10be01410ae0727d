package fit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dovetail/dovetail/scheduling"
)

// labelKeys are the labels, and the features, that anything reads. All others are
// left out of classes and kinds, which is what keeps those few.
type labelKeys struct {
	pod      keySet
	node     []string // all but the hostname
	topology []string // by keyID
	features []string
}

func findLabelKeys(in *Input, pods []*scheduling.Pod) labelKeys {
	pod, node, topology, features := keySet{}, keySet{}, keySet{}, keySet{}
	if in.Scores || in.Preferences != IgnorePreferences { // for the default spread, and for balance
		topology.add(scheduling.LabelZone)
	}
	if in.Scores {
		for _, s := range in.Services {
			pod.addSelector(&scheduling.Selector{MatchLabels: s.Selector})
		}
	}
	for _, w := range in.Watches {
		pod.addSelector(w.Selector)
	}
	for _, veto := range in.Vetoes {
		pod.add(veto.PodLabels...)
		node.add(veto.NodeLabels...)
	}
	for i, p := range pods {
		if in.abandonedAt(i) {
			break
		}
		for _, t := range slices.Concat(p.Affinity, p.AntiAffinity) {
			topology.add(t.TopologyKey)
			pod.addSelector(t.Selector)
			pod.add(slices.Concat(t.MatchLabelKeys, t.MismatchLabelKeys)...)
		}
		for _, s := range p.Spread {
			topology.add(s.TopologyKey)
			pod.addSelector(s.Selector)
			pod.add(s.MatchLabelKeys...)
		}
		features.add(p.Features...)
		node.addSelector(&scheduling.Selector{MatchLabels: p.NodeSelector})
		for _, term := range nodeTerms(p) {
			node.addSelector(&scheduling.Selector{MatchExpressions: term.MatchExpressions})
		}
	}
	maps.Copy(node, topology)
	delete(node, scheduling.LabelHostname)
	delete(topology, scheduling.LabelHostname)
	return labelKeys{pod, sortedKeys(node), sortedKeys(topology), sortedKeys(features)}
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

type keySet map[string]bool

func (set keySet) add(keys ...string) {
	for _, key := range keys {
		set[key] = true
	}
}

func (set keySet) addSelector(s *scheduling.Selector) {
	if s == nil {
		return
	}
	for key := range s.MatchLabels {
		set.add(key)
	}
	for _, r := range s.MatchExpressions {
		set.add(r.Key)
	}
}
