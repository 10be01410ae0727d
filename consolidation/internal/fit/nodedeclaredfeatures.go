package fit

import (
	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// declaresFeatures reports whether the node's kubelet supports all that the pod uses.
func declaresFeatures(p *scheduling.Pod, n *scheduling.Node) bool {
	return lo.Every(n.Features, p.Features)
}
