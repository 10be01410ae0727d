package fit

import "github.com/dovetail/dovetail/scheduling"

// reachesVolumes stands for upstream's VolumeBinding and VolumeZone, both of
// which reach the model as node affinities of volumes.
func reachesVolumes(p *scheduling.Pod, n *scheduling.Node) bool {
	for _, v := range p.Volumes {
		if !v.NodeAffinity.Matches(n) {
			return false
		}
	}
	return true
}
