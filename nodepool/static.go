package nodepool

import (
	"maps"
	"slices"

	"github.com/dovetail/dovetail/scheduling"
)

// Scale is a pool's size, as the Kubernetes scale subresource reports it.
type Scale struct {
	// Desired is spec.replicas. For a dynamic pool it equals Current.
	Desired int
	// Current counts the nodes that are up or starting, and not being deleted.
	Current int
	// Ready counts those of them that are ready and initialized.
	Ready int
}

// Scale counts the pool's share of a cluster's nodes and claims. A node and its claim count once.
func (p *NodePool) Scale(nodes []scheduling.Node, claims []NodeClaim) Scale {
	byName, byProviderID := map[string]*scheduling.Node{}, map[string]*scheduling.Node{}
	staying := map[*scheduling.Node]bool{}
	for i := range nodes {
		node := &nodes[i]
		byName[node.Name], byProviderID[node.ProviderID] = node, node
		if node.Labels[LabelNodePool] == p.Name && !node.Unmanaged {
			staying[node] = !Leaving(node)
		}
	}
	delete(byName, "")
	delete(byProviderID, "")

	var scale Scale
	for i := range claims {
		claim := &claims[i]
		if claim.Labels[LabelNodePool] != p.Name {
			continue
		}
		node := byProviderID[claim.ProviderID]
		if node == nil {
			node = byName[claim.NodeName]
		}
		if _, counted := staying[node]; counted {
			staying[node] = staying[node] && !claim.Deleting
		} else if !claim.Deleting { // starting, or its node has no labels yet
			scale.Current++
		}
	}
	for node, stays := range staying {
		if stays {
			scale.Current++
		}
		if stays && !node.NotReady && (p.IsGroup() || node.Labels[LabelInitialized] == "true") {
			scale.Ready++
		}
	}
	scale.Desired = scale.Current
	if p.Static() {
		scale.Desired = *p.Replicas
	}
	return scale
}

// Leaving reports whether the node itself shows that it is being deleted or drained.
func Leaving(node *scheduling.Node) bool {
	return node.Deleting || slices.ContainsFunc(node.Taints, func(t scheduling.Taint) bool {
		return t.Key == TaintDisrupted || t.Key == TaintToBeDeleted || t.Key == TaintDraining || t.Key == TaintDrainingStatus
	})
}

// Scaled is the scale operation: it returns a copy of a static pool with another number of replicas.
func (p *NodePool) Scaled(replicas int) (NodePool, error) {
	var f faults
	if !p.Static() {
		f.addf(pathReplicas, "is not set: only a static pool can be scaled")
	}
	checkReplicas(replicas, &f)
	if err := f.of(kindNodePool, p.Name); err != nil {
		return NodePool{}, err
	}
	scaled := *p
	scaled.Replicas = &replicas
	return scaled, nil
}

// Normalized returns a copy of the pool as the planner takes it, and an entry for each setting that the
// planner warns of and ignores. Those are budget reasons that no command has, and the consolidation settings
// of a static pool, which are reset: Validate refuses them, but real clusters hold such pools.
func (p *NodePool) Normalized() (NodePool, []FieldError) {
	pool, f := *p, faults(nil)
	if p.Static() {
		pool, f = p.withoutConsolidation()
	}
	p.Disruption.foreignReasons(&f)
	return pool, f
}

func (p *NodePool) withoutConsolidation() (NodePool, faults) {
	pool := *p
	var f faults
	const message = "has no effect in a static pool, which is never consolidated"
	if !PolicyName(p.Annotations[AnnotationPolicy]).isDefault() {
		f.addf(annotationPath(AnnotationPolicy), message)
		pool.Annotations = maps.Clone(p.Annotations)
		delete(pool.Annotations, AnnotationPolicy)
	}
	if !p.Disruption.Policy.isDefault() {
		f.addf(pathPolicy, message)
		pool.Disruption.Policy = ""
	}
	if p.Disruption.ConsolidateAfter != 0 {
		f.addf(pathConsolidateAfter, message)
		pool.Disruption.ConsolidateAfter = 0
	}
	return pool, f
}

func (name PolicyName) isDefault() bool {
	return name == "" || name == WhenUnderutilizedOrCheaper || name == WhenEmptyOrUnderutilized
}

func (p *NodePool) checkStatic(f *faults) {
	checkReplicas(*p.Replicas, f)
	if p.Weight != 0 {
		f.addf("spec.weight", "is not allowed in a static pool")
	}
	for _, name := range slices.Sorted(maps.Keys(p.Limits)) {
		if name != Nodes {
			f.addf("spec.limits."+string(name), "is not allowed in a static pool, whose only limit is nodes")
		}
	}
	_, ignored := p.withoutConsolidation()
	*f = append(*f, ignored...)
}

func checkReplicas(replicas int, f *faults) {
	if replicas < 0 {
		f.addf(pathReplicas, "%d is negative", replicas)
	}
}
