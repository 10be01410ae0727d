package live

import (
	"os"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	kwokapis "sigs.k8s.io/karpenter/kwok/apis"
	kwokv1alpha1 "sigs.k8s.io/karpenter/kwok/apis/v1alpha1"
	kwok "sigs.k8s.io/karpenter/kwok/cloudprovider"
	karpenterapis "sigs.k8s.io/karpenter/pkg/apis"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/overlay"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/operator"

	"github.com/dovetail/dovetail/internal/deployed"
)

// listenerOff is controller-runtime's address for a server that is not wanted.
const listenerOff = "0"

// nodeClass is the one that all pools share.
var nodeClass = karpv1.NodeClassReference{Group: kwokapis.Group, Kind: "KWOKNodeClass", Name: "default"}

// runKarpenter is the whole of Karpenter's process. It takes its flags from os.Args.
func runKarpenter(kubeconfig string) {
	confineOperator(kubeconfig)
	ctx, karpenter := operator.NewOperator()
	api, clock, overlaid := karpenter.GetClient(), karpenter.Clock, karpenter.InstanceTypeStore
	listed := kwok.NewCloudProvider(ctx, api, lo.Must(kwok.ConstructInstanceTypes(ctx)))
	cloud := overlay.Decorate(listed, api, overlaid)
	cluster := state.NewCluster(clock, api, cloud)
	all := controllers.NewControllers(ctx, karpenter.Manager, clock, api, karpenter.EventRecorder, cloud, listed, cluster, overlaid)
	karpenter.WithControllers(ctx, all...).Start(ctx)
}

// confineOperator keeps the operator to the test's API server. Left alone, it would
// search for a kubeconfig, and serve metrics and probes on every interface.
func confineOperator(kubeconfig string) {
	newManager := ctrl.NewManager
	ctrl.NewManager = func(config *rest.Config, options ctrl.Options) (ctrl.Manager, error) {
		options.Metrics.BindAddress, options.HealthProbeBindAddress = listenerOff, listenerOff
		return newManager(config, options)
	}
	ctrl.GetConfigOrDie = func() *rest.Config { return lo.Must(clientcmd.BuildConfigFromFlags("", kubeconfig)) }
}

// installKarpenter creates the CRDs and the node class.
func (r *rig) installKarpenter(tb testing.TB) {
	tb.Helper()
	for _, crd := range slices.Concat(karpenterapis.CRDs, kwokapis.CRDs) {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
		require.NoError(tb, err)
		r.create(tb, &unstructured.Unstructured{Object: fields})
	}
	deployed.Eventually(tb, func(c *assert.CollectT) {
		assert.NoError(c, r.client.List(tb.Context(), &karpv1.NodePoolList{}))
		assert.NoError(c, r.client.List(tb.Context(), &karpv1.NodeClaimList{}))
		assert.NoError(c, r.client.List(tb.Context(), &kwokv1alpha1.KWOKNodeClassList{}))
	})
	r.create(tb, &kwokv1alpha1.KWOKNodeClass{ObjectMeta: metav1.ObjectMeta{Name: nodeClass.Name}})
}

// startKarpenter does not wait for it. addPool does, as only Karpenter can make a pool ready.
func (r *rig) startKarpenter(tb testing.TB) {
	tb.Helper()
	self, err := os.Executable()
	require.NoError(tb, err)
	r.karpenter = r.Spawn(tb, self, asKarpenter, r.Admin.Kubeconfig,
		"--instance-types-file-path="+writeKwokTypes(tb, r.catalog),
		"--disable-leader-election",
		"--disable-cluster-state-observability", // no one could read those metrics
	)
}
