package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
)

// syncTimeout bounds the wait for a watch to fill, which without the right to list would never end.
const syncTimeout = 5 * time.Minute

// autoscalerStatus is the ConfigMap in kube-system that has the sizes of cluster-autoscaler's node groups.
const autoscalerStatus = "cluster-autoscaler-status"

// Kinds that only some clusters with Karpenter have. Each is read in the version that the cluster prefers.
var (
	nodeClassKinds = []schema.GroupKind{
		{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass"}, {Group: "karpenter.azure.com", Kind: "AKSNodeClass"}, {Group: "eks.amazonaws.com", Kind: "NodeClass"},
	}
	capacityBufferKind = schema.GroupKind{Group: "autoscaling.x-k8s.io", Kind: "CapacityBuffer"}
)

// observer lists what the watches have seen.
type observer struct {
	cache  client.Reader
	pods   func(context.Context) ([]*corev1.Pod, error)
	kinds  meta.RESTMapper
	beside driver.Autoscaler
	// missing has the kinds that the cluster lacks. Each look for one downloads all of discovery.
	missing *utilcache.Expiring
	// converted lets a turn convert only the objects that have changed since the last.
	converted kube.Cache
}

func newObserver(beside driver.Autoscaler) *observer {
	return &observer{beside: beside, missing: utilcache.NewExpiring()}
}

// watchedPods reads the informer's own store. A List would copy each pod's struct, which for 150,000 takes 180 MB.
func watchedPods(watches cache.Informers) func(context.Context) ([]*corev1.Pod, error) {
	return func(ctx context.Context) ([]*corev1.Pod, error) {
		informer, err := watches.GetInformer(ctx, &corev1.Pod{})
		if err != nil {
			return nil, err
		}
		shared, ok := informer.(toolscache.SharedInformer)
		if !ok || !shared.HasSynced() {
			return nil, errors.New("there is no watch that has all pods")
		}
		return lo.Map(shared.GetStore().List(), func(pod any, _ int) *corev1.Pod { return pod.(*corev1.Pod) }), nil
	}
}

// version returns nil for a kind whose CRD is not installed.
func (o *observer) version(kind schema.GroupKind) (*meta.RESTMapping, error) {
	if _, missing := o.missing.Get(kind); missing {
		return nil, nil
	}
	mapping, err := o.kinds.RESTMapping(kind)
	if meta.IsNoMatchError(err) {
		o.missing.Set(kind, true, time.Minute)
		return nil, nil
	}
	return mapping, err
}

func (o *observer) objects(ctx context.Context) (kube.Objects, error) {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	var (
		nodes          corev1.NodeList
		daemonSets     appsv1.DaemonSetList
		budgets        policyv1.PodDisruptionBudgetList
		volumes        corev1.PersistentVolumeList
		volumeClaims   corev1.PersistentVolumeClaimList
		storageClasses storagev1.StorageClassList
		csiNodes       storagev1.CSINodeList
		namespaces     corev1.NamespaceList
		services       corev1.ServiceList
		templates      corev1.PodTemplateList
		configMaps     corev1.ConfigMapList
		faults         []error
	)
	read := func(lists ...client.ObjectList) {
		for _, list := range lists {
			// Dovetail never writes to its input, so it can share the cache's objects.
			faults = append(faults, o.cache.List(ctx, list, client.UnsafeDisableDeepCopy))
		}
	}
	readCustom := func(kinds ...schema.GroupKind) (items []unstructured.Unstructured) {
		for _, kind := range kinds {
			mapping, err := o.version(kind)
			if faults = append(faults, err); mapping != nil {
				list := newList(mapping.GroupVersionKind)
				read(list)
				items = append(items, list.Items...)
			}
		}
		return items
	}

	read(&nodes)
	objects := kube.Objects{
		NodeClaims: readCustom(nodeClaimKind.GroupKind()), NodePools: readCustom(nodePoolKind.GroupKind()), NodeOverlays: readCustom(nodeOverlayKind.GroupKind()),
	}
	pods, err := o.pods(ctx)
	faults = append(faults, err)
	read(&daemonSets, &budgets, &volumes, &volumeClaims, &storageClasses, &csiNodes, &namespaces, &services)
	if o.beside == driver.Karpenter {
		objects.NodeClasses, objects.CapacityBuffers = readCustom(nodeClassKinds...), readCustom(capacityBufferKind)
	}
	if len(objects.CapacityBuffers) > 0 {
		read(&templates)
	}
	if o.beside == driver.ClusterAutoscaler {
		read(&configMaps)
	}
	if err := errors.Join(faults...); err != nil {
		return kube.Objects{}, fmt.Errorf("reading the cluster: %w", err)
	}
	objects.Nodes, objects.PodPointers, objects.DaemonSets, objects.PodDisruptionBudgets = nodes.Items, pods, daemonSets.Items, budgets.Items
	objects.PersistentVolumes, objects.PersistentVolumeClaims = volumes.Items, volumeClaims.Items
	objects.StorageClasses, objects.CSINodes, objects.Namespaces, objects.Services = storageClasses.Items, csiNodes.Items, namespaces.Items, services.Items
	objects.PodTemplates, objects.ConfigMaps, objects.Cache = templates.Items, configMaps.Items, &o.converted
	return objects, nil
}
