package manifest

import (
	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
)

// Unclaimed returns the nodes that have the label of one of Karpenter's pools and no NodeClaim, if some other node has one.
func Unclaimed(c *consolidation.Cluster) map[string]bool {
	names, providerIDs := map[string]bool{}, map[string]bool{}
	for i := range c.NodeClaims {
		names[c.NodeClaims[i].NodeName], providerIDs[c.NodeClaims[i].ProviderID] = true, true
	}
	delete(providerIDs, "")
	needsClaims := lo.SliceToMap(c.NodePools, func(p nodepool.NodePool) (string, bool) { return p.Name, !p.IsGroup() })
	unclaimed, anyClaimed := map[string]bool{}, false
	for i := range c.Nodes {
		if n := &c.Nodes[i]; names[n.Name] || providerIDs[n.ProviderID] {
			anyClaimed = true
		} else if needsClaims[n.Labels[nodepool.LabelNodePool]] {
			unclaimed[n.Name] = true
		}
	}
	return lo.Ternary(anyClaimed, unclaimed, nil)
}
