package kube

import (
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube/internal/stream"
)

// Objects are a cluster's objects as a client lists them. They are never changed, and need no TypeMeta.
type Objects struct {
	Nodes      []corev1.Node
	Pods       []corev1.Pod
	DaemonSets []appsv1.DaemonSet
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
}

// Cluster converts the objects, as a zero [Reader] does.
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
	return r.readSource("objects", func(s *source) error { return o.emit(s.take) })
}

// emit writes the objects as the typed lists that an API server would send.
func (o Objects) emit(emit stream.Emit) error {
	lists := []func(stream.Emit) error{
		typedList(kindNode, o.Nodes), typedList(kindPod, o.Pods), typedList(kindDaemonSet, o.DaemonSets),
		typedList(kindBudget, o.PodDisruptionBudgets), typedList(kindVolume, o.PersistentVolumes),
		typedList(kindVolumeClaim, o.PersistentVolumeClaims), typedList(kindClass, o.StorageClasses),
		typedList(kindCSINode, o.CSINodes), typedList(kindNamespace, o.Namespaces), typedList(kindService, o.Services),
		typedList(kindNodePool, o.NodePools), typedList(kindNodeClaim, o.NodeClaims), typedList(kindOverlay, o.NodeOverlays),
	}
	for _, list := range lists {
		if err := list(emit); err != nil {
			return err
		}
	}
	return nil
}

func typedList[T any](kind string, objects []T) func(stream.Emit) error {
	return func(emit stream.Emit) error {
		fields := []byte(`{"kind":"` + kind + `List"}`)
		if err := emit(stream.Piece{Role: stream.ListStart, JSON: fields}); err != nil {
			return err
		}
		for _, object := range objects {
			if typed, ok := any(&object).(metav1.ObjectMetaAccessor); ok {
				typed.GetObjectMeta().SetManagedFields(nil) // on the loop's copy; they are half the bytes
			}
			text, err := json.Marshal(&object)
			if err != nil {
				return fmt.Errorf("a %s: %w", kind, err)
			}
			if err := emit(stream.Piece{Role: stream.Item, JSON: text}); err != nil {
				return err
			}
		}
		return emit(stream.Piece{Role: stream.ListEnd, JSON: fields})
	}
}
