package live_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/consolidation/kube/live"
	"github.com/dovetail/dovetail/nodepool"
)

// These tests stage what a real API server cannot be made to do on cue.
// The command line's tests run Read against a real one.

// A server is a cluster without Karpenter: one node in a node group, and five pods.
type server struct {
	// intercept answers a request in the server's place, if it returns true.
	intercept func(http.ResponseWriter, *http.Request) bool
	requests  []string
}

var kinds = map[string]string{
	"nodes": "Node", "pods": "Pod", "csinodes": "CSINode", "poddisruptionbudgets": "PodDisruptionBudget", "daemonsets": "DaemonSet",
	"persistentvolumeclaims": "PersistentVolumeClaim", "persistentvolumes": "PersistentVolume", "storageclasses": "StorageClass",
	"namespaces": "Namespace", "services": "Service", "configmaps": "ConfigMap", "podtemplates": "PodTemplate",
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests = append(s.requests, r.Method+" "+r.URL.RequestURI())
	w.Header().Set("Content-Type", "application/json")
	if s.intercept != nil && s.intercept(w, r) {
		return
	}
	var items []string
	kind := kinds[path.Base(r.URL.Path)]
	switch kind {
	case "":
		http.NotFound(w, r)
		return
	case "Node":
		items = []string{`{"metadata": {"name": "a", "labels": {"eks.amazonaws.com/nodegroup": "g"}}, "status": {"allocatable": {"pods": "9"}}}`}
	case "Pod":
		for i := range 5 {
			items = append(items, fmt.Sprintf(`{"metadata": {"name": "p%d", "namespace": "kube-system"}, "spec": {"nodeName": "a", "containers": [{"name": "c"}]}}`, i))
		}
	}
	from, _ := strconv.Atoi(r.FormValue("continue"))
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	to, token := min(from+limit, len(items)), ""
	if to < len(items) {
		token = strconv.Itoa(to)
	}
	version := strings.TrimPrefix(strings.TrimPrefix(path.Dir(r.URL.Path), "/apis/"), "/api/")
	fmt.Fprintf(w, `{"kind": "%sList", "apiVersion": %q, "metadata": {"continue": %q}, "items": [%s]}`, kind, version, token, strings.Join(items[from:to], ","))
}

func fail(w http.ResponseWriter, code int, reason, token string) bool {
	w.WriteHeader(code)
	fmt.Fprintf(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": %d, "reason": %q, "message": "the server's words", "metadata": {"continue": %q}}`,
		code, reason, token)
	return true
}

func (s *server) read(ctx context.Context, opts live.Options) (cluster consolidation.Cluster, warnings string, err error) {
	listener := httptest.NewServer(s)
	defer listener.Close()
	var reader kube.Reader
	early, err := live.Read(ctx, &rest.Config{Host: listener.URL}, &reader, opts)
	if err != nil {
		return cluster, "", err
	}
	cluster, late, err := reader.Cluster()
	return cluster, fmt.Sprint(early, late), err
}

func ExampleRead() {
	apiServer := httptest.NewServer(&server{})
	defer apiServer.Close()
	config := &rest.Config{Host: apiServer.URL} // or from clientcmd, or rest.InClusterConfig

	var reader kube.Reader
	warnings, err := live.Read(context.Background(), config, &reader, live.Options{})
	if err != nil {
		panic(err)
	}
	cluster, _, err := reader.Cluster()
	if err != nil {
		panic(err)
	}
	fmt.Println(len(cluster.Nodes), "node,", len(cluster.Pods), "pods")
	fmt.Println(warnings[0])
	// Output:
	// 1 node, 5 pods
	// the cluster does not serve nodepools.karpenter.sh: Karpenter is not installed
}

func TestReadOnlyListsAndTakesNodesBeforePodsBeforeBudgets(t *testing.T) {
	s := &server{}
	var counts []int
	cluster, warnings, err := s.read(t.Context(), live.Options{PageSize: 2, OnPage: func(resource string, objects int) {
		if resource == "pods" {
			counts = append(counts, objects)
		}
	}})
	require.NoError(t, err)
	assert.Len(t, cluster.Pods, 5)
	assert.Equal(t, []int{2, 4, 5}, counts)
	assert.NotContains(t, warnings, "PodDisruptionBudget", "an empty list proves that there are none")
	for _, request := range s.requests {
		assert.Regexp(t, `^GET .*limit=[12]$`, request)
	}
	assert.IsIncreasing(t, []int{
		-1, slices.Index(s.requests, "GET /api/v1/nodes?limit=2"), slices.Index(s.requests, "GET /api/v1/pods?continue=4&limit=2"),
		slices.Index(s.requests, "GET /apis/policy/v1/poddisruptionbudgets?limit=2"),
	})
}

func TestReadGoesOnWhenItsPlaceInAListExpires(t *testing.T) {
	s := &server{intercept: func(w http.ResponseWriter, r *http.Request) bool {
		return r.FormValue("continue") == "2" && fail(w, http.StatusGone, "Expired", "02")
	}}
	cluster, _, err := s.read(t.Context(), live.Options{PageSize: 2})
	require.NoError(t, err)
	assert.Len(t, cluster.Pods, 5)
}

func TestReadFallsBackOnV1beta1(t *testing.T) {
	s := &server{intercept: func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/apis/karpenter.sh/v1beta1/nodepools" {
			return false
		}
		fmt.Fprint(w, `{"apiVersion": "karpenter.sh/v1beta1", "items": [{"metadata": {"name": "old"}, "spec": {"template": {"spec": {"requirements": []}}, "disruption": {"consolidationPolicy": "WhenUnderutilized"}}}], "kind": "NodePoolList"}`)
		return true
	}}
	cluster, _, err := s.read(t.Context(), live.Options{})
	require.NoError(t, err)
	require.Len(t, cluster.NodePools, 1)
	assert.Equal(t, "old", cluster.NodePools[0].Name)
}

func TestReadFailsRatherThanLeaveSomethingOut(t *testing.T) {
	budgets := func(r *http.Request) bool { return path.Base(r.URL.Path) == "poddisruptionbudgets" }
	for want, intercept := range map[string]func(http.ResponseWriter, *http.Request) bool{
		"does not serve poddisruptionbudgets.policy": func(w http.ResponseWriter, r *http.Request) bool {
			return budgets(r) && fail(w, http.StatusNotFound, "NotFound", "")
		},
		"listing poddisruptionbudgets.policy: the server's words": func(w http.ResponseWriter, r *http.Request) bool {
			return budgets(r) && r.FormValue("limit") != "1" && fail(w, http.StatusForbidden, "Forbidden", "")
		},
		"listing pods: the server's words": func(w http.ResponseWriter, r *http.Request) bool {
			return r.FormValue("continue") == "4" && fail(w, http.StatusInternalServerError, "InternalError", "")
		},
		"no plan is safe without nodeclaims.karpenter.sh, nodepools.karpenter.sh;": func(w http.ResponseWriter, r *http.Request) bool {
			return strings.Contains(r.URL.Path, "karpenter.sh") && fail(w, http.StatusForbidden, "Forbidden", "") // discovery too
		},
		"log in again": func(w http.ResponseWriter, _ *http.Request) bool {
			return fail(w, http.StatusUnauthorized, "Unauthorized", "")
		},
		"a login page": func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprint(w, "<html>Sign in</html>")
			return true
		},
	} {
		_, _, err := (&server{intercept: intercept}).read(t.Context(), live.Options{PageSize: 2})
		assert.ErrorContains(t, err, want)
	}
}

func TestReadWrapsTheCause(t *testing.T) {
	s := &server{intercept: func(w http.ResponseWriter, _ *http.Request) bool {
		return fail(w, http.StatusForbidden, "Forbidden", "")
	}}
	_, _, err := s.read(t.Context(), live.Options{})
	assert.True(t, apierrors.IsForbidden(err), err)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, _, err = (&server{}).read(ctx, live.Options{OnPage: func(string, int) { cancel() }})
	assert.ErrorIs(t, err, context.Canceled)
}

// serving answers a request for the path with one object.
func serving(at, object string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == at {
			fmt.Fprintf(w, `{"kind": "List", "items": [%s]}`, object)
		}
		return r.URL.Path == at
	}
}

func TestReadTakesNodeClasses(t *testing.T) {
	for at, kind := range map[string]string{
		"karpenter.k8s.aws/v1/ec2nodeclasses": "EC2NodeClass", "karpenter.azure.com/v1beta1/aksnodeclasses": "AKSNodeClass", "eks.amazonaws.com/v1/nodeclasses": "NodeClass",
	} {
		object := fmt.Sprintf(`{"apiVersion": %q, "kind": %q, "metadata": {"name": "default"}}`, path.Dir(at), kind)
		cluster, _, err := (&server{intercept: serving("/apis/"+at, object)}).read(t.Context(), live.Options{})
		require.NoError(t, err)
		require.Len(t, cluster.NodeClasses, 1, kind)
		assert.Equal(t, kind, cluster.NodeClasses[0].Kind)
	}
}

func TestReadAsksForNoConfigMapButTheAutoscalersStatus(t *testing.T) {
	s := &server{intercept: serving("/api/v1/namespaces/kube-system/configmaps", `{"kind": "ConfigMap", "metadata": {"name": "cluster-autoscaler-status", "namespace": "kube-system"},
		"data": {"status": "nodeGroups: [{name: g, health: {minSize: 1, maxSize: 4}}]"}}`)}
	cluster, _, err := s.read(t.Context(), live.Options{})
	require.NoError(t, err)
	assert.Equal(t, &nodepool.Group{MinSize: 1, MaxSize: lo.ToPtr(4)}, cluster.NodePools[0].Group)
	for _, request := range s.requests {
		assert.Equal(t, strings.Contains(request, "configmaps"), strings.Contains(request, "fieldSelector=metadata.name%3Dcluster-autoscaler-status"), request)
		assert.NotContains(t, request, "podtemplates", "only CapacityBuffers need them")
	}
}

func TestReadWarnsOfWhatItCanDoWithout(t *testing.T) {
	for resource, want := range map[string]string{
		"ec2nodeclasses":  "listing ec2nodeclasses.karpenter.k8s.aws is forbidden, so a replacement may list zones",
		"capacitybuffers": "listing capacitybuffers.autoscaling.x-k8s.io is forbidden",
		"configmaps":      "listing configmaps is forbidden, so the sizes",
	} {
		s := &server{intercept: func(w http.ResponseWriter, r *http.Request) bool {
			discovery := strings.Count(r.URL.Path, "/") == 3 && strings.HasPrefix(r.URL.Path, "/apis/")
			return (discovery || path.Base(r.URL.Path) == resource) && fail(w, http.StatusForbidden, "Forbidden", "")
		}}
		_, warnings, err := s.read(t.Context(), live.Options{})
		require.NoError(t, err)
		assert.Contains(t, warnings, want)
	}
}
