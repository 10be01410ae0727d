package conformance

import (
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var drivers = []string{"ebs.csi.aws.com", "disk.example.com"}

func oneGibibyte() corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
}

func (g *generator) addStorageClasses() {
	for _, driver := range drivers {
		class := storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: g.name("class")}, Provisioner: driver,
			VolumeBindingMode: lo.ToPtr(storagev1.VolumeBindingWaitForFirstConsumer),
		}
		if g.percent(60) {
			class.AllowedTopologies = []corev1.TopologySelectorTerm{{
				MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: corev1.LabelTopologyZone, Values: some(g, 2, zones...)}},
			}}
		}
		g.StorageClasses = append(g.StorageClasses, class)
	}
}

// addVolumes mounts claims. Replicas share them, so a node may have one attached already.
func (g *generator) addVolumes(pod *corev1.Pod) {
	pod.Spec.Volumes = several(g, 2, func() corev1.Volume {
		volume := corev1.Volume{Name: g.name("mount")}
		claim := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: g.name("claim")}, Spec: g.claimSpec()}
		switch {
		case g.percent(5):
			volume.EmptyDir = &corev1.EmptyDirVolumeSource{}
			return volume
		case g.percent(12) && !g.forBinding:
			volume.Ephemeral = &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: claim.Spec}}
			return volume
		case g.percent(85) || g.forBinding: // the others wait for their first consumer
			g.bind(&claim)
		}
		g.PersistentVolumeClaims = append(g.PersistentVolumeClaims, claim)
		volume.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}
		return volume
	})
}

func (g *generator) claimSpec() corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:        corev1.VolumeResourceRequirements{Requests: oneGibibyte()},
		StorageClassName: lo.ToPtr(pick(g, g.StorageClasses...).Name),
	}
}

// claimEphemeralVolumes does the work of the ephemeral volume controller. The loader fills in the owner's UID.
func (g *generator) claimEphemeralVolumes(pod *corev1.Pod) {
	for _, volume := range pod.Spec.Volumes {
		if volume.Ephemeral != nil {
			g.PersistentVolumeClaims = append(g.PersistentVolumeClaims, corev1.PersistentVolumeClaim{
				ObjectMeta: metav1.ObjectMeta{
					Namespace: pod.Namespace, Name: pod.Name + "-" + volume.Name,
					OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, Controller: lo.ToPtr(true)}},
				},
				Spec: volume.Ephemeral.VolumeClaimTemplate.Spec,
			})
		}
	}
}

func (g *generator) bind(claim *corev1.PersistentVolumeClaim) {
	volume := corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: g.name("volume")},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: oneGibibyte(), AccessModes: claim.Spec.AccessModes, StorageClassName: *claim.Spec.StorageClassName,
			ClaimRef: &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name},
		},
	}
	within := func(key string, values ...string) *corev1.VolumeNodeAffinity {
		return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}},
		}}}}
	}
	spec := &volume.Spec
	switch {
	case g.percent(10):
		spec.Local, spec.NodeAffinity = &corev1.LocalVolumeSource{Path: "/data"}, within(corev1.LabelHostname, g.anyNode().Name)
	case g.percent(15): // from before CSI, but counted against the driver that took over
		spec.AWSElasticBlockStore = &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: g.name("vol")}
		if key := pick(g, corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone); g.percent(70) {
			spec.NodeAffinity = within(key, some(g, 2, zones...)...)
		} else {
			volume.Labels = map[string]string{key: pick(g, "zone-a", "zone-b__zone-c")}
		}
	default:
		spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: pick(g, drivers...), VolumeHandle: volume.Name}
		if g.percent(45) {
			spec.NodeAffinity = within(corev1.LabelTopologyZone, some(g, 2, zones...)...)
		}
		if g.percent(20) {
			volume.Labels = map[string]string{
				pick(g, corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone): pick(g, "zone-a", "zone-b__zone-c"),
			}
		}
	}
	claim.Spec.VolumeName = volume.Name
	claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
	g.PersistentVolumes = append(g.PersistentVolumes, volume)
}
