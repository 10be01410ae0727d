package nodepool_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestAThresholdIsAQuantityOrAShare(t *testing.T) {
	for text, want := range map[string]int64{"500Mi": 500 * scheduling.MiB, "12.5%": scheduling.GiB, "0%": 0, "100%": 0} {
		kubelet := nodepool.Kubelet{EvictionHard: map[string]string{"memory.available": text}}
		amount, set := kubelet.Threshold(scheduling.Memory, 8*scheduling.GiB)
		assert.True(t, set, text)
		assert.Equal(t, want, amount, text)
		_, set = kubelet.Threshold(scheduling.EphemeralStorage, 8*scheduling.GiB)
		assert.False(t, set, text)
	}
}

func TestANodeClassReportsEveryFaultWithItsPath(t *testing.T) {
	class := nodepool.NodeClass{
		Disk:   -1,
		Images: []scheduling.Requirements{{{Key: scheduling.LabelArch, Operator: "Is"}}},
		Kubelet: nodepool.Kubelet{
			MaxPods: -1, KubeReserved: scheduling.Resources{scheduling.CPU: -1}, SystemReserved: scheduling.Resources{scheduling.Memory: -1},
			EvictionHard: map[string]string{"memory.available": "101%", "nodefs.available": "plenty", "pid.available": "unread"},
		},
	}
	assert.Equal(t, []string{
		"Disk", "spec.kubelet", "spec.kubelet.kubeReserved", "spec.kubelet.systemReserved",
		"spec.kubelet.evictionHard.nodefs.available", "spec.kubelet.evictionHard.memory.available", "status.images[0].requirements[0]",
	}, paths(t, class.Validate()))
	assert.NoError(t, (&nodepool.NodeClass{}).Validate())
}
