package main

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
)

// syncTimeout bounds the wait for a watch to fill, which without the right to list would never end.
const syncTimeout = 5 * time.Minute

// observer turns what the watches have seen into the planner's input.
type observer struct {
	cache   client.Reader
	records *recordStore
	catalog string
}

func (o *observer) snapshot(ctx context.Context) (consolidation.Cluster, []kube.Warning, error) {
	// The records come first. One is deleted only when the cache shows its effects,
	// so a command that is missing here is in the objects that are read next.
	records, err := o.records.list(ctx)
	if err != nil {
		return consolidation.Cluster{}, nil, err
	}
	objects, err := o.objects(ctx)
	if err != nil {
		return consolidation.Cluster{}, nil, err
	}
	cluster, warnings, err := objects.Cluster()
	if err != nil {
		return consolidation.Cluster{}, nil, err
	}
	if cluster.Catalog, err = loadCatalog(o.catalog, cluster); err != nil {
		return consolidation.Cluster{}, nil, err
	}
	cluster.Now = time.Now()
	for _, r := range records {
		if r.Phase != phaseRolledBack {
			cluster.InFlight = append(cluster.InFlight, r.Command)
		}
		cluster.Catalog = withoutFailedLaunches(cluster.Catalog, r)
	}
	return cluster, warnings, nil
}

func (o *observer) objects(ctx context.Context) (kube.Objects, error) {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	var (
		nodes          corev1.NodeList
		pods           corev1.PodList
		daemonSets     appsv1.DaemonSetList
		budgets        policyv1.PodDisruptionBudgetList
		volumes        corev1.PersistentVolumeList
		volumeClaims   corev1.PersistentVolumeClaimList
		storageClasses storagev1.StorageClassList
		csiNodes       storagev1.CSINodeList
		namespaces     corev1.NamespaceList
		services       corev1.ServiceList
	)
	pools, claims, overlays := newList(nodePoolKind), newList(nodeClaimKind), newList(nodeOverlayKind)
	for _, list := range []client.ObjectList{
		pools, claims, overlays, &nodes, &pods, &daemonSets, &budgets,
		&volumes, &volumeClaims, &storageClasses, &csiNodes, &namespaces, &services,
	} {
		// Dovetail never writes to its input, so it can share the cache's objects.
		err := o.cache.List(ctx, list, client.UnsafeDisableDeepCopy)
		if err != nil && !meta.IsNoMatchError(err) { // a CRD that is not installed has no objects
			return kube.Objects{}, fmt.Errorf("reading the cluster: %w", err)
		}
	}
	return kube.Objects{
		Nodes: nodes.Items, Pods: pods.Items, DaemonSets: daemonSets.Items, PodDisruptionBudgets: budgets.Items,
		PersistentVolumes: volumes.Items, PersistentVolumeClaims: volumeClaims.Items,
		StorageClasses: storageClasses.Items, CSINodes: csiNodes.Items,
		Namespaces: namespaces.Items, Services: services.Items,
		NodePools: pools.Items, NodeClaims: claims.Items, NodeOverlays: overlays.Items,
	}, nil
}
