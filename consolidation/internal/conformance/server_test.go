package conformance

import (
	"context"
	"net/http"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail/dovetail/internal/controlplane"
)

const (
	core    = "/api/v1"
	apps    = "/apis/apps/v1"
	storage = "/apis/storage.k8s.io/v1"

	parallelRequests = 8
)

// server is an API server that holds one world at a time.
type server struct {
	*controlplane.ControlPlane
	namespaces []corev1.Namespace
}

func startServer(t *testing.T) *server {
	t.Helper()
	controlplane.Require(t, "etcd", "kube-apiserver", "kube-scheduler")
	s := &server{ControlPlane: controlplane.Start(t, controlplane.Options{
		// The first refuses an overhead without a RuntimeClass. The second adds finalizers that nothing here would remove.
		DisableAdmission: []string{"RuntimeClass", "StorageObjectInUseProtection"},
	})}
	s.namespaces = create(t, s, core, "namespaces", lo.MapToSlice(namespaceLabels, func(name string, labels map[string]string) corev1.Namespace {
		return corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}
	}))
	return s
}

// load stores the world until the test ends. It returns the objects as the server has
// them, with its defaults, which is how they reach both the scheduler and a snapshot.
func (s *server) load(t *testing.T, w world) world {
	t.Helper()
	t.Cleanup(func() { s.clear(t) })
	w.Namespaces = s.namespaces
	w.Nodes = create(t, s, core, "nodes", w.Nodes)
	w.CSINodes = create(t, s, storage, "csinodes", w.CSINodes)
	w.StorageClasses = create(t, s, storage, "storageclasses", w.StorageClasses)
	w.PersistentVolumes = create(t, s, core, "persistentvolumes", w.PersistentVolumes)
	w.Services = create(t, s, core, "services", w.Services)
	w.ReplicaSets = create(t, s, apps, "replicasets", w.ReplicaSets)

	wanted := w.Pods
	w.Pods = create(t, s, core, "pods", wanted)
	for i := range w.Pods {
		require.NoError(t, s.age(t.Context(), &w.Pods[i], &wanted[i]))
	}
	pods := lo.KeyBy(w.Pods, func(pod corev1.Pod) string { return pod.Name })
	for _, claim := range w.PersistentVolumeClaims {
		for i, owner := range claim.OwnerReferences {
			claim.OwnerReferences[i].UID = pods[owner.Name].UID
		}
	}
	w.PersistentVolumeClaims = create(t, s, core, "persistentvolumeclaims", w.PersistentVolumeClaims)
	return w
}

// age gives a stored pod what a new one cannot have: a status, or a deletion in progress.
func (s *server) age(ctx context.Context, stored, wanted *corev1.Pod) error {
	path := collection(core, stored.Namespace, "pods") + "/" + stored.Name
	switch {
	case wanted.DeletionTimestamp != nil:
		return s.Admin.Do(ctx, http.MethodDelete, path+"?gracePeriodSeconds=3600", nil, stored)
	case wanted.Status.Phase != "":
		wanted.Status.QOSClass = stored.Status.QOSClass // which cannot change
		stored.Status = wanted.Status
		return s.Admin.Do(ctx, http.MethodPut, path+"/status", stored, stored)
	}
	return nil
}

func (s *server) clear(t *testing.T) {
	t.Helper()
	paths := []string{core + "/nodes", core + "/persistentvolumes", storage + "/csinodes", storage + "/storageclasses"}
	for namespace := range namespaceLabels {
		paths = append(paths, collection(apps, namespace, "replicasets"))
		for _, resource := range []string{"pods", "persistentvolumeclaims", "services"} {
			paths = append(paths, collection(core, namespace, resource))
		}
	}
	var requests errgroup.Group
	for _, path := range paths {
		requests.Go(func() error {
			return s.Admin.Do(context.WithoutCancel(t.Context()), http.MethodDelete, path+"?gracePeriodSeconds=0", nil, nil)
		})
	}
	require.NoError(t, requests.Wait())
}

func (s *server) pods(t *testing.T) []corev1.Pod {
	t.Helper()
	var list corev1.PodList
	require.NoError(t, s.Admin.Do(t.Context(), http.MethodGet, core+"/pods", nil, &list))
	return list.Items
}

func collection(api, namespace, resource string) string {
	if namespace == "" {
		return api + "/" + resource
	}
	return api + "/namespaces/" + namespace + "/" + resource
}

func create[T any, P interface {
	*T
	metav1.Object
}](t *testing.T, s *server, api, resource string, objects []T) []T {
	t.Helper()
	stored := make([]T, len(objects))
	var requests errgroup.Group
	requests.SetLimit(parallelRequests)
	for i := range objects {
		requests.Go(func() error {
			path := collection(api, P(&objects[i]).GetNamespace(), resource)
			return s.Admin.Do(t.Context(), http.MethodPost, path, &objects[i], &stored[i])
		})
	}
	require.NoError(t, requests.Wait())
	return stored
}
