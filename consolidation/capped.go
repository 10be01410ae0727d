package consolidation

import "slices"

// maxCappedTries bounds the work spent on messages alone.
const maxCappedTries = 32

// noteCaps finds nodes that stay only for a cap on commands, or a surcharge on nodes.
// A search proposes nothing beyond those, so no refusal has named them yet.
func (r *run) noteCaps() {
	tries := 0
	try := func(nodes []*node, attempt func(draft) *refusal) {
		if tries++; tries <= maxCappedTries && !r.expired() {
			if why := attempt(newDraft(methodOn(nodes), nodes)); why != nil && (why.Code == CodeCommandSize || why.Code == CodeNodeSurcharge) {
				note(nodes, why)
			}
		}
	}
	_, splits := r.Search.(repack)
	groups := map[*pool][]*node{}
	for _, n := range r.candidates {
		if !within(n, MethodMultiNode) || n.closest == nil || !slices.Contains([]Code{CodeNotCheaper, CodeUnschedulable}, n.closest.Code) {
			continue
		}
		p := n.pool
		if splits && (p.brakes.MaxReplacements > 0 || p.brakes.NodeSurcharge > 0) {
			try([]*node{n}, r.splitRefusal)
		}
		if groups[p] = append(groups[p], n); p.brakes.MaxNodes > 0 && len(groups[p]) > p.brakes.MaxNodes {
			try(groups[p], r.mergeRefusal)
			groups[p] = nil
		}
	}
}

func (r *run) mergeRefusal(d draft) *refusal {
	_, why := r.whatIf(d)
	return why
}

func (r *run) splitRefusal(d draft) (why *refusal) {
	if split, ok := r.spreadOverSeveral(d); ok {
		_, why = r.inspect(split)
	}
	return why
}
