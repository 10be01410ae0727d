package driver_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/suite"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
	"github.com/dovetail/dovetail/internal/controlplane"
)

const (
	nodes      = "/api/v1/nodes/"
	pods       = "/api/v1/namespaces/shop/pods/"
	ownPods    = "/api/v1/namespaces/dovetail/pods/"
	configMaps = "/api/v1/namespaces/dovetail/configmaps/"
	namespaces = "/api/v1/namespaces/"
	budgets    = "/apis/policy/v1/namespaces/shop/poddisruptionbudgets/"
	claims     = "/apis/karpenter.sh/v1/nodeclaims/"
	pools      = "/apis/karpenter.sh/v1/nodepools/"

	patience = 30 * time.Second
	poll     = 20 * time.Millisecond
)

// cluster is an API server, emptied after each test and subtest. It has no
// scheduler, kubelet or controller, so nothing happens that a test does not do.
type cluster struct {
	suite.Suite
	*controlplane.ControlPlane
	// released has the rights of the released manifests.
	released *controlplane.Client
	// webhook answers the API server on the creation of pods, unless it is nil.
	webhook atomic.Pointer[http.Handler]
}

func TestOnAnAPIServer(t *testing.T) { suite.Run(t, &cluster{}) }

func (c *cluster) SetupSuite() {
	const deploy = "../../../examples/controller/deploy/"
	controlplane.Require(c.T(), "etcd", "kube-apiserver", "kubectl")
	c.ControlPlane = controlplane.Start(c.T(), controlplane.Options{})
	_, err := c.Admin.Kubectl(c.T(), "", "create", "--validate=false",
		"-f", deploy+"crds/nodeclaims.yaml", "-f", deploy+"crds/nodepools.yaml", "-f", deploy+"advise/rbac.yaml", "-f", deploy+"act/rbac.yaml")
	c.Require().NoError(err)
	c.released = c.ServiceAccount(c.T(), "dovetail", "dovetail")
	c.send(http.MethodPost, namespaces, fields{"metadata": fields{"name": "shop"}}, nil)
	c.registerWebhook()
	c.Require().Eventually(func() bool {
		get := func(path string) error { return c.released.Do(context.Background(), http.MethodGet, path, nil, nil) }
		return errors.Join(get(claims), get(pools), get(configMaps)) == nil
	}, patience, poll)
}

func (c *cluster) registerWebhook() {
	var called atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		called.Store(true)
		lo.FromPtrOr(c.webhook.Load(), http.NotFoundHandler()).ServeHTTP(w, r)
	}))
	c.T().Cleanup(server.Close)
	c.send(http.MethodPost, "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations", fields{
		"metadata": fields{"name": "dovetail"},
		"webhooks": []fields{{
			"name": "gate.dovetail.internal", "failurePolicy": "Ignore", "sideEffects": "None", "admissionReviewVersions": []string{"v1"},
			"clientConfig": fields{"url": server.URL, "caBundle": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
			"rules":        json.RawMessage(`[{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]`),
		}},
	}, nil)
	c.Require().Eventually(func() bool {
		return c.Admin.Do(context.Background(), http.MethodPost, pods+"?dryRun=All", newPod("probe"), nil) == nil && called.Load()
	}, patience, poll)
}

func (c *cluster) TearDownSubTest() { c.TearDownTest() }

func (c *cluster) TearDownTest() {
	c.webhook.Store(nil)
	c.patch(namespaces+"dovetail", `{"metadata": {"annotations": null}}`)
	for _, path := range []string{pods, ownPods, budgets, nodes, claims, pools, configMaps} {
		var deleted metav1.PartialObjectMetadataList
		c.send(http.MethodDelete, path+"?gracePeriodSeconds=0", nil, &deleted)
		for _, object := range deleted.Items {
			if len(object.Finalizers) > 0 {
				c.patch(path+object.Name, `{"metadata": {"finalizers": null}}`)
			}
		}
	}
}

func (c *cluster) send(method, path string, body, result any) {
	c.T().Helper()
	c.Require().NoError(c.Admin.Do(context.Background(), method, path, body, result))
}

func (c *cluster) patch(path, text string) {
	c.T().Helper()
	c.send(http.MethodPatch, path, json.RawMessage(text), nil)
}

func (c *cluster) remove(path string) {
	c.T().Helper()
	c.send(http.MethodDelete, path+"?gracePeriodSeconds=0", nil, nil)
}

func get[T any](c *cluster, path string) *T {
	c.T().Helper()
	object := new(T)
	c.send(http.MethodGet, path, nil, object)
	return object
}

func (c *cluster) node(name string) *corev1.Node { return get[corev1.Node](c, nodes+name) }
func (c *cluster) pod(name string) *corev1.Pod   { return get[corev1.Pod](c, pods+name) }

func (c *cluster) claim(name string) *unstructured.Unstructured {
	return get[unstructured.Unstructured](c, claims+name)
}

// names lists what is at the path, but for what is being deleted.
func (c *cluster) names(path string) []string {
	return lo.FilterMap(get[metav1.PartialObjectMetadataList](c, path).Items, func(o metav1.PartialObjectMetadata, _ int) (string, bool) {
		return o.Name, o.DeletionTimestamp == nil
	})
}

func (c *cluster) objects() kube.Objects {
	return kube.Objects{
		Nodes: get[corev1.NodeList](c, nodes).Items, Pods: get[corev1.PodList](c, "/api/v1/pods").Items,
		Namespaces: get[corev1.NamespaceList](c, namespaces).Items, PodDisruptionBudgets: get[policyv1.PodDisruptionBudgetList](c, budgets).Items,
		NodeClaims: get[unstructured.UnstructuredList](c, claims).Items, NodePools: get[unstructured.UnstructuredList](c, pools).Items,
	}
}

// driver fills in what the configuration lacks. One that needs no more has only the released rights.
func (c *cluster) driver(config driver.Config) *driver.Driver {
	if config.REST == nil {
		config.REST = c.as(lo.Ternary(config.Beside == driver.Alone && config.Steering != execute.SteerPods, c.released, c.Admin))
	}
	if config.Objects == nil {
		config.Objects = func(context.Context) (kube.Objects, error) { return c.objects(), nil }
	}
	config.Namespace, config.CanaryImage = "dovetail", "pause"
	config.Catalog = func(consolidation.Cluster) cloudprovider.Catalog { return cloudprovider.Catalog{} }
	d, err := driver.New(config)
	c.Require().NoError(err)
	return d
}

func (c *cluster) alone() *driver.Driver { return c.driver(driver.Config{}) }

func (c *cluster) beside(other driver.Autoscaler) *driver.Driver {
	return c.driver(driver.Config{Beside: other})
}

func (c *cluster) steering() *driver.Driver {
	return c.driver(driver.Config{Steering: execute.SteerPods})
}

func (c *cluster) as(user *controlplane.Client) *rest.Config {
	config, err := clientcmd.BuildConfigFromFlags("", user.Kubeconfig)
	c.Require().NoError(err)
	config.WarningHandler = rest.NoWarnings{}
	return config
}

func (c *cluster) look(d *driver.Driver) (execute.Record, execute.Observation) {
	c.T().Helper()
	record, seen, err := d.Observe(c.T().Context())
	c.Require().NoError(err)
	return record, seen
}

func (c *cluster) observe(d *driver.Driver) execute.Observation {
	c.T().Helper()
	_, seen := c.look(d)
	return seen
}

func (c *cluster) do(d *driver.Driver, a execute.Action) {
	c.T().Helper()
	c.Require().NoError(d.Do(c.T().Context(), a))
}

// doTwice also checks that to do it again changes nothing: on the same observation, on the next, and in another process.
func (c *cluster) doTwice(config driver.Config, a execute.Action) {
	c.T().Helper()
	d := c.driver(config)
	c.observe(d)
	c.do(d, a)
	once := c.objects()
	c.do(d, a)
	for _, d := range []*driver.Driver{d, c.driver(config)} {
		c.observe(d)
		c.do(d, a)
	}
	c.Equal(once, c.objects(), "%s, done again", a)
}
