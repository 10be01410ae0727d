package nodepool_test

import (
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func static(replicas int) *nodepool.NodePool {
	return &nodepool.NodePool{Name: "p", Replicas: &replicas}
}

func TestAStaticPoolAcceptsOnlyDefaultConsolidationSettings(t *testing.T) {
	for _, policy := range []nodepool.PolicyName{"", nodepool.WhenEmptyOrUnderutilized, nodepool.WhenUnderutilizedOrCheaper} {
		pool := static(0)
		pool.Disruption.Policy, pool.Limits = policy, scheduling.Resources{nodepool.Nodes: 3}
		assert.NoError(t, pool.Validate())
	}

	pool := static(-1)
	pool.Weight, pool.Limits = 1, scheduling.Resources{scheduling.CPU: 1, nodepool.Nodes: 3}
	pool.Annotations = map[string]string{nodepool.AnnotationPolicy: "Balanced"}
	pool.Disruption = nodepool.Disruption{Policy: nodepool.WhenEmpty, ConsolidateAfter: time.Minute}
	refused := []string{"spec.replicas", "spec.weight", "spec.limits.cpu"}
	ignored := []string{"metadata.annotations[dovetail/consolidation-policy]", "spec.disruption.consolidationPolicy", "spec.disruption.consolidateAfter"}

	normalized, warnings := pool.Normalized()
	assert.Equal(t, ignored, lo.Map(warnings, func(e nodepool.FieldError, _ int) string { return e.Path }))
	assert.Equal(t, refused, paths(t, normalized.Validate()))
	assert.Equal(t, append(refused, ignored...), paths(t, pool.Validate()), "the original is unchanged")
}

func TestValidateUpdate(t *testing.T) {
	dynamic := &nodepool.NodePool{Name: "p"}
	classed := func(group, kind, name string) *nodepool.NodePool {
		return &nodepool.NodePool{Name: "p", Template: nodepool.Template{NodeClass: nodepool.NodeClassRef{Group: group, Kind: kind, Name: name}}}
	}
	for name, c := range map[string]struct {
		old, updated *nodepool.NodePool
		want         []string
	}{
		"creation":         {nil, static(1), nil},
		"scaling":          {static(3), static(0), nil},
		"to static":        {dynamic, static(0), []string{"spec.replicas"}},
		"to dynamic":       {static(0), dynamic, []string{"spec.replicas"}},
		"renaming":         {dynamic, &nodepool.NodePool{Name: "q", Weight: -1}, []string{"spec.weight", "metadata.name"}},
		"another class":    {classed("g", "K", "a"), classed("g", "K", "b"), nil},
		"another provider": {classed("g", "K", "a"), classed("h", "L", "a"), []string{"spec.template.spec.nodeClassRef.group", "spec.template.spec.nodeClassRef.kind"}},
	} {
		assert.Equal(t, c.want, paths(t, c.updated.ValidateUpdate(c.old)), name)
	}
}

func TestScaled(t *testing.T) {
	pool := static(3)
	scaled, err := pool.Scaled(0)
	require.NoError(t, err)
	assert.Equal(t, 0, *scaled.Replicas)
	assert.Equal(t, 3, *pool.Replicas)

	_, err = pool.Scaled(-1)
	assert.EqualError(t, err, "spec.replicas: -1 is negative")
	_, err = (&nodepool.NodePool{}).Scaled(1)
	assert.ErrorContains(t, err, "only a static pool can be scaled")
}

func TestScaleCountsEachMachineOnce(t *testing.T) {
	member := map[string]string{nodepool.LabelNodePool: "p"}
	initialized := map[string]string{nodepool.LabelNodePool: "p", nodepool.LabelInitialized: "true"}
	up := scheduling.Node{Name: "n", ProviderID: "id", Labels: initialized}
	type nodes = []scheduling.Node
	type claims = []nodepool.NodeClaim
	for name, c := range map[string]struct {
		nodes          nodes
		claims         claims
		current, ready int
	}{
		"a node alone":               {nodes{up}, nil, 1, 1},
		"with its claim":             {nodes{up}, claims{{Labels: member, ProviderID: "id"}}, 1, 1},
		"with two claims":            {nodes{up}, claims{{Labels: member, ProviderID: "id"}, {Labels: member, NodeName: "n"}}, 1, 1},
		"its claim is being deleted": {nodes{up}, claims{{Labels: member, NodeName: "n", Deleting: true}}, 0, 0},
		"beside an unlaunched claim": {nodes{{Name: "n", Labels: initialized}}, claims{{Labels: member}}, 2, 1},
		"registered without labels":  {nodes{{Name: "n", ProviderID: "id"}}, claims{{Labels: member, ProviderID: "id"}}, 1, 0},
		"not initialized":            {nodes{{Name: "n", Labels: member}}, nil, 1, 0},
		"not ready":                  {nodes{{Name: "n", Labels: initialized, NotReady: true}}, nil, 1, 0},
		"being drained":              {nodes{{Name: "n", Labels: initialized, Taints: []scheduling.Taint{{Key: nodepool.TaintDisrupted}}}}, nil, 0, 0},
		"another pool's":             {nodes{{Name: "n"}}, claims{{}}, 0, 0},
	} {
		assert.Equal(t, nodepool.Scale{Desired: 5, Current: c.current, Ready: c.ready}, static(5).Scale(c.nodes, c.claims), name)
		assert.Equal(t, c.current, (&nodepool.NodePool{Name: "p"}).Scale(c.nodes, c.claims).Desired, name)
	}
}

func TestANodeShowsThatItIsLeaving(t *testing.T) {
	tainted := func(key string) scheduling.Node {
		return scheduling.Node{Taints: []scheduling.Taint{{Key: "dedicated"}, {Key: key, Effect: scheduling.NoSchedule}}}
	}
	for name, c := range map[string]struct {
		node    scheduling.Node
		leaving bool
	}{
		"deleted":                      {scheduling.Node{Deleting: true}, true},
		"drained by Karpenter":         {tainted(nodepool.TaintDisrupted), true},
		"by cluster-autoscaler":        {tainted(nodepool.TaintToBeDeleted), true},
		"by Dovetail":                  {tainted(nodepool.TaintDraining), true},
		"by Dovetail, in a node group": {tainted(nodepool.TaintDrainingStatus), true},
		"cordoned":                     {scheduling.Node{Cordoned: true}, false},
		"only avoided":                 {tainted("dovetail/avoid"), false},
		"with another's status taint":  {tainted("status-taint.cluster-autoscaler.kubernetes.io/busy"), false},
	} {
		c.node.Labels = map[string]string{nodepool.LabelNodePool: "p"}
		assert.Equal(t, c.leaving, nodepool.Leaving(&c.node), name)
		assert.Equal(t, c.leaving, static(1).Scale([]scheduling.Node{c.node}, nil).Current == 0, name)
	}
}
