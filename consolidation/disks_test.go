package consolidation_test

import (
	"testing"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/scheduling"
)

func TestPodsThatShareADiskStayTogether(t *testing.T) {
	var second *scheduling.Pod
	start := func() *scene {
		s := newOversized()
		second, s.options.Placement = s.Pod("backup-1", "a", 1500, 512), consolidation.PlacementExact
		s.web.Volumes = []scheduling.Volume{{Name: "data", ReadWriteOnce: true}}
		second.Volumes = s.web.Volumes
		return s
	}
	twoHalves := func(s *scene) { s.noLaunches(); s.spare("b", "small"); s.spare("c", "small") }
	play(t, start, []variant{
		{"they move as one", asItIs, "single-node a -> medium"},
		{"or not at all", twoHalves, "a: SharedDisk | shares the ReadWriteOnce volume data"},
		{"a disk that attaches to many parts them", func(s *scene) { twoHalves(s); s.web.Volumes[0].ReadWriteOnce = false }, "single-node a => b c"},
		{"kube-scheduler cannot be trusted with them", func(s *scene) { s.options.Placement = consolidation.PlacementScheduler }, "a: SharedDisk | could part it"},
		{"not even for drift", func(s *scene) { s.options.Placement, s.Claim("a").Drifted = consolidation.PlacementScheduler, true }, "a: SharedDisk"},
		{"one that is tied to the node holds the other", func(s *scene) {
			second.Annotations[scheduling.AnnotationDaemonSetPod] = "true"
		}, "a: SharedDisk | would not move with it"},
		{"one that has ended does not", func(s *scene) {
			s.options.Placement, second.Phase = consolidation.PlacementScheduler, scheduling.Succeeded
		}, downsized},
		{"a budget must let them go at once", func(s *scene) { second.Labels["app"] = "web"; s.PDB("web", "1") }, "a: SharedDisk | at once"},
	})
}
