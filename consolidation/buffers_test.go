package consolidation_test

import (
	"testing"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/scheduling"
)

func TestACapacityBuffersRoomStays(t *testing.T) {
	buffer := func(s *scene, replicas int, template *scheduling.Pod) {
		s.edit(func(c *consolidation.Cluster) {
			c.CapacityBuffers = []scheduling.CapacityBuffer{{Namespace: "default", Name: "spare", Replicas: replicas, Template: template}}
		})
	}
	threeCores := &scheduling.Pod{Requests: scheduling.Resources{scheduling.CPU: 3000}}
	play(t, newOversized, []variant{
		{"on the node that has it", func(s *scene) { buffer(s, 2, threeCores) }, "a: Nominated | CapacityBuffer default/spare needs its room"},
		{"even an empty one", func(s *scene) { buffer(s, 1, threeCores); s.web.Phase = scheduling.Succeeded }, "a: Nominated"},
		{"and is no room for other pods", func(s *scene) {
			buffer(s, 1, threeCores)
			s.a.Cordoned, s.web.Requests[scheduling.CPU] = true, 1001
			s.spare("b", "medium")
		}, downsized},
		{"one of unknown size may be anywhere", func(s *scene) { buffer(s, 1, nil) }, "a: Buffer | is its PodTemplate or workload in the snapshot?"},
		{"one of no replicas holds nothing", func(s *scene) { buffer(s, 0, nil) }, downsized},
	})
}
