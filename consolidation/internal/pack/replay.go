package pack

import (
	"math/rand/v2"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const (
	// A replay places about this many pods over all its arrival orders. The caller's own is the one that counts.
	// Four orders for every command give the same cost.
	replayedPlacements = 300
	minOrders          = 2
	maxOrders          = 16
	// maxEarlier is how many pods of earlier commands take part.
	// Without them the gate drops more of what is found.
	maxEarlier = 100
	// A small command is spared a replay only if it has room to spare beside pods of earlier commands, up to this many in all.
	maxRivals = 32
	// maxReceivers is how many of the emptiest nodes take part, beside those that the moves name. It is more than a shard has.
	maxReceivers = shardSize * 3 / 2
)

// replayer runs changes as kube-scheduler would. That fills the emptiest node first,
// so a tight packing can leave no room for a large pod that comes late.
type replayer struct {
	state     *fit.State
	scheduler *fit.Scheduler // nil if pods go where they are told
	random    *rand.Rand
	// receivers is the nodes that the scheduler can use, emptiest first, and moved the pods of the commands so far.
	receivers []fit.NodeID
	moved     []fit.PodID
	last      fit.Replay // for its memory
}

func newReplayer(a *Appraisal, state *fit.State) *replayer {
	r := &replayer{state: state}
	if a.Scheduler != nil {
		r.scheduler = a.Scheduler()
	}
	return r
}

// open starts afresh on the nodes.
func (r *replayer) open(nodes []*node, random *rand.Rand) {
	r.random, r.receivers, r.moved = random, r.receivers[:0], r.moved[:0]
	for _, n := range nodes {
		if n.Receives {
			r.receivers = append(r.receivers, n.id)
		}
	}
	r.state.SortByRoom(r.receivers)
	r.receivers = lo.Slice(r.receivers, 0, maxReceivers)
}

// add takes note of a change that has been applied.
func (r *replayer) add(c *fit.Change, firstBin fit.NodeID) {
	r.moved, r.receivers = appendChange(r.moved, r.receivers, c, firstBin)
	r.receivers = r.receivers[max(len(r.receivers)-2*maxReceivers, 0):]
}

func appendChange(pods []fit.PodID, nodes []fit.NodeID, c *fit.Change, firstBin fit.NodeID) ([]fit.PodID, []fit.NodeID) {
	for _, mv := range c.Moves {
		pods = append(pods, mv.Pod)
	}
	for bin := range c.Bins {
		nodes = append(nodes, firstBin+fit.NodeID(bin))
	}
	return pods, nodes
}

// replay runs the change together with the latest commands, and returns the pods that find no room.
func (r *replayer) replay(c *fit.Change) (stranded []fit.PodID, work float64) {
	if r.scheduler == nil || len(r.moved) == 0 && c.SelfContained() {
		return nil, 0
	}
	work = float64(len(c.Moves))
	if r.state.Abounds(c, r.receivers, min(len(r.moved), max(maxRivals-len(c.Moves), 0))) {
		return nil, work
	}
	defer r.state.Rollback(r.state.Mark())
	earlier := r.moved[max(len(r.moved)-maxEarlier, 0):]
	pods, nodes := appendChange(append(r.last.Pods[:0], earlier...), append(r.last.Nodes[:0], r.receivers...), c, r.state.Prepare(c))
	for _, mv := range c.Moves {
		if _, toBin := mv.To.Bin(); !toBin {
			nodes = append(nodes, fit.NodeID(mv.To))
		}
	}
	for _, p := range earlier {
		nodes = append(nodes, r.state.At(p))
		r.state.Lift(p)
	}
	r.last = fit.Replay{Pods: pods, Nodes: nodes, Seed: r.random.Uint64()}
	stranded, tried := r.scheduler.ReplayUntilStranded(r.state, r.last, min(max(replayedPlacements/len(pods), minOrders), maxOrders))
	return stranded, work + float64(tried*len(pods)) + workPerSum*float64(len(nodes))
}
