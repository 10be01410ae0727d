package conformance

import (
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail/dovetail/nodepool"
)

var (
	taintKeys    = []string{"dedicated", "special"}
	taintValues  = []string{"", "a", "b"}
	taintEffects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule}
	topologyKeys = []string{
		corev1.LabelHostname, corev1.LabelHostname, corev1.LabelTopologyZone, corev1.LabelTopologyZone, labelRack, nodepool.LabelCapacityType,
	}
)

func (g *generator) addTolerations(pod *corev1.Pod) {
	pod.Spec.Tolerations = several(g, 3, func() corev1.Toleration {
		t := corev1.Toleration{Key: pick(g, taintKeys...), Operator: corev1.TolerationOpExists}
		if g.percent(40) {
			t.Effect = pick(g, taintEffects...)
		}
		switch {
		case g.percent(10):
			t.Key = pick(g, "", corev1.TaintNodeUnschedulable, drainTaint.Key)
		case g.percent(50):
			t.Operator, t.Value = pick(g, "", corev1.TolerationOpEqual), pick(g, taintValues...)
		}
		return t
	})
}

func (g *generator) addNodeSelector(pod *corev1.Pod) {
	pod.Spec.NodeSelector = map[string]string{}
	for _, key := range some(g, pick(g, 1, 1, 2), sortedKeys(nodeLabelValues)...) {
		pod.Spec.NodeSelector[key] = pick(g, nodeLabelValues[key]...)
	}
	if g.percent(10) {
		pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: g.anyNode().Name}
	}
}

func (g *generator) addNodeAffinity(pod *corev1.Pod) {
	pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
		NodeSelectorTerms: several(g, 2, g.nodeTerm),
	}
}

func (g *generator) nodeTerm() corev1.NodeSelectorTerm {
	var term corev1.NodeSelectorTerm
	if g.percent(90) {
		term.MatchExpressions = several(g, 2, g.nodeRequirement)
	}
	if g.percent(15) {
		term.MatchFields = []corev1.NodeSelectorRequirement{{
			Key: metav1.ObjectNameField, Operator: pick(g, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn), Values: []string{g.anyNode().Name},
		}}
	}
	return term
}

func (g *generator) nodeRequirement() corev1.NodeSelectorRequirement {
	key := pick(g, sortedKeys(nodeLabelValues)...)
	values := some(g, 2, nodeLabelValues[key]...)
	if g.percent(12) {
		key, values = corev1.LabelHostname, several(g, 3, func() string { return g.anyNode().Name })
	}
	switch {
	case g.percent(15):
		return corev1.NodeSelectorRequirement{
			Key: labelGeneration, Operator: pick(g, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt), Values: []string{pick(g, "3", "5", "9")},
		}
	case g.percent(20):
		return corev1.NodeSelectorRequirement{Key: key, Operator: pick(g, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist)}
	default:
		return corev1.NodeSelectorRequirement{Key: key, Operator: pick(g, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn), Values: values}
	}
}

// podSelector often picks the pod's own kind. It never reads "revision", which is left for matchLabelKeys.
func (g *generator) podSelector(pod *corev1.Pod) *metav1.LabelSelector {
	key := pick(g, "app", "app", "tier")
	value, labelled := pod.Labels[key]
	if !labelled || g.percent(35) {
		value = pick(g, podLabelValues[key]...)
	}
	expression := func(operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: values}}}
	}
	switch {
	case g.percent(4):
		return pick(g, nil, &metav1.LabelSelector{})
	case g.percent(8):
		return expression(pick(g, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist))
	case g.percent(25):
		return expression(pick(g, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn), value, pick(g, podLabelValues[key]...))
	default:
		return &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
	}
}

func (g *generator) podTerm(pod *corev1.Pod) corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{TopologyKey: pick(g, topologyKeys...), LabelSelector: g.podSelector(pod)}
	if g.percent(20) {
		term.Namespaces = some(g, 2, sortedKeys(namespaceLabels)...)
	}
	if g.percent(25) {
		term.NamespaceSelector = &metav1.LabelSelector{MatchLabels: pick(g, nil,
			map[string]string{"team": "x"}, map[string]string{"env": "prod"}, map[string]string{corev1.LabelMetadataName: "blue"})}
	}
	if term.LabelSelector != nil && g.percent(25) {
		*pick(g, &term.MatchLabelKeys, &term.MismatchLabelKeys) = []string{"revision"}
	}
	return term
}

func (g *generator) addPodAffinity(pod *corev1.Pod) {
	pod.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution = several(g, 2, func() corev1.PodAffinityTerm { return g.podTerm(pod) })
}

func (g *generator) addPodAntiAffinity(pod *corev1.Pod) {
	pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution = several(g, 2, func() corev1.PodAffinityTerm { return g.podTerm(pod) })
}

func (g *generator) addSpread(pod *corev1.Pod) {
	for range pick(g, 1, 1, 2) {
		g.addSpreadConstraint(pod, corev1.DoNotSchedule)
	}
	if g.percent(30) { // so that nodeAffinityPolicy has a domain to count or to leave out
		pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpNotIn, Values: some(g, 1, zones...)},
			}}},
		}
	}
}

func (g *generator) addSpreadConstraint(pod *corev1.Pod, action corev1.UnsatisfiableConstraintAction) {
	policy := func() *corev1.NodeInclusionPolicy {
		return pick(g, nil, lo.ToPtr(corev1.NodeInclusionPolicyHonor), lo.ToPtr(corev1.NodeInclusionPolicyIgnore))
	}
	constraint := corev1.TopologySpreadConstraint{
		TopologyKey: pick(g, topologyKeys...), WhenUnsatisfiable: action, MaxSkew: pick[int32](g, 1, 1, 1, 2, 3),
		LabelSelector: g.podSelector(pod), NodeAffinityPolicy: policy(), NodeTaintsPolicy: policy(),
	}
	if action == corev1.DoNotSchedule && g.percent(30) {
		constraint.MinDomains = lo.ToPtr(pick[int32](g, 2, 3, 4, 20))
	}
	if constraint.LabelSelector != nil && g.percent(25) {
		constraint.MatchLabelKeys = []string{"revision"}
	}
	repeats := func(c corev1.TopologySpreadConstraint) bool {
		return c.TopologyKey == constraint.TopologyKey && c.WhenUnsatisfiable == action
	}
	if !slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, repeats) {
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, constraint)
	}
}

// addPreferences adds soft rules, which must refuse no node and which steer the scores.
func (g *generator) addPreferences(pod *corev1.Pod) {
	weight := func() int32 { return pick[int32](g, 1, 20, 50, 100) }
	weighted := func() corev1.WeightedPodAffinityTerm {
		return corev1.WeightedPodAffinityTerm{Weight: weight(), PodAffinityTerm: g.podTerm(pod)}
	}
	affinity := pod.Spec.Affinity
	if g.percent(35) {
		affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution = several(g, 2, func() corev1.PreferredSchedulingTerm {
			return corev1.PreferredSchedulingTerm{Weight: weight(), Preference: g.nodeTerm()}
		})
	}
	if g.percent(25) {
		affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution = several(g, 2, weighted)
	}
	if g.percent(35) {
		affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution = several(g, 2, weighted)
	}
	for range pick(g, 0, 0, 1, 2) {
		g.addSpreadConstraint(pod, corev1.ScheduleAnyway)
	}
}
