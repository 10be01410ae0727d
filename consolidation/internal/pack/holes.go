package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const (
	// holesCompared is how many of the smallest holes that take a pod are compared.
	// With 1 the cost is 0.4% higher, which is near the noise.
	holesCompared = 6
	// maxStranding is the most that a Strict pass lets a pod strand, as a share of its own worth, while others could fill the hole.
	// With no limit there are 3% to 5% more evictions, at the same cost.
	maxStranding = 0.5
	// refillShare is how much of the usable room on a node that stays counts as an asset, while there are leaving pods to fill it.
	// At 0, spot costs 13% more.
	refillShare = 0.8
)

// holes lists the free room of a shard's nodes, smallest first. A trial only
// uses room up, so a hole that is listed as too small is too small.
type holes struct{ staying, leaving []hole }

type hole struct {
	worth float64
	node  fit.NodeID
	site  fit.SiteID
}

// survey lists the holes of the nodes, and adds up the backlog.
func (k *packer) survey(nodes []*node) {
	h := &k.holes
	h.staying, h.leaving = h.staying[:0], h.leaving[:0]
	clear(k.backlog)
	for _, n := range nodes {
		if !k.state.Up(n.id) || !n.Removable && !n.Receives {
			continue
		}
		free := k.state.Free(n.id)
		if n.leaving {
			k.backlog[n.site] += n.value
		} else if n.Receives {
			usable, _ := k.island.split(free)
			k.backlog[n.site] -= usable
		}
		switch found := (hole{k.island.worth(free), n.id, n.site}); {
		case !n.Receives || free[fit.Slots] <= 0:
		case !n.leaving:
			h.staying = append(h.staying, found)
		case k.aim == Free:
			h.leaving = append(h.leaving, found)
		}
	}
	for _, b := range k.launched {
		k.backlog[b.site] -= b.usable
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
	sameSite, home := k.aim == Strict && k.model.Zonal(p), k.nodes[k.model.Home(p)].site
	var best hole
	strands, compared, visited := math.Inf(1), 0, 0
	for _, h := range list[first:] {
		visited++
		free := k.state.Free(h.node)
		if sameSite && h.site != home || !free.Holds(requests) || !k.state.Fits(p, h.node) {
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
	if compared == 0 || k.aim == Strict && !c.homeless && strands > maxStranding*c.worth && k.backlog[best.site] > k.trial.value {
		return false
	}
	k.place(p, best.node, fit.ToNode(best.node), best.site)
	k.trial.loss += k.refillAt(best.site)*(c.value+strands) - c.value
	return true
}

// refillAt returns the share of a hole's worth that later commands are likely to realise.
func (k *packer) refillAt(site fit.SiteID) float64 {
	if k.aim != Free && k.backlog[site] > k.trial.value {
		return refillShare
	}
	return 0
}
