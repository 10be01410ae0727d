package pack

import "github.com/dovetail/dovetail/consolidation/internal/fit"

// When kube-scheduler places the pods, it fills the emptiest node first, so a tight
// packing can leave no room for a large pod that comes late. The search rehearses
// what it finds, and falls back on more cautious ways to pack the same nodes.

// caution is a way to pack.
type caution struct {
	// aloof leaves the holes to the pods that have no choice. Small pods would pass them over for a new node anyway.
	aloof bool
	// single puts all it can on one new node, where the pods fit in any order.
	single bool
	// cushion is the room that each bin keeps free, as a multiple of the gap between the largest pod and the smallest.
	cushion float64
}

// cautions are tried in turn.
var cautions = []caution{{}, {aloof: true, single: true}, {cushion: 1}, {aloof: true, cushion: 0.4}, {aloof: true, cushion: 1}}

const (
	// A rehearsal places about this many pods over all its arrival orders. The caller's own is the one that counts.
	rehearsedPlacements = 300
	minOrders           = 2
	maxOrders           = 16
	// maxCompany is how many pods of earlier commands take part.
	maxCompany = 100
	// A small command is spared a rehearsal only if it has room to spare beside pods of earlier commands, up to this many in all.
	maxRivals = 32
)

func (s *searcher) setCushion(pods []fit.PodID) {
	t := &s.trial
	if clear(t.cushion); t.caution.cushion == 0 {
		return
	}
	smallest := s.free
	copy(smallest, s.boundless)
	for _, p := range pods {
		t.cushion.RaiseTo(s.model.Requests(p))
		smallest.LowerTo(s.model.Requests(p))
	}
	for d, largest := range t.cushion {
		t.cushion[d] = int64(t.caution.cushion * float64(largest-smallest[d]))
	}
}

// rehearse runs the change together with the shard's latest commands, and returns the pods that find no room.
func (s *searcher) rehearse(c *fit.Change) (stranded []fit.PodID) {
	if s.scheduler == nil || len(s.moved) == 0 && c.SelfContained() {
		return nil
	}
	s.work += float64(len(c.Moves))
	if s.state.Abounds(c, s.arena, min(len(s.moved), max(maxRivals-len(c.Moves), 0))) {
		return nil
	}
	defer s.state.Rollback(s.state.Mark())
	company := s.moved[max(len(s.moved)-maxCompany, 0):]
	replay := fit.Replay{Pods: append(s.replay.Pods[:0], company...), Nodes: append(s.replay.Nodes[:0], s.arena...), Seed: s.random.Uint64()}
	for _, p := range company {
		s.state.Lift(p)
	}
	firstBin := s.state.Prepare(c)
	for bin := range c.Bins {
		replay.Nodes = append(replay.Nodes, firstBin+fit.NodeID(bin))
	}
	for _, mv := range c.Moves {
		replay.Pods = append(replay.Pods, mv.Pod)
	}
	s.replay = replay
	stranded, tried := s.scheduler.ReplayUntilStranded(s.state, replay, min(max(rehearsedPlacements/len(replay.Pods), minOrders), maxOrders))
	s.work += float64(tried*len(replay.Pods)) + workPerSum*float64(len(replay.Nodes))
	return stranded
}
