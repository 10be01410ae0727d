package live

import (
	"context"
	"slices"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// poolView is a pool's share of the cluster at one moment.
type poolView struct {
	nodes  []corev1.Node
	claims []karpv1.NodeClaim
	// price is that of the nodes, by the hour.
	price float64
	// The names of the pods that are on its nodes or could come to be, but for DaemonSets' and those that are stopping.
	// Each is in one list: a gated or pending pod has no node, and an unready one has.
	ready, unready, pending, gated []string
}

// view takes a TestingT, so that it can be used within Eventually.
func (r *rig) view(ctx context.Context, t require.TestingT, pool string) poolView {
	nodes, claims, pods := &corev1.NodeList{}, &karpv1.NodeClaimList{}, &corev1.PodList{}
	inPool := client.MatchingLabels{nodepool.LabelNodePool: pool}
	require.NoError(t, r.client.List(ctx, nodes, inPool))
	require.NoError(t, r.client.List(ctx, claims, inPool))
	require.NoError(t, r.client.List(ctx, pods))

	v := poolView{nodes: nodes.Items, claims: claims.Items}
	for _, node := range v.nodes {
		price, sold := machineOf(node.Labels).priceIn(r.catalog)
		require.True(t, sold, "the catalog has no price for %s", node.Name)
		v.price += price
	}
	nodeNames := v.nodeNames()
	for _, pod := range pods.Items {
		wantedPool, selectsPool := pod.Spec.NodeSelector[nodepool.LabelNodePool]
		switch {
		case isDaemon(&pod) || isDovetails(&pod) || pod.DeletionTimestamp != nil:
		case slices.Contains(nodeNames, pod.Spec.NodeName):
			list := lo.Ternary(isReady(&pod), &v.ready, &v.unready)
			*list = append(*list, pod.Name)
		case pod.Spec.NodeName == "" && (!selectsPool || wantedPool == pool):
			list := lo.Ternary(len(pod.Spec.SchedulingGates) > 0, &v.gated, &v.pending)
			*list = append(*list, pod.Name)
		}
	}
	return v
}

func (v poolView) nodeNames() []string {
	return lo.Map(v.nodes, func(node corev1.Node, _ int) string { return node.Name })
}

func (v poolView) instanceTypes() []string {
	return lo.Map(v.nodes, func(node corev1.Node, _ int) string { return node.Labels[scheduling.LabelInstanceType] })
}

// taints lists, for each node that has any, its taints as "key=value:Effect".
func (v poolView) taints() map[string][]string {
	return lo.FilterSliceToMap(v.nodes, func(node corev1.Node) (string, []string, bool) {
		return node.Name, lo.Map(node.Spec.Taints, func(taint corev1.Taint, _ int) string { return taint.ToString() }), len(node.Spec.Taints) > 0
	})
}

func (v poolView) nodesAnnotated(key string) []string {
	return lo.FilterMap(v.nodes, func(node corev1.Node, _ int) (string, bool) { return node.Name, lo.HasKey(node.Annotations, key) })
}

func (v poolView) claimsAnnotated(key string) []string {
	return lo.FilterMap(v.claims, func(claim karpv1.NodeClaim, _ int) (string, bool) {
		return claim.Name, lo.HasKey(claim.Annotations, key)
	})
}

func (v poolView) driftedClaims() []string {
	return lo.FilterMap(v.claims, func(claim karpv1.NodeClaim, _ int) (string, bool) {
		return claim.Name, claim.StatusConditions().IsTrue(karpv1.ConditionTypeDrifted)
	})
}
