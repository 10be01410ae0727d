package pack

import (
	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// packer finds places for the pods of a set of nodes: first in holes, and then on new nodes.
type packer struct {
	*Appraisal
	state  *fit.State
	island *island

	// launched is the bins of the commands so far.
	launched []bin
	holes    holes
	// sites has where each waiting pod is to go, if its zone matters to others.
	sites map[fit.PodID]fit.SiteID

	trial trial
	// The rest is memory that trials reuse.
	keys []uint64
	pods []fit.PodID
	free fit.Vector
	covering
}

// packMode is a way to pack.
type packMode struct {
	// skipHoles leaves the holes to the pods that have no choice. Small pods would pass them over for a new node anyway.
	skipHoles bool
	// stranded, if not nil, is a class that the scheduler has left without room. It skips the holes too.
	stranded *class
	// single puts all it can on one new node, where the pods fit in any order.
	single bool
	// greedy takes the new node that loses least, whatever the pods that it leaves over may lose.
	greedy bool
	// cushion is the room that each bin keeps free, as a multiple of the gap between the largest pod and the smallest.
	cushion float64
}

// packModes are the tightest way, and then those to fall back on if the scheduler would strand a pod.
var packModes = []packMode{{}, {skipHoles: true, single: true}, {skipHoles: true, cushion: 0.4}, {skipHoles: true, cushion: 1}}

func newPacker(a *Appraisal, state *fit.State) *packer {
	state.Brake(!a.unbraked)
	return &packer{
		Appraisal: a, state: state,
		trial: trial{leftover: a.vector(), cushion: a.vector()}, free: a.vector(), covering: newCovering(a),
	}
}

// open starts afresh on the island. It knows no holes until it has surveyed them.
func (k *packer) open(is *island) { k.island, k.launched = is, nil }
