package nodelabel_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/scheduling"
)

func TestANodeThatNoCloudHasNamedIsKnownByItsSize(t *testing.T) {
	size := scheduling.Resources{scheduling.CPU: 3900, scheduling.Memory: 15_900 * scheduling.MiB}
	for want, node := range map[string]scheduling.Node{
		"m5.large":  {Labels: map[string]string{scheduling.LabelInstanceType: "m5.large"}, Capacity: size},
		"m3.medium": {Labels: map[string]string{"beta.kubernetes.io/instance-type": "m3.medium"}, Capacity: size},
		"4cpu-16gi": {Allocatable: size},
		"4cpu-16gi-arm64": {
			Labels: map[string]string{scheduling.LabelInstanceType: "k3s", scheduling.LabelArch: "arm64", scheduling.LabelOS: "linux"}, Capacity: size,
		},
		"4cpu-16gi-2gpu": {Capacity: size, Allocatable: scheduling.Resources{"nvidia.com/gpu": 2}},
	} {
		assert.Equal(t, want, nodelabel.InstanceType(&node))
	}
}
