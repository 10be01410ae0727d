package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/nodepool"
)

var errConnectionLost = errors.New("connection lost")

// rig runs an executor against an in-memory API, with a clock of its own. It starts
// with a recorded command that replaces the node "old", which runs the pod "web", by "new".
type rig struct {
	*testing.T
	planner // nil: the rig has a ValidateDrain of its own, and nothing plans

	api      client.WithWatch // for the test; the executor's passes through write
	executor *executor
	now      time.Time

	refusal   error           // what ValidateDrain says
	protected map[string]bool // pods that a PodDisruptionBudget holds
	evicted   []string
	// write carries out one of the executor's requests.
	write func(request func() error) error
}

func newFakeAPI(t *testing.T) client.WithWatch {
	t.Helper()
	kinds := runtime.NewScheme()
	require.NoError(t, scheme.AddToScheme(kinds))
	nodeOf := func(o client.Object) []string {
		pod, _ := o.(*corev1.Pod)
		return []string{pod.Spec.NodeName}
	}
	return fake.NewClientBuilder().WithScheme(kinds).
		WithIndex(&corev1.Pod{}, podNodeField, nodeOf).
		WithIndex(&corev1.Pod{}, karpenterIndex, indexKarpenterPods).
		Build()
}

func replaceOld() consolidation.Command {
	return consolidation.Command{
		ID: "c1", Method: consolidation.MethodSingleNode, Reason: nodepool.ReasonUnderutilized, Nodes: []string{"old"},
		Targets: []consolidation.Target{{Node: "old", NodeClaim: "old", UID: "old", NodePool: "pool"}},
		Replacements: []consolidation.Replacement{{
			Name: "new", NodePool: "pool", InstanceTypes: []string{"small"}, Zones: []string{"zone-a"},
			CapacityTypes: []cloudprovider.CapacityType{cloudprovider.OnDemand},
		}},
	}
}

func newRig(t *testing.T, command consolidation.Command) *rig {
	t.Helper()
	r := &rig{T: t, api: newFakeAPI(t), now: time.Now(), protected: map[string]bool{}, write: func(request func() error) error { return request() }}
	defaults, err := parseSettings(nil, t.Output())
	require.NoError(t, err)
	c := interceptor.NewClient(r.api, r.interceptors())
	r.executor = &executor{
		timing: defaults.timing, client: c, cache: r.api, records: &recordStore{client: c, namespace: "dovetail"},
		planner: r, snapshot: r.snapshot, now: func() time.Time { return r.now },
		events: newPublisher(&events.FakeRecorder{}), metrics: newMetrics(prometheus.NewRegistry()), log: slog.New(slog.DiscardHandler),
	}
	r.add(newObject(nodeClaimKind, "old"))
	r.register("old")
	r.addPod("web", "old", nil)
	require.NoError(t, r.executor.records.create(t.Context(), &record{Command: command, Phase: phaseStarting, Since: r.now}))
	return r
}

func (r *rig) interceptors() interceptor.Funcs {
	return interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.CreateOption) error {
			o.SetUID(types.UID(o.GetName()))
			return r.write(func() error { return c.Create(ctx, o, opts...) })
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.UpdateOption) error {
			return r.write(func() error { return c.Update(ctx, o, opts...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, opts ...client.PatchOption) error {
			return r.write(func() error { return c.Patch(ctx, o, p, opts...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.DeleteOption) error {
			return r.write(func() error { return c.Delete(ctx, o, opts...) })
		},
		SubResourceCreate: func(ctx context.Context, c client.Client, _ string, pod, _ client.Object, _ ...client.SubResourceCreateOption) error {
			if r.protected[pod.GetName()] {
				return apierrors.NewTooManyRequests("it would violate the disruption budget", 0)
			}
			return r.write(func() error {
				r.evicted = append(r.evicted, pod.GetName())
				return c.Delete(ctx, pod)
			})
		},
	}
}

func (r *rig) ValidateDrain(context.Context, consolidation.Cluster, consolidation.Command) error {
	return r.refusal
}

func (r *rig) snapshot(context.Context) (consolidation.Cluster, []kube.Warning, error) {
	class := nodepool.NodeClassRef{Group: "example.com", Kind: "Machine", Name: "default"}
	return consolidation.Cluster{NodePools: []nodepool.NodePool{{Name: "pool", UID: "pool", Template: nodepool.Template{NodeClass: class}}}}, nil, nil
}

func (r *rig) add(object client.Object) {
	object.SetUID(types.UID(object.GetName()))
	require.NoError(r, r.api.Create(r.Context(), object))
}

func (r *rig) addPod(name, node string, change func(*corev1.Pod)) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: corev1.PodSpec{NodeName: node}}
	if change != nil {
		change(pod)
	}
	r.add(pod)
}

// register gives the claim, if there is one, a ready node of the same name.
func (r *rig) register(name string) {
	claim := newObject(nodeClaimKind, name)
	if !r.has(claim) || statusField(claim, "nodeName") != "" {
		return
	}
	claim.Object["status"] = map[string]any{"nodeName": name}
	require.NoError(r, r.api.Update(r.Context(), claim))
	r.add(&corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{nodepool.LabelInitialized: "true"}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	})
}

func (r *rig) has(object client.Object) bool {
	found, err := find(r.Context(), r.api, object.GetName(), object)
	require.NoError(r, err)
	return found
}

func (r *rig) node(name string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	require.True(r, r.has(node))
	return node
}

// record returns the command's record, whose phase is phaseDone if it has been deleted.
func (r *rig) record() *record {
	stored, err := r.executor.records.get(r.Context(), recordPrefix+"c1")
	if apierrors.IsNotFound(err) {
		return &record{Phase: phaseDone}
	}
	require.NoError(r, err)
	return stored
}

func (r *rig) step() {
	if stored := r.record(); stored.Phase != phaseDone {
		if err := r.executor.advance(r.Context(), stored); !errors.Is(err, errConnectionLost) {
			require.NoError(r, err)
		}
	}
}

// settle takes more steps than any command needs, while the clock stands still.
func (r *rig) settle() {
	for range 15 {
		r.step()
	}
}

// launchAndSettle is settle with a launcher at work.
func (r *rig) launchAndSettle() {
	r.settle()
	r.register("new")
	r.settle()
}

// state sums up the phase, and each NodeClaim with whether its node is tainted.
func (r *rig) state() string {
	claims := newList(nodeClaimKind)
	require.NoError(r, r.api.List(r.Context(), claims))
	state := fmt.Sprint(r.record().Phase, ":")
	for i := range claims.Items {
		state += " " + claims.Items[i].GetName()
		if name := statusField(&claims.Items[i], "nodeName"); name != "" && disruptedTaint.isOn(r.node(name)) {
			state += "(tainted)"
		}
	}
	return state
}
