package manifest

import (
	"cmp"
	"strings"

	"github.com/dovetail/dovetail/scheduling"
)

const (
	pauseImage = "registry.k8s.io/pause:3.10"
	// labelDaemonSet gives a DaemonSet whose template has no labels the selector that it must have.
	labelDaemonSet = "dovetail/daemonset"
)

var ownerAPIVersions = map[string]string{
	scheduling.KindNode: "v1", "ReplicationController": "v1", "Job": "batch/v1", "CronJob": "batch/v1",
}

func fromPod(pod scheduling.Pod, storage *storage) Pod {
	out := Pod{Header: header("v1", "Pod", podMetadata(&pod)), Spec: podSpec(&pod, storage)}
	out.Metadata.Namespace, out.Metadata.Name = pod.Namespace, pod.Name
	out.Metadata.UID = derivedUID("Pod", pod.Namespace, pod.Name)
	out.Metadata.Deleted = deletedAt(pod.Terminating)
	if owner := pod.Owner; owner != (scheduling.Owner{}) {
		controller := true
		out.Metadata.Owners = []Owner{{
			APIVersion: cmp.Or(ownerAPIVersions[owner.Kind], "apps/v1"), Kind: owner.Kind, Name: owner.Name,
			UID: derivedUID(owner.Kind, pod.Namespace, owner.Name), Controller: &controller,
		}}
	}
	if pod.Owner.Kind == scheduling.KindNode {
		out.Metadata.annotate(AnnotationMirror, cmp.Or(pod.Annotations[AnnotationMirror], out.Metadata.UID))
	}
	out.Status = PodStatus{
		Phase: string(phase(&pod)), NominatedNodeName: pod.NominatedNodeName, StartTime: fromTime(pod.Started),
	}
	if pod.Unready || phase(&pod) == scheduling.Running {
		out.Status.Conditions = []PodCondition{{Type: "Ready", Status: fromBool(!pod.Unready)}}
	}
	return out
}

func phase(pod *scheduling.Pod) scheduling.Phase {
	if pod.NodeName == "" {
		return cmp.Or(pod.Phase, scheduling.Pending)
	}
	return cmp.Or(pod.Phase, scheduling.Running)
}

func fromDaemonSet(set scheduling.DaemonSet, storage *storage) DaemonSet {
	out := DaemonSet{Header: header("apps/v1", scheduling.KindDaemonSet, Metadata{
		Namespace: set.Namespace, Name: set.Name, UID: derivedUID(scheduling.KindDaemonSet, set.Namespace, set.Name),
	})}
	template := set.Template
	template.Namespace = set.Namespace
	if len(template.Labels) == 0 {
		template.Labels = map[string]string{labelDaemonSet: out.Metadata.UID}
	}
	out.Spec.Selector.MatchLabels = template.Labels
	out.Spec.Template.Metadata = podMetadata(&template)
	out.Spec.Template.Spec = *podSpec(&template, storage)
	return out
}

func fromBuffer(buffer scheduling.CapacityBuffer) CapacityBuffer {
	out := CapacityBuffer{Header: header("autoscaling.x-k8s.io/v1beta1", "CapacityBuffer", Metadata{Namespace: buffer.Namespace, Name: buffer.Name})}
	out.Spec.PodTemplate.Name, out.Spec.Replicas = buffer.Name, &buffer.Replicas
	return out
}

func fromBufferTemplate(buffer scheduling.CapacityBuffer, storage *storage) PodTemplate {
	pod := *buffer.Template
	pod.NodeName, pod.Volumes = "", nil // a buffer holds no volumes
	return PodTemplate{
		Header:   header("v1", "PodTemplate", Metadata{Namespace: buffer.Namespace, Name: buffer.Name}),
		Template: PodTemplateSpec{podMetadata(&pod), *podSpec(&pod, storage)},
	}
}

func podMetadata(pod *scheduling.Pod) Metadata {
	metadata := Metadata{Labels: pod.Labels, Annotations: pod.Annotations}
	metadata.annotate(AnnotationInvalid, pod.Invalid)
	metadata.annotate(AnnotationUnsupported, pod.Unsupported)
	metadata.annotate(AnnotationFeatures, strings.Join(pod.Features, ","))
	return metadata
}

func podSpec(pod *scheduling.Pod, storage *storage) *PodSpec {
	spec := &PodSpec{
		NodeName: pod.NodeName, Priority: pod.Priority, NodeSelector: pod.NodeSelector,
		Containers: []Container{{
			Name: "main", Image: pauseImage, Resources: fromRequests(pod.Requests), Ports: convertAll(pod.HostPorts, fromHostPort),
		}},
		Affinity:    fromAffinity(pod),
		Tolerations: convertAll(pod.Tolerations, fromToleration),
		Spread:      convertAll(pod.Spread, fromSpread),
		Volumes:     storage.mount(pod.Namespace, pod.Volumes),
	}
	for _, name := range pod.LocalVolumes {
		spec.Volumes = append(spec.Volumes, Volume{Name: name, EmptyDir: &EmptyDir{}})
	}
	if pod.Gated {
		spec.SchedulingGates = []Named{{Name: "dovetail/gate"}}
	}
	return spec
}

// fromRequests also sets the limits that the API server demands of resources that cannot be overcommitted.
func fromRequests(requests scheduling.Resources) Resources {
	out := Resources{Requests: FromResources(requests)}
	for name, quantity := range out.Requests {
		if strings.Contains(name, "/") || strings.HasPrefix(name, "hugepages-") {
			if out.Limits == nil {
				out.Limits = map[string]string{}
			}
			out.Limits[name] = quantity
		}
	}
	return out
}

func fromHostPort(port scheduling.HostPort) Port {
	return Port{ContainerPort: port.Port, HostPort: port.Port, HostIP: port.IP, Protocol: port.Protocol}
}

func fromToleration(toleration scheduling.Toleration) Toleration {
	out := Toleration{Key: toleration.Key, Value: toleration.Value, Effect: string(toleration.Effect)}
	if toleration.Exists {
		out.Operator, out.Value = "Exists", ""
	}
	return out
}

func fromAffinity(pod *scheduling.Pod) *Affinity {
	if len(pod.NodeAffinity)+len(pod.NodePreferences)+len(pod.Affinity)+len(pod.AntiAffinity) == 0 {
		return nil
	}
	return &Affinity{
		Node: NodeAffinity{
			Required: fromNodeAffinity(pod.NodeAffinity),
			Preferred: convertAll(pod.NodePreferences, func(p scheduling.NodePreference) NodePreference {
				return NodePreference{Weight: p.Weight, Term: fromNodeSelectorTerm(p.Term)}
			}),
		},
		Pod:     fromPodAffinity(pod.Affinity),
		AntiPod: fromPodAffinity(pod.AntiAffinity),
	}
}

func fromPodAffinity(terms []scheduling.PodAffinityTerm) PodAffinity {
	var out PodAffinity
	for _, t := range terms {
		term := PodAffinityTerm{
			TopologyKey: t.TopologyKey, Selector: fromSelector(t.Selector),
			Namespaces: t.Namespaces, NamespaceSelector: fromSelector(t.NamespaceSelector),
			MatchLabelKeys: t.MatchLabelKeys, MismatchLabelKeys: t.MismatchLabelKeys,
		}
		if t.Weight == 0 {
			out.Required = append(out.Required, term)
		} else {
			out.Preferred = append(out.Preferred, PodPreference{Weight: t.Weight, Term: term})
		}
	}
	return out
}

func fromSpread(c scheduling.SpreadConstraint) SpreadConstraint {
	out := SpreadConstraint{
		TopologyKey: c.TopologyKey, MaxSkew: c.MaxSkew, WhenUnsatisfiable: "DoNotSchedule",
		Selector: fromSelector(c.Selector), MatchLabelKeys: c.MatchLabelKeys, MinDomains: c.MinDomains,
	}
	if c.ScheduleAnyway {
		out.WhenUnsatisfiable = "ScheduleAnyway"
	}
	if c.IgnoreNodeAffinity {
		out.NodeAffinityPolicy = "Ignore"
	}
	if c.HonorTaints {
		out.NodeTaintsPolicy = "Honor"
	}
	return out
}
