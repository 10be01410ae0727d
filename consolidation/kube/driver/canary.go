package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	canaryName  = "dovetail-canary"
	labelCanary = "dovetail/canary"
	// A real canary is sent seldom, as its coming and going restarts consolidateAfter for a node.
	canaryTrusted = 24 * time.Hour
	canaryRetry   = 10 * time.Minute
	canaryTimeout = 20 * time.Second
	canaryPoll    = 100 * time.Millisecond
	// canaryCleanUp is how long its deletion may hold up a process that is ending.
	canaryCleanUp = 5 * time.Second
)

// canary is what is known of steering.
type canary struct {
	works bool
	// verdict is that of the last real canary, and holds until then.
	verdict error
	until   time.Time
}

func (d *Driver) canaryIsDue(now time.Time) bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return !now.Before(d.canary.until)
}

// CheckSteering finds out whether SteerPods works, for the observations that follow. Call it
// after an Observe and before each plan, from one goroutine. At other levels it does nothing.
//
// A dry run shows that the webhook is in force. Once a day, a real pod shows
// that kube-scheduler follows a nomination to a node that the pod would rather avoid.
func (d *Driver) CheckSteering(ctx context.Context) error {
	if d.config.Steering != execute.SteerPods {
		return nil
	}
	d.mutex.Lock()
	c, nodes := d.canary, d.seen.perches
	d.mutex.Unlock()

	_, err := d.createCanary(ctx, nil)
	switch {
	case err != nil || time.Now().Before(c.until):
	case len(nodes) >= 2:
		if err = d.sendCanary(ctx, nodes[:2]); ctx.Err() == nil { // one that was cut short shows nothing
			c.verdict, c.until = err, time.Now().Add(lo.Ternary(err == nil, canaryTrusted, canaryRetry))
		}
	case c.until.IsZero():
		err = errors.New("the canary needs two nodes with room, in pools that are left to Dovetail")
	}
	err = cmp.Or(err, c.verdict)
	c.works = err == nil

	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.canary = c
	return err
}

// sendCanary nominates the first node for a pod that prefers the second.
func (d *Driver) sendCanary(ctx context.Context, nodes []string) (err error) {
	if err := d.removeCanary(ctx); err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), canaryCleanUp)
		defer cancel()
		err = errors.Join(err, d.removeCanary(ctx))
	}()
	pod, err := d.createCanary(ctx, nodes)
	if err != nil {
		return err
	}
	if err := d.api.release(ctx, pod, nodes[0]); err != nil {
		return fmt.Errorf("nominating a node for the canary: %w", err)
	}
	err = wait.PollUntilContextTimeout(ctx, canaryPoll, canaryTimeout, true, func(ctx context.Context) (bool, error) {
		err := d.api.core.Get().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).Do(ctx).Into(pod)
		return pod.Spec.NodeName != "", err
	})
	switch {
	case err != nil:
		return fmt.Errorf("the canary got no node: %w", err)
	case pod.Spec.NodeName != nodes[0]:
		return fmt.Errorf("the canary was nominated to %s, and landed on %s", nodes[0], pod.Spec.NodeName)
	}
	return nil
}

// createCanary makes a dry run if there are no nodes.
func (d *Driver) createCanary(ctx context.Context, nodes []string) (*corev1.Pod, error) {
	pod, request := canaryPod(d.config.CanaryImage), d.api.core.Post().Namespace(d.config.Namespace).Resource("pods")
	if len(nodes) == 0 {
		pod.GenerateName, request = canaryName+"-", request.Param("dryRun", metav1.DryRunAll)
	} else {
		terms := lo.Map(nodes, func(node string, _ int) corev1.NodeSelectorTerm {
			return corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}}}
		})
		pod.Name, pod.Spec.Affinity = canaryName, &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution:  &corev1.NodeSelector{NodeSelectorTerms: terms},
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: terms[1]}},
		}}
	}
	if err := request.Body(pod).Do(ctx).Into(pod); err != nil {
		return nil, fmt.Errorf("creating the canary: %w", err)
	}
	if !gated(pod) {
		return nil, errors.New("the webhook did not gate the canary")
	}
	return pod, nil
}

// canaryPod meets the restricted Pod Security Standard and a ResourceQuota, and is gone as soon as it is deleted.
func canaryPod(image string) *corev1.Pod {
	least := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1m"), corev1.ResourceMemory: resource.MustParse("8Mi")}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{labelCanary: "true"}},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: lo.ToPtr[int64](0), AutomountServiceAccountToken: lo.ToPtr(false),
			Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Containers: []corev1.Container{{
				Name: "canary", Image: image, Resources: corev1.ResourceRequirements{Requests: least, Limits: least},
				SecurityContext: &corev1.SecurityContext{
					RunAsNonRoot: lo.ToPtr(true), AllowPrivilegeEscalation: lo.ToPtr(false),
					Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
					SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
				},
			}},
		},
	}
}

// removeCanary needs the right to delete one only if there is one.
func (d *Driver) removeCanary(ctx context.Context) error {
	if pod, err := d.api.pod(ctx, d.config.Namespace, canaryName); pod == nil {
		return err
	}
	return d.api.remove(ctx, d.config.Namespace, "pods", canaryName)
}

func (d *Driver) isCanary(pod *corev1.Pod) bool {
	return pod.Namespace == d.config.Namespace && pod.Labels[labelCanary] == "true"
}

// perches returns the nodes of Dovetail's pools that have room for a canary. Those that are likely to stay come first.
// Closed ones count, since a leader that takes over in mid-drain may find no others.
func perches(seen *execute.Observation) []string {
	residents := lo.GroupBy(lo.ToSlicePtr(seen.Cluster.Pods), func(p *scheduling.Pod) string { return p.NodeName })
	owned := lo.SliceToMap(seen.Cluster.NodePools, func(p nodepool.NodePool) (string, bool) { return p.Name, !slices.Contains(seen.OffLimits, p.Name) })
	nodes := lo.Filter(lo.ToSlicePtr(seen.Cluster.Nodes), func(n *scheduling.Node, _ int) bool {
		free := func(name scheduling.ResourceName) int64 {
			return n.Allocatable[name] - lo.SumBy(residents[n.Name], func(p *scheduling.Pod) int64 { return p.Requests[name] })
		}
		roomy := int64(len(residents[n.Name])) < n.Allocatable[scheduling.Pods] && free(scheduling.CPU) >= scheduling.Core/100 && free(scheduling.Memory) >= 16*scheduling.MiB
		return owned[n.Labels[nodepool.LabelNodePool]] && roomy && !n.NotReady && !n.Deleting
	})
	stake := func(n *scheduling.Node) int { return lo.Ternary(nodepool.Leaving(n), -1, len(residents[n.Name])) }
	slices.SortFunc(nodes, func(a, b *scheduling.Node) int { return cmp.Or(stake(b)-stake(a), cmp.Compare(a.Name, b.Name)) })
	return lo.Map(nodes, func(n *scheduling.Node, _ int) string { return n.Name })
}
