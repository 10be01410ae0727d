package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	cloudTick      = 150 * time.Millisecond
	cloudFinalizer = "example.com/machine"
)

// testCatalog has three sizes on demand, and enough cheap spot types to reach the spot-to-spot floor.
func testCatalog() cloudprovider.Catalog {
	var catalog cloudprovider.Catalog
	add := func(name string, cores int64, capacityType cloudprovider.CapacityType, price float64) {
		catalog.InstanceTypes = append(catalog.InstanceTypes, cloudprovider.InstanceType{
			Name:        name,
			Labels:      map[string]string{scheduling.LabelArch: "amd64", scheduling.LabelOS: "linux"},
			Allocatable: scheduling.Resources{scheduling.CPU: cores * scheduling.Core, scheduling.Memory: cores * 4 * scheduling.GiB, scheduling.Pods: 30},
			Offerings:   []cloudprovider.Offering{{Zone: "zone-a", CapacityType: capacityType, Price: price}},
		})
	}
	add("small", 2, cloudprovider.OnDemand, 0.10)
	add("medium", 4, cloudprovider.OnDemand, 0.19)
	add("large", 8, cloudprovider.OnDemand, 0.36)
	add("spot-large", 8, cloudprovider.Spot, 0.15)
	for i := range 16 {
		add(fmt.Sprintf("spot-small-%02d", i), 2, cloudprovider.Spot, float64(30+i)/1000)
	}
	return catalog
}

// weather is how the cloud treats one pool.
type weather struct {
	launchesHang, launchesFail, podsStayUnready bool
}

// cloud stands in for the launcher of README.md, and for the kubelets.
type cloud struct {
	client  client.Client
	catalog cloudprovider.Catalog

	mutex   sync.Mutex
	weather map[string]weather
	// casualties are the workload pods that were still on a machine when it stopped.
	casualties []string
	// fewestReady is, by app label, the lowest count of ready pods since watch.
	fewestReady map[string]int
}

func startCloud(t *testing.T, c client.Client) *cloud {
	t.Helper()
	cl := &cloud{client: c, catalog: testCatalog(), weather: map[string]weather{}, fewestReady: map[string]int{}}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		wait.UntilWithContext(t.Context(), func(ctx context.Context) {
			if err := cl.tick(ctx); err != nil && ctx.Err() == nil {
				t.Logf("the cloud will try again: %v", err)
			}
		}, cloudTick)
	})
	return cl
}

func (c *cloud) set(pool string, w weather) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.weather[pool] = w
}

// watch starts to track how few of the app's pods are ready at a time.
func (c *cloud) watch(app string, replicas int) (fewest func() int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.fewestReady[app] = replicas
	return func() int {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		return c.fewestReady[app]
	}
}

func (c *cloud) lostPods() []string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.Clone(c.casualties)
}

func (c *cloud) tick(ctx context.Context) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	claims, pods := newList(nodeClaimKind), &corev1.PodList{}
	if err := errors.Join(client.IgnoreNotFound(c.client.List(ctx, claims)), c.client.List(ctx, pods)); err != nil { // a test may remove the CRDs
		return err
	}
	for app, fewest := range c.fewestReady {
		c.fewestReady[app] = min(fewest, lo.CountBy(pods.Items, func(pod corev1.Pod) bool { return pod.Labels["app"] == app && serves(pod) }))
	}
	var faults []error
	for i := range pods.Items {
		faults = append(faults, client.IgnoreNotFound(c.runPod(ctx, &pods.Items[i])))
	}
	for i := range claims.Items {
		if claim := &claims.Items[i]; claim.GetDeletionTimestamp() != nil {
			faults = append(faults, c.terminate(ctx, claim, pods.Items))
		} else if statusField(claim, "nodeName") == "" {
			faults = append(faults, c.launch(ctx, claim))
		}
	}
	return errors.Join(faults...)
}

func serves(pod corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func (c *cloud) runPod(ctx context.Context, pod *corev1.Pod) error {
	switch {
	case pod.DeletionTimestamp != nil:
		return c.client.Delete(ctx, pod, client.GracePeriodSeconds(0))
	case pod.Spec.NodeName == "" || serves(*pod) || c.weather[pod.Spec.NodeSelector[nodepool.LabelNodePool]].podsStayUnready:
		return nil
	}
	patch := client.MergeFrom(pod.DeepCopy())
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, lo.ToPtr(metav1.Now())
	pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue})
	return c.client.Status().Patch(ctx, pod, patch)
}

// machineFor names a node otherwise than its claim, as clouds do.
func machineFor(claim *unstructured.Unstructured) string {
	return "machine-" + string(claim.GetUID())[:8]
}

func (c *cloud) launch(ctx context.Context, claim *unstructured.Unstructured) error {
	w := c.weather[claim.GetLabels()[nodepool.LabelNodePool]]
	condition := func(name string, status corev1.ConditionStatus, message string) any {
		return map[string]any{"type": name, "status": string(status), "message": message, "lastTransitionTime": time.Now().UTC().Format(time.RFC3339)}
	}
	switch {
	case w.launchesHang:
		return nil
	case w.launchesFail:
		claim.Object["status"] = map[string]any{"conditions": []any{condition("Launched", corev1.ConditionFalse, "out of capacity")}}
		return c.client.Status().Update(ctx, claim)
	}
	node, err := c.cheapestNode(claim)
	if err != nil {
		return err
	}
	claim.SetLabels(lo.OmitByKeys(node.Labels, []string{scheduling.LabelHostname}))
	controllerutil.AddFinalizer(claim, cloudFinalizer)
	if err := c.client.Update(ctx, claim); err != nil {
		return err
	}
	if err := c.client.Create(ctx, node); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	claim.Object["status"] = map[string]any{
		"nodeName": node.Name, "providerID": node.Spec.ProviderID,
		"conditions": []any{condition("Launched", corev1.ConditionTrue, ""), condition("Initialized", corev1.ConditionTrue, "")},
	}
	return c.client.Status().Update(ctx, claim)
}

func (c *cloud) cheapestNode(claim *unstructured.Unstructured) (*corev1.Node, error) {
	var parsed struct {
		Spec struct {
			Requirements []corev1.NodeSelectorRequirement `json:"requirements"`
			Taints       []corev1.Taint                   `json:"taints"`
		} `json:"spec"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(claim.Object, &parsed); err != nil {
		return nil, err
	}
	name := machineFor(claim)
	labelsOf := func(t cloudprovider.InstanceType) map[string]string {
		return lo.Assign(claim.GetLabels(), t.Labels, map[string]string{
			scheduling.LabelHostname: name, scheduling.LabelInstanceType: t.Name, scheduling.LabelZone: t.Offerings[0].Zone,
			nodepool.LabelCapacityType: string(t.Offerings[0].CapacityType), nodepool.LabelRegistered: "true", nodepool.LabelInitialized: "true",
		})
	}
	permitted := lo.Filter(c.catalog.InstanceTypes, func(t cloudprovider.InstanceType, _ int) bool {
		return lo.EveryBy(parsed.Spec.Requirements, func(r corev1.NodeSelectorRequirement) bool {
			return scheduling.Requirement{Key: r.Key, Operator: scheduling.Operator(r.Operator), Values: r.Values}.Matches(labelsOf(t))
		})
	})
	if len(permitted) == 0 {
		return nil, fmt.Errorf("no type meets the requirements of %s", claim.GetName())
	}
	cheapest := lo.MinBy(permitted, func(a, b cloudprovider.InstanceType) bool { return a.Offerings[0].Price < b.Offerings[0].Price })
	room := corev1.ResourceList{}
	for name, amount := range cheapest.Allocatable {
		room[corev1.ResourceName(name)] = resource.MustParse(scheduling.FormatAmount(name, amount))
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labelsOf(cheapest)},
		Spec:       corev1.NodeSpec{ProviderID: "test://" + name, Taints: parsed.Spec.Taints},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}, nil
}

func (c *cloud) terminate(ctx context.Context, claim *unstructured.Unstructured, pods []corev1.Pod) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: machineFor(claim)}}
	if err := c.client.Delete(ctx, node); client.IgnoreNotFound(err) != nil {
		return err
	}
	for _, pod := range lo.Filter(pods, func(pod corev1.Pod, _ int) bool { return pod.Spec.NodeName == node.Name }) {
		if metav1.GetControllerOf(&pod).Kind != scheduling.KindDaemonSet {
			c.casualties = append(c.casualties, pod.Name)
		}
		if err := c.client.Delete(ctx, &pod, client.GracePeriodSeconds(0)); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	controllerutil.RemoveFinalizer(claim, cloudFinalizer)
	return c.client.Update(ctx, claim)
}
