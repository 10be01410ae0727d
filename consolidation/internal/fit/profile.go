package fit

import (
	"iter"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// profile holds the verdicts on a pod that do not depend on other pods.
type profile struct {
	admits nodeSet
	// prefers is admits, less the nodes that break a preference which a braked State enforces.
	prefers     nodeSet
	preferences []nodePreference
	softTaints  []int32 // by kind, the PreferNoSchedule taints not tolerated; nil if none anywhere
}

type nodePreference struct {
	nodes  nodeSet
	weight int32
}

// profile appends all that decides which empty nodes admit the pod, or meet its preferences.
func (k *key) profile(p *scheduling.Pod, vetoes []Veto) {
	k.add(&p.NodeSelector, &p.NodeAffinity, &p.NodePreferences, &p.Tolerations, &p.Features)
	for _, veto := range vetoes {
		k.values(p.Labels, veto.PodLabels)
	}
	for i := range p.Volumes {
		if affinity := &p.Volumes[i].NodeAffinity; len(*affinity) > 0 {
			k.add(affinity)
		}
	}
}

func (c *Compiler) compileProfiles() {
	m := c.m
	ids := map[string]ProfileID{}
	for i := 0; i < len(m.classes) && !m.in.abandonedAt(i); i++ {
		cl := &m.classes[i]
		if !cl.movable {
			continue
		}
		c.key.start()
		c.key.profile(cl.example, m.in.Vetoes)
		var isNew bool
		if cl.profile, isNew = intern(ids, c.key.bytes); isNew {
			m.profiles = append(m.profiles, c.profileOf(cl.example))
		}
	}
}

func (c *Compiler) profileOf(p *scheduling.Pod) profile {
	m := c.m
	named := c.nodes.namedBy(p)
	for _, veto := range m.in.Vetoes {
		if slices.Contains(veto.NodeLabels, scheduling.LabelHostname) {
			named = c.nodes.all()
		}
	}
	admits := func(n *scheduling.Node) bool { return m.admission(p, n) == None }
	pr := profile{admits: c.nodes.where(admits, named)}
	pr.prefers = pr.admits
	if m.in.Preferences == RespectPreferences {
		pr.prefers = c.nodes.where(func(n *scheduling.Node) bool { return admits(n) && meetsPreferences(p, n) }, named)
	}
	for _, pref := range p.NodePreferences {
		pr.preferences = append(pr.preferences, nodePreference{c.nodes.where(pref.Term.Matches, named), pref.Weight})
	}
	counts := lo.Times(len(m.kinds), func(k int) int32 { return softTaints(p, &m.kinds[k].example) })
	if lo.Max(counts) > 0 {
		pr.softTaints = counts
	}
	return pr
}

// admission runs the filters that look at the pod and the node alone, in kube-scheduler's order.
func (m *Model) admission(p *scheduling.Pod, n *scheduling.Node) Rule {
	switch {
	case cordonRefuses(p, n):
		return Cordon
	case !toleratesNode(p, n):
		return Taint
	case !p.Selects(n):
		return NodeAffinity
	case !reachesVolumes(p, n):
		return VolumeAffinity
	case !declaresFeatures(p, n):
		return DeclaredFeature
	case m.veto(p, n) != "":
		return Vetoed
	}
	return None
}

func (m *Model) veto(p *scheduling.Pod, n *scheduling.Node) string {
	for _, veto := range m.in.Vetoes {
		if refusal := veto.Refusal(lo.PickByKeys(p.Labels, veto.PodLabels), lo.PickByKeys(n.Labels, veto.NodeLabels)); refusal != "" {
			return refusal
		}
	}
	return ""
}

// KindAdmits reports whether a new node of the kind could take the pod, if it were large enough and alone.
func (m *Model) KindAdmits(k KindID, p PodID) bool {
	return m.profile(p).admits.kinds.has(int32(k)) && !holdsAnyPort(m, m.kinds[k].daemons, m.class(p).hard.ports)
}

// KindPleases reports whether a braked State would not refuse the pod a node of the kind for its labels or taints.
func (m *Model) KindPleases(k KindID, p PodID) bool {
	return m.profile(p).prefers.kinds.has(int32(k))
}

// KindsAdmitting yields the kinds whose labels and taints admit the pod.
func (m *Model) KindsAdmitting(p PodID) iter.Seq[KindID] {
	return members[KindID](m.profile(p).admits.kinds)
}

// NamesNodes reports whether the pod tells some nodes from others of their kind.
func (m *Model) NamesNodes(p PodID) bool { return m.profile(p).admits.exceptions != nil }
