package driver_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
)

// One turn of an executor beside Karpenter. It finds a taint that no command accounts for, and takes it off.
func ExampleNew() {
	node := corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "node-a"},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: "dovetail/draining", Effect: corev1.TaintEffectNoSchedule}}},
	}
	apiServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, "{}")
	}))
	defer apiServer.Close()

	cluster, err := driver.New(driver.Config{
		REST:      &rest.Config{Host: apiServer.URL}, // or from clientcmd, or rest.InClusterConfig
		Namespace: "dovetail",
		Beside:    driver.Karpenter,
		Objects:   func(context.Context) (kube.Objects, error) { return kube.Objects{Nodes: []corev1.Node{node}}, nil },
		Catalog:   func(consolidation.Cluster) cloudprovider.Catalog { return cloudprovider.Catalog{} },
	})
	if err != nil {
		panic(err)
	}
	executor, err := execute.New(execute.Options{Lag: 15 * time.Second})
	if err != nil {
		panic(err)
	}

	// Take a turn every few seconds. Now and then, pass what executor.Plan makes of cluster.Observe.
	outcome, err := executor.Turn(context.Background(), cluster, consolidation.Plan{})
	if err != nil {
		panic(err)
	}
	fmt.Println(outcome.Actions)
	// Output: [undo node-a dovetail/draining]
}
