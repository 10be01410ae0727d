package live

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
	kubelive "github.com/dovetail/dovetail/consolidation/kube/live"
	"github.com/dovetail/dovetail/internal/controlplane"
)

// rig is a real control plane with a real Karpenter, and stand-ins for the kubelets.
type rig struct {
	*controlplane.ControlPlane
	config *rest.Config
	// client may do anything, and has no cache.
	client    client.Client
	karpenter *controlplane.Process
	kubelets  *kubelets
	history   *history
	// catalog is what Karpenter can buy. catalogPath holds it as a file for Dovetail.
	catalog     cloudprovider.Catalog
	catalogPath string
}

// newRig returns an empty cluster whose cloud sells the catalog.
func newRig(tb testing.TB, catalog cloudprovider.Catalog) *rig {
	tb.Helper()
	r := newRigWithoutScheduler(tb, catalog)
	r.StartScheduler(tb, "")
	return r
}

// newRigWithoutScheduler lets the caller bind pods itself. Karpenter buys nothing
// for them meanwhile, as it waits for a scheduler to call a pod unschedulable.
func newRigWithoutScheduler(tb testing.TB, catalog cloudprovider.Catalog) *rig {
	tb.Helper()
	controlplane.Require(tb, "etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager", "helm")
	r := &rig{ControlPlane: controlplane.Start(tb, controlplane.Options{EnableAdmission: []string{"OwnerReferencesPermissionEnforcement"}}), catalog: asKwokSells(catalog)}
	r.catalogPath = writeCatalog(tb, r.catalog)

	var err error
	r.config, err = clientcmd.BuildConfigFromFlags("", r.Admin.Kubeconfig)
	require.NoError(tb, err)
	r.config.QPS = -1 // no limit
	r.client, err = client.New(r.config, client.Options{})
	require.NoError(tb, err)

	r.installKarpenter(tb)
	r.startKarpenter(tb)
	r.startWatching(tb)
	r.StartControllerManager(tb, "deployment", "replicaset", "statefulset", "daemonset", "disruption", "podgc", "persistentvolume-binder")
	return r
}

// startWatching runs the kubelets and the history on one set of informers.
func (r *rig) startWatching(tb testing.TB) {
	tb.Helper()
	manager, err := ctrl.NewManager(r.config, ctrl.Options{
		Metrics:    metricsserver.Options{BindAddress: listenerOff},
		Controller: ctrlconfig.Controller{SkipNameValidation: new(true)}, // each rig uses the same names
	})
	require.NoError(tb, err)
	r.kubelets, r.history = newKubelets(tb, manager, r.catalog), newHistory(tb, manager.GetCache())

	var running sync.WaitGroup
	tb.Cleanup(running.Wait)
	running.Go(func() { assert.NoError(tb, manager.Start(tb.Context())) })
	require.True(tb, manager.GetCache().WaitForCacheSync(tb.Context()))
}

func (r *rig) create(tb testing.TB, objects ...client.Object) {
	tb.Helper()
	for _, object := range objects {
		require.NoError(tb, r.client.Create(tb.Context(), object), "creating %T %s", object, object.GetName())
	}
}

// plan returns what Dovetail would do now. It fails the test if the cluster draws a warning, or a node has no price.
func (r *rig) plan(tb testing.TB) consolidation.Plan {
	tb.Helper()
	var reader kube.Reader
	listWarnings, err := kubelive.Read(tb.Context(), r.config, &reader, kubelive.Options{})
	require.NoError(tb, err)
	cluster, readWarnings, err := reader.Cluster()
	require.NoError(tb, err)
	cluster.Now, cluster.Catalog = time.Now(), r.catalog
	planner, err := consolidation.NewPlanner(consolidation.Options{})
	require.NoError(tb, err)
	plan, err := planner.Plan(tb.Context(), cluster)
	require.NoError(tb, err)

	assert.Empty(tb, listWarnings)
	assert.Empty(tb, readWarnings)
	assert.Empty(tb, plan.Warnings)
	for _, kept := range plan.Kept {
		assert.NotEqual(tb, consolidation.CodeUnknownPrice, kept.Code, "%s: %s", kept.Node, kept.Message)
	}
	return plan
}
