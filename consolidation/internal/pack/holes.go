package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// holesCompared is how many of the smallest holes that take a pod are compared.
const holesCompared = 6

// holes lists the free room of a shard's nodes, smallest first. A trial only
// uses room up, so a hole that is listed as too small is too small.
type holes struct{ staying, leaving []hole }

type hole struct {
	worth float64
	node  fit.NodeID
	site  fit.SiteID
}

// survey lists the holes of the nodes. Those that are leaving are filled last.
func (k *packer) survey(nodes []*node, leaving func(fit.NodeID) bool) {
	h := &k.holes
	h.staying, h.leaving = h.staying[:0], h.leaving[:0]
	for _, n := range nodes {
		if free := k.state.Free(n.id); k.state.Up(n.id) && n.Receives && free[fit.Slots] > 0 {
			list := lo.Ternary(leaving(n.id), &h.leaving, &h.staying)
			*list = append(*list, hole{k.island.worth(free), n.id, n.site})
		}
	}
	for _, list := range [][]hole{h.staying, h.leaving} {
		slices.SortFunc(list, func(x, y hole) int { return cmp.Or(cmp.Compare(x.worth, y.worth), int(x.node-y.node)) })
	}
}

// fillHoles places what it can on the nodes that exist, and returns the other pods in their order.
func (k *packer) fillHoles(pods []fit.PodID) []fit.PodID {
	left := pods[:0]
	for _, p := range pods {
		// A pod fails where the one before it did, if they are alike and from the same site.
		if last := len(left) - 1; last >= 0 && k.model.Class(left[last]) == k.model.Class(p) && !k.changesSite(p, k.nodes[k.model.Home(left[last])].site) {
			left = append(left, p)
		} else if !k.fillHole(p, k.holes.staying) && !k.fillHole(p, k.holes.leaving) {
			left = append(left, p)
		}
	}
	return left
}

// fillHole puts the pod in the hole where it strands least, of the smallest few that take it.
func (k *packer) fillHole(p fit.PodID, list []hole) bool {
	c, requests := k.class(p), k.model.Requests(p)
	if mode := k.trial.mode; (mode.skipHoles || c == mode.stranded) && !c.homeless && !k.model.Solitary(p) {
		return false
	}
	first, _ := slices.BinarySearchFunc(list, c.worth*(1-roundingMargin), func(h hole, worth float64) int { return cmp.Compare(h.worth, worth) })
	var best hole
	strands, compared, visited := math.Inf(1), 0, 0
	for _, h := range list[first:] {
		visited++
		free := k.state.Free(h.node)
		if !free.Holds(requests) || !k.state.Fits(p, h.node) {
			continue
		}
		copy(k.free, free)
		k.free.Subtract(requests)
		_, stranded := k.island.split(free)
		_, after := k.island.split(k.free)
		if after-stranded < strands {
			best, strands = h, after-stranded
		}
		if compared++; compared == holesCompared {
			break
		}
	}
	k.trial.work += workPerFilter*float64(compared) + workPerGlance*float64(visited)
	if compared == 0 {
		return false
	}
	k.place(p, best.node, fit.ToNode(best.node), best.site)
	k.trial.loss -= c.value
	return true
}
