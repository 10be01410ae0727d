package kube

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dovetail/dovetail/consolidation"
)

// Objects are a cluster's objects as a client lists them. They are never changed, and need no TypeMeta.
type Objects struct {
	Nodes []corev1.Node
	Pods  []corev1.Pod
	// PodPointers are more pods, in the form that an informer holds them in, so that none need be copied.
	PodPointers []*corev1.Pod
	DaemonSets  []appsv1.DaemonSet
	// PodDisruptionBudgets are taken at their Status, so one whose Status is zero allows no eviction.
	PodDisruptionBudgets   []policyv1.PodDisruptionBudget
	PersistentVolumes      []corev1.PersistentVolume
	PersistentVolumeClaims []corev1.PersistentVolumeClaim
	StorageClasses         []storagev1.StorageClass
	CSINodes               []storagev1.CSINode
	Namespaces             []corev1.Namespace
	Services               []corev1.Service

	NodePools    []unstructured.Unstructured
	NodeClaims   []unstructured.Unstructured
	NodeOverlays []unstructured.Unstructured
	// NodeClasses need their kind. Any but EC2NodeClass, AKSNodeClass and EKS Auto Mode's NodeClass is skipped.
	NodeClasses []unstructured.Unstructured

	// CapacityBuffers are sized by the PodTemplates, or by the pods of the workload that they name.
	CapacityBuffers []unstructured.Unstructured
	PodTemplates    []corev1.PodTemplate
	// ConfigMaps are skipped, but for cluster-autoscaler's status, which has the sizes of node groups.
	ConfigMaps []corev1.ConfigMap

	// Cache, if set, saves converting again what it has converted before.
	Cache *Cache
}

// Cluster converts the objects, as a zero [Reader] does. It leaves the names of policies for the planner to check.
func (o Objects) Cluster() (consolidation.Cluster, []Warning, error) {
	var r Reader
	if err := r.ReadObjects(o); err != nil {
		return consolidation.Cluster{}, nil, err
	}
	return r.Cluster()
}

// ReadObjects reads typed objects. They are taken to be all there is:
// a cluster without pods, PodDisruptionBudgets or NodePools draws no complaint.
func (r *Reader) ReadObjects(o Objects) error {
	r.store.evidence.complete = true
	r.store.sources++
	var err error
	if o.Cache != nil {
		err = o.Cache.read(o.lists(), &r.store)
	} else {
		err = readLists(o.lists(), &r.store)
	}
	r.err = cmp.Or(r.err, err)
	return err
}

func (o *Objects) lists() []list {
	return []list{
		listOf(kindNode, o.Nodes), listOf(kindPod, o.Pods, o.PodPointers...), listOf(kindDaemonSet, o.DaemonSets),
		listOf(kindBudget, o.PodDisruptionBudgets), listOf(kindVolume, o.PersistentVolumes),
		listOf(kindVolumeClaim, o.PersistentVolumeClaims), listOf(kindClass, o.StorageClasses),
		listOf(kindCSINode, o.CSINodes), listOf(kindNamespace, o.Namespaces), listOf(kindService, o.Services),
		listOf(kindNodePool, o.NodePools), listOf(kindNodeClaim, o.NodeClaims), listOf(kindOverlay, o.NodeOverlays),
		listOf("", o.NodeClasses), listOf(kindBuffer, o.CapacityBuffers), listOf(kindPodTemplate, o.PodTemplates),
		listOf(kindConfigMap, o.ConfigMaps),
	}
}
