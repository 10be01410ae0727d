package fit

import (
	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// reachesVolumes stands for upstream's VolumeBinding and VolumeZone, both of
// which reach the model as node affinities of volumes.
func reachesVolumes(p *scheduling.Pod, n *scheduling.Node) bool {
	return lo.EveryBy(p.Volumes, func(v scheduling.Volume) bool { return v.NodeAffinity.Matches(n) })
}
