package fit

import (
	"encoding/binary"
	"slices"

	"github.com/dovetail/dovetail/scheduling"
)

// key builds the map keys by which equal things are found to be equal. Every
// part carries its length, so different values never give the same key.
type key struct {
	bytes []byte
	names []string // scratch
}

func (k *key) reset() { k.bytes = k.bytes[:0] }

func (k *key) number(n int64) { k.bytes = binary.AppendVarint(k.bytes, n) }

func (k *key) flag(b bool) {
	if b {
		k.bytes = append(k.bytes, 1)
	} else {
		k.bytes = append(k.bytes, 0)
	}
}

func (k *key) text(s string) {
	k.number(int64(len(s)))
	k.bytes = append(k.bytes, s...)
}

func (k *key) texts(list []string) {
	k.number(int64(len(list)))
	for _, s := range list {
		k.text(s)
	}
}

// labels adds the labels whose keys are wanted, or all if wanted is nil.
func (k *key) labels(labels map[string]string, wanted map[string]bool) {
	k.names = k.names[:0]
	for name := range labels {
		if wanted == nil || wanted[name] {
			k.names = append(k.names, name)
		}
	}
	slices.Sort(k.names)
	k.number(int64(len(k.names)))
	for _, name := range k.names {
		k.text(name)
		k.text(labels[name])
	}
}

func (k *key) label(labels map[string]string, name string) {
	value, ok := labels[name]
	k.flag(ok)
	k.text(value)
}

func (k *key) resources(r scheduling.Resources) {
	k.names = k.names[:0]
	for name := range r {
		k.names = append(k.names, string(name))
	}
	slices.Sort(k.names)
	k.number(int64(len(k.names)))
	for _, name := range k.names {
		k.text(name)
		k.number(r[scheduling.ResourceName(name)])
	}
}

func (k *key) requirements(rs scheduling.Requirements) {
	k.number(int64(len(rs)))
	for _, r := range rs {
		k.text(r.Key)
		k.text(string(r.Operator))
		k.texts(r.Values)
	}
}

func (k *key) selector(s *scheduling.Selector) {
	if k.flag(s != nil); s != nil {
		k.labels(s.MatchLabels, nil)
		k.requirements(s.MatchExpressions)
	}
}

func (k *key) nodeAffinity(terms ...scheduling.NodeSelectorTerm) {
	k.number(int64(len(terms)))
	for _, t := range terms {
		k.requirements(t.MatchExpressions)
		k.requirements(t.MatchFields)
	}
}

// selection adds what Pod.Selects reads.
func (k *key) selection(p *scheduling.Pod) {
	k.labels(p.NodeSelector, nil)
	k.nodeAffinity(p.NodeAffinity...)
}

func (k *key) tolerations(p *scheduling.Pod) {
	k.number(int64(len(p.Tolerations)))
	for _, t := range p.Tolerations {
		k.text(t.Key)
		k.text(t.Value)
		k.text(string(t.Effect))
		k.flag(t.Exists)
	}
}

// profile adds all that decides which empty nodes admit the pod, or please it.
func (k *key) profile(p *scheduling.Pod, vetoes []Veto) {
	k.selection(p)
	k.tolerations(p)
	k.texts(p.Features)
	for _, v := range p.Volumes {
		if len(v.NodeAffinity) > 0 {
			k.nodeAffinity(v.NodeAffinity...)
		}
	}
	k.number(0)
	k.number(int64(len(p.NodePreferences)))
	for _, pref := range p.NodePreferences {
		k.number(int64(pref.Weight))
		k.nodeAffinity(pref.Term)
	}
	for _, veto := range vetoes {
		for _, name := range veto.PodLabels {
			k.label(p.Labels, name)
		}
	}
}

func (k *key) podTerms(terms []scheduling.PodAffinityTerm) {
	k.number(int64(len(terms)))
	for i := range terms {
		t := &terms[i]
		k.text(t.TopologyKey)
		k.selector(t.Selector)
		k.texts(t.Namespaces)
		k.selector(t.NamespaceSelector)
		k.texts(t.MatchLabelKeys)
		k.texts(t.MismatchLabelKeys)
		k.number(int64(t.Weight))
	}
}

func (k *key) spread(constraints []scheduling.SpreadConstraint) {
	k.number(int64(len(constraints)))
	for i := range constraints {
		s := &constraints[i]
		k.text(s.TopologyKey)
		k.selector(s.Selector)
		k.texts(s.MatchLabelKeys)
		k.number(int64(s.MaxSkew))
		k.number(int64(s.MinDomains))
		k.flag(s.ScheduleAnyway)
		k.flag(s.IgnoreNodeAffinity)
		k.flag(s.HonorTaints)
	}
}

// intern returns the ID of the key, which is the next one if it is new.
func intern[ID ~int32](ids map[string]ID, k *key) (id ID, isNew bool) {
	if id, ok := ids[string(k.bytes)]; ok {
		return id, false
	}
	id = ID(len(ids))
	ids[string(k.bytes)] = id
	return id, true
}
