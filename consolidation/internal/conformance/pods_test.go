package conformance

import (
	"maps"
	"slices"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// trait is something that a pod may have. Traits combine freely.
type trait struct {
	percent int
	add     func(*generator, *corev1.Pod)
}

func traits() []trait {
	return []trait{
		{20, (*generator).addInitContainers},
		{10, (*generator).addOverhead},
		{30, (*generator).addHostPorts},
		{12, (*generator).addNodeSelector},
		{15, (*generator).addNodeAffinity},
		{50, (*generator).addTolerations},
		{10, (*generator).addPodAffinity},
		{14, (*generator).addPodAntiAffinity},
		{45, (*generator).addSpread},
		{20, (*generator).addPreferences},
		{22, (*generator).addVolumes},
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func isPending(pod corev1.Pod) bool { return pod.Spec.NodeName == "" }

// addPods adds workloads with replicas on nodes, then the pending pods.
// Residents land anywhere, as a cluster's rules hold only at the time of scheduling.
func (g *generator) addPods() {
	var templates []*corev1.Pod
	for len(g.Pods) < 3*len(g.Nodes) {
		template := g.workload(50)
		templates = append(templates, template)
		for range g.between(1, 4) {
			g.addResident(template)
		}
	}
	for total := len(g.Pods) + g.pending; len(g.Pods) < total; {
		template := pick(g, templates...).DeepCopy()
		switch {
		case g.percent(lo.Ternary(g.forBinding, 75, 15)): // one more replica
		case g.percent(25) && !g.forBinding: // one that differs a little from its siblings, and must not share their class
			pick(g, traits()...).add(g, template)
			templates = append(templates, template)
		default:
			template = g.workload(lo.Ternary(g.forBinding, 40, 100))
			templates = append(templates, template)
		}
		g.addReplica(template)
	}
}

// workload returns a template. Its traits are scaled to this percentage of their usual frequency.
func (g *generator) workload(traitPercent int) *corev1.Pod {
	name := g.name("workload")
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pick(g, namespaces...), Name: name, Labels: g.labels(podLabelValues)}}
	pod.Spec.Containers = several(g, 2, g.container)
	pod.Spec.Affinity = &corev1.Affinity{
		NodeAffinity: &corev1.NodeAffinity{}, PodAffinity: &corev1.PodAffinity{}, PodAntiAffinity: &corev1.PodAntiAffinity{},
	}
	for _, t := range g.traits {
		if g.percent(t.percent) && g.percent(traitPercent) {
			t.add(g, pod)
		}
	}
	if g.forBinding && g.percent(40) {
		g.addPreferences(pod)
	}
	if g.percent(80) {
		g.addOwner(pod)
	}
	return pod
}

func (g *generator) addOwner(pod *corev1.Pod) {
	pod.Labels[labelWorkload] = pod.Name
	pod.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: "apps/v1", Kind: "ReplicaSet", Name: pod.Name, UID: types.UID(pod.Name), Controller: lo.ToPtr(true),
	}}
	if !g.forBinding { // only the default spread score reads the ReplicaSet
		return
	}
	own := map[string]string{labelWorkload: pod.Name}
	g.ReplicaSets = append(g.ReplicaSets, appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		Spec: appsv1.ReplicaSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: own},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: own},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "app"}}},
			},
		},
	})
}

func (g *generator) addReplica(template *corev1.Pod) *corev1.Pod {
	pod := template.DeepCopy()
	pod.Name = g.name("pod")
	if g.percent(10) {
		g.addPodLevelRequests(pod)
	}
	g.claimEphemeralVolumes(pod)
	g.Pods = append(g.Pods, *pod)
	return &g.Pods[len(g.Pods)-1]
}

func (g *generator) addResident(template *corev1.Pod) {
	pod := g.addReplica(template)
	pod.Spec.NodeName = g.anyNode().Name
	switch {
	case g.percent(8):
		pod.Status.Phase = pick(g, corev1.PodSucceeded, corev1.PodFailed)
	case g.percent(10):
		pod.DeletionTimestamp = &metav1.Time{} // the loader deletes it, and no kubelet finishes the job
	case g.percent(12) && pod.Spec.Resources == nil:
		g.resize(pod)
	}
}

// resize makes the first container, and any sidecar, hold something other than its spec asks for.
func (g *generator) resize(pod *corev1.Pod) {
	amounts := func() corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: g.quantity("50m", "1", "6", "13"), corev1.ResourceMemory: g.quantity("64Mi", "12Gi")}
	}
	status := func(c corev1.Container) corev1.ContainerStatus {
		held := amounts()
		return corev1.ContainerStatus{
			Name: c.Name, Resources: &corev1.ResourceRequirements{Requests: held}, AllocatedResources: pick(g, held, amounts()),
		}
	}
	pod.Status.Phase, pod.Status.ContainerStatuses = corev1.PodRunning, []corev1.ContainerStatus{status(pod.Spec.Containers[0])}
	for _, c := range pod.Spec.InitContainers {
		if c.RestartPolicy != nil {
			pod.Status.InitContainerStatuses = append(pod.Status.InitContainerStatuses, status(c))
		}
	}
	if g.percent(50) {
		pod.Status.Conditions = []corev1.PodCondition{{Type: "PodResizePending", Status: corev1.ConditionTrue, Reason: pick(g, "Deferred", "Infeasible")}}
	}
}

func (g *generator) container() corev1.Container {
	requests, limits := corev1.ResourceList{}, corev1.ResourceList{}
	amounts := lo.Ternary(g.percent(15), limits, requests) // a limit alone is the request too
	if g.percent(85) {
		amounts[corev1.ResourceCPU] = g.quantity("0", "10m", "100m", "250m", "250m", "500m", "1", "1930m")
	}
	if g.percent(85) {
		amounts[corev1.ResourceMemory] = g.quantity("64Mi", "100M", "256Mi", "512Mi", "1Gi", "1e9", "3Gi")
	}
	if g.percent(5) {
		amounts[corev1.ResourceEphemeralStorage] = g.quantity("4Gi", "10Gi", "20Gi")
	}
	if g.percent(3) {
		limits[resourceGPU] = g.quantity("1", "2")
	}
	if g.percent(4) && len(amounts) > 1 {
		limits[resourceHugePages] = g.quantity("32Mi", "128Mi")
	}
	return corev1.Container{Name: g.name("c"), Image: "app", Resources: corev1.ResourceRequirements{Requests: requests, Limits: limits}}
}

func (g *generator) addInitContainers(pod *corev1.Pod) {
	pod.Spec.InitContainers = several(g, 3, func() corev1.Container {
		container := g.container()
		if g.percent(50) {
			container.RestartPolicy = lo.ToPtr(corev1.ContainerRestartPolicyAlways)
		}
		if g.percent(20) && !pod.Spec.HostNetwork {
			container.Ports = []corev1.ContainerPort{g.hostPort()}
		}
		return container
	})
}

func (g *generator) addOverhead(pod *corev1.Pod) {
	pod.Spec.Overhead = corev1.ResourceList{corev1.ResourceCPU: g.quantity("250m", "1"), corev1.ResourceMemory: g.quantity("120Mi", "1Gi")}
}

// addPodLevelRequests asks for more than all the containers together, as validation demands.
func (g *generator) addPodLevelRequests(pod *corev1.Pod) {
	name := pick(g, corev1.ResourceCPU, corev1.ResourceMemory)
	total := lo.Ternary(name == corev1.ResourceCPU, g.quantity("100m", "2"), g.quantity("100Mi", "4Gi"))
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if _, huge := container.Resources.Limits[resourceHugePages]; huge {
			return
		}
		total.Add(container.Resources.Requests[name])
		total.Add(container.Resources.Limits[name])
	}
	pod.Spec.Resources = &corev1.ResourceRequirements{Requests: corev1.ResourceList{name: total}}
}

func (g *generator) hostPort() corev1.ContainerPort {
	port := pick[int32](g, 80, 80, 80, 443)
	return corev1.ContainerPort{
		ContainerPort: port, HostPort: port,
		Protocol: pick(g, "", corev1.ProtocolTCP, corev1.ProtocolUDP),
		HostIP:   pick(g, "", "0.0.0.0", "127.0.0.1", "127.0.0.1", "127.0.0.2", "127.0.0.3"),
	}
}

func (g *generator) addHostPorts(pod *corev1.Pod) {
	port := g.hostPort()
	if g.percent(25) {
		pod.Spec.HostNetwork, port.HostPort = true, 0
	}
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{port}
}
