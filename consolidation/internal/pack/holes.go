package pack

import (
	"cmp"
	"math"
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const (
	// holesCompared is how many of the smallest holes that take a pod are compared.
	holesCompared = 6
	// snugness weighs the room that a pod leaves in a hole against the room that it spoils.
	snugness = 0.02
	// maxStranding is the most that a Strict pass lets a pod strand, as a share of its own worth, while others could fill the hole.
	maxStranding = 0.5
	// hope is how much of the usable room on a node that stays counts as an asset, while there are doomed pods to fill it.
	hope = 0.8
)

// holes lists the free room of a shard's nodes, smallest first. A trial only
// uses room up, so a hole that is listed as too small is too small.
type holes struct{ staying, doomed []hole }

type hole struct {
	worth float64
	node  fit.NodeID
	site  fit.SiteID
}

func (s *searcher) findHoles() {
	h := &s.holes
	h.staying, h.doomed = h.staying[:0], h.doomed[:0]
	for _, n := range s.shard.nodes {
		free := s.state.Free(n.id)
		switch found := (hole{s.island.worth(free), n.id, n.site}); {
		case !n.Receives || s.gone[n.id] || free[fit.Slots] <= 0:
		case !n.doomed:
			h.staying = append(h.staying, found)
		case s.pass.Aim == Free:
			h.doomed = append(h.doomed, found)
		}
	}
	for _, list := range [][]hole{h.staying, h.doomed} {
		slices.SortFunc(list, func(x, y hole) int { return cmp.Or(cmp.Compare(x.worth, y.worth), int(x.node-y.node)) })
	}
}

// fillHoles places what it can on the nodes that exist, and returns the other pods in their order.
func (s *searcher) fillHoles(pods []fit.PodID) []fit.PodID {
	left := pods[:0]
	for _, p := range pods {
		// A pod fails where the one before it did, if they are alike and from the same site.
		if last := len(left) - 1; last >= 0 && s.model.Class(left[last]) == s.model.Class(p) && !s.strays(p, s.nodes[s.model.Home(left[last])].site) {
			left = append(left, p)
		} else if !s.fillHole(p, s.holes.staying) && !s.fillHole(p, s.holes.doomed) {
			left = append(left, p)
		}
	}
	return left
}

// fillHole puts the pod in the hole where it strands least, of the smallest few that take it.
func (s *searcher) fillHole(p fit.PodID, list []hole) bool {
	c, requests := s.class(p), s.model.Requests(p)
	if s.trial.caution.aloof && !c.homeless && !s.model.Solitary(p) {
		return false
	}
	first, _ := slices.BinarySearchFunc(list, c.worth*(1-roundingMargin), func(h hole, worth float64) int { return cmp.Compare(h.worth, worth) })
	homebound, home := s.pass.Aim == Strict && s.model.Zonal(p), s.nodes[s.model.Home(p)].site
	var best hole
	lowest, strands, compared, visited := math.Inf(1), 0.0, 0, 0
	for _, h := range list[first:] {
		visited++
		free := s.state.Free(h.node)
		if homebound && h.site != home || !free.Holds(requests) || !s.state.Fits(p, h.node) {
			continue
		}
		copy(s.free, free)
		s.free.Subtract(requests)
		stranded, spoilt := s.spoilage(free)
		strandedAfter, spoiltAfter := s.spoilage(s.free)
		if score := spoiltAfter - spoilt + snugness*s.island.worth(s.free); score < lowest {
			best, lowest, strands = h, score, strandedAfter-stranded
		}
		if compared++; compared == holesCompared {
			break
		}
	}
	s.work += workPerFilter*float64(compared) + workPerGlance*float64(visited)
	if compared == 0 || s.pass.Aim == Strict && !c.homeless && strands > maxStranding*c.worth && s.outlook[best.site] > s.trial.value {
		return false
	}
	s.place(p, best.node, fit.ToNode(best.node), best.site)
	s.trial.loss += s.hopeAt(best.site)*(c.value+strands) - c.value
	return true
}

// hopeAt returns the share of a hole's worth that later commands are likely to realise.
func (s *searcher) hopeAt(site fit.SiteID) float64 {
	if s.pass.Aim != Free && s.outlook[site] > s.trial.value {
		return hope
	}
	return 0
}
