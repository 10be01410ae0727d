package nodelabel_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestAnAliasStandsForItsStableKey(t *testing.T) {
	assert.Equal(t, scheduling.LabelZone, nodelabel.Stable("topology.gke.io/zone"))
	assert.Equal(t, "team", nodelabel.Stable("team"))

	labels := map[string]string{scheduling.LabelArch: "arm64"}
	nodelabel.AddAliases(labels)
	assert.Equal(t, map[string]string{scheduling.LabelArch: "arm64", "beta.kubernetes.io/arch": "arm64"}, labels)
}

func TestCustomLabelsAreOnlyTheOperatorsOwn(t *testing.T) {
	pool := nodepool.NodePool{Template: nodepool.Template{
		Labels: map[string]string{"templated": "b"},
		Requirements: scheduling.Requirements{
			{Key: "listed", Operator: scheduling.In, Values: []string{"a", "b"}},
			{Key: "listed", Operator: scheduling.NotIn, Values: []string{"a"}},
			{Key: "node-role.kubernetes.io/web", Operator: scheduling.Exists},
			{Key: "slot", Operator: scheduling.Gt, Values: []string{"4"}},
			{Key: "optional", Operator: scheduling.NotIn, Values: []string{"a"}},
			{Key: "templated", Operator: scheduling.Exists},
			{Key: "karpenter.k8s.aws/instance-gpu-name", Operator: scheduling.Exists},
		},
	}}
	assert.Equal(t, map[string]string{"listed": "b", "node-role.kubernetes.io/web": "0", "slot": "5"}, nodelabel.Custom(&pool))
}
