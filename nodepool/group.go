package nodepool

// Group is what sets a node group apart from one of Karpenter's pools.
//
// It has no NodeClaims, so its nodes count as initialized once they are ready. Its cloud chooses a new
// node's name, and its zone too: give each zone a group of its own if you can choose. Its pods are safe to
// evict by cluster-autoscaler's rules. Where its template names no instance types, zones or capacity
// types, it launches only those that its nodes have.
type Group struct {
	// MinSize is the number of nodes below which no command takes the group.
	MinSize int
	// MaxSize, if set, is the most nodes that it may have at any moment, those that are going included.
	MaxSize *int
	// AnyType lets it launch whatever its template allows, in a zone of the planner's choosing, as if Karpenter ran it.
	AnyType bool
}

// IsGroup reports whether the pool is a node group.
func (p *NodePool) IsGroup() bool { return p.Group != nil || p.Inferred }

func (p *NodePool) checkGroup(f *faults) {
	switch g := p.Group; {
	case p.Static():
		f.addf(pathReplicas, "is not allowed in a node group: give that the same minimum and maximum")
	case g.MinSize < 0:
		f.addf("Group.MinSize", "%d is negative", g.MinSize)
	case g.MaxSize != nil && *g.MaxSize < g.MinSize:
		f.addf("Group.MaxSize", "%d is below the minimum of %d", *g.MaxSize, g.MinSize)
	}
}
