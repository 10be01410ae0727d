package conformance

import (
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// feature is a detail of a filter that kube-scheduler's messages do not name. To show
// that a run tests it, Dovetail is given the world without it, and must then disagree.
type feature struct {
	name  string
	erase func(*corev1.Pod)
}

func (f feature) without(w world) world {
	w.Pods = lo.Map(w.Pods, func(pod corev1.Pod, _ int) corev1.Pod {
		erased := pod.DeepCopy()
		f.erase(erased)
		return *erased
	})
	return w
}

func features() []feature {
	return slices.Concat(podFeatures(), ruleFeatures())
}

func podFeatures() []feature {
	return []feature{
		{"init containers", func(p *corev1.Pod) {
			p.Spec.InitContainers = slices.DeleteFunc(p.Spec.InitContainers, func(c corev1.Container) bool { return c.RestartPolicy == nil })
		}},
		{"sidecars", func(p *corev1.Pod) {
			for i := range p.Spec.InitContainers {
				p.Spec.InitContainers[i].RestartPolicy = nil
			}
		}},
		{"overhead", func(p *corev1.Pod) { p.Spec.Overhead = nil }},
		{"pod-level requests", func(p *corev1.Pod) { p.Spec.Resources = nil }},
		{"in-place resize", func(p *corev1.Pod) { p.Status.ContainerStatuses, p.Status.InitContainerStatuses = nil, nil }},
		{"finished pods", func(p *corev1.Pod) { p.Status.Phase = "" }},
		{"terminating pods", func(p *corev1.Pod) { p.DeletionTimestamp = nil }},
		{"tolerations", func(p *corev1.Pod) { p.Spec.Tolerations = nil }},
		{"host port addresses", inPorts(func(port *corev1.ContainerPort) { port.HostIP = "" })},
		{"host port protocols", inPorts(func(port *corev1.ContainerPort) { port.Protocol = "" })},
		{"ephemeral volumes", func(p *corev1.Pod) {
			p.Spec.Volumes = slices.DeleteFunc(p.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil })
		}},
		{"the volumes of other pods", func(p *corev1.Pod) {
			if !isPending(*p) {
				p.Spec.Volumes = nil
			}
		}},
	}
}

func ruleFeatures() []feature {
	return []feature{
		{"node selectors", func(p *corev1.Pod) { p.Spec.NodeSelector = nil }},
		{"node affinity", func(p *corev1.Pod) { p.Spec.Affinity.NodeAffinity = nil }},
		{"matchFields", func(p *corev1.Pod) {
			terms := lo.FromPtr(p.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution).NodeSelectorTerms
			for i := range terms {
				terms[i].MatchFields = nil
			}
		}},
		{"the namespaces of affinity terms", inTerms(func(t *corev1.PodAffinityTerm) { t.Namespaces = nil })},
		{"namespace selectors", inTerms(func(t *corev1.PodAffinityTerm) { t.NamespaceSelector = nil })},
		{"matchLabelKeys and mismatchLabelKeys of affinity terms", inTerms(func(t *corev1.PodAffinityTerm) {
			t.MatchLabelKeys, t.MismatchLabelKeys = nil, nil
			unmerge(t.LabelSelector)
		})},
		{"matchLabelKeys of spread constraints", inSpread(func(c *corev1.TopologySpreadConstraint) {
			c.MatchLabelKeys = nil
			unmerge(c.LabelSelector)
		})},
		{"maxSkew", inSpread(func(c *corev1.TopologySpreadConstraint) { c.MaxSkew = 1 })},
		{"minDomains", inSpread(func(c *corev1.TopologySpreadConstraint) { c.MinDomains = nil })},
		{"nodeAffinityPolicy", inSpread(func(c *corev1.TopologySpreadConstraint) { c.NodeAffinityPolicy = nil })},
		{"nodeTaintsPolicy", inSpread(func(c *corev1.TopologySpreadConstraint) { c.NodeTaintsPolicy = nil })},
		{"ScheduleAnyway", func(p *corev1.Pod) {
			inSpread(func(c *corev1.TopologySpreadConstraint) { c.WhenUnsatisfiable = corev1.DoNotSchedule })(p)
			p.Spec.TopologySpreadConstraints = lo.UniqBy(p.Spec.TopologySpreadConstraints,
				func(c corev1.TopologySpreadConstraint) string { return c.TopologyKey })
		}},
	}
}

// unmerge takes out what the API server added to a selector for matchLabelKeys.
func unmerge(selector *metav1.LabelSelector) {
	if selector != nil {
		selector.MatchExpressions = slices.DeleteFunc(selector.MatchExpressions,
			func(r metav1.LabelSelectorRequirement) bool { return r.Key == "revision" })
	}
}

func inEach[T any](list func(*corev1.Pod) []T, erase func(*T)) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		for _, item := range lo.ToSlicePtr(list(p)) {
			erase(item)
		}
	}
}

func inPorts(erase func(*corev1.ContainerPort)) func(*corev1.Pod) {
	return inEach(func(p *corev1.Pod) []corev1.ContainerPort { return p.Spec.Containers[0].Ports }, erase)
}

func inSpread(erase func(*corev1.TopologySpreadConstraint)) func(*corev1.Pod) {
	return inEach(func(p *corev1.Pod) []corev1.TopologySpreadConstraint { return p.Spec.TopologySpreadConstraints }, erase)
}

func inTerms(erase func(*corev1.PodAffinityTerm)) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		for _, term := range slices.Concat(
			lo.ToSlicePtr(p.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution),
			lo.ToSlicePtr(p.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution),
		) {
			erase(term)
		}
	}
}
