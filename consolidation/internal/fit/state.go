package fit

import (
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/invariants"
)

// overload is the shortfall at which a node's pods are no longer added up, far from overflow.
const overload = -1 << 53

type status uint8

const (
	up       status = iota
	draining        // tainted and emptied, but still there with the pods tied to it
	gone
)

// State is where the pods of a Model are. Every change is logged, so that
// Rollback leaves no trace of it. It is not safe for concurrent use: Clone it.
type State struct {
	m     *Model
	width int
	nodes []nodeState
	free  []int64  // a Vector for each node
	at    []NodeID // by pod

	tallies    []tally // by counter
	scopeNodes []tally // by scope
	spreadOut  map[counterID]int32

	braked   bool
	log      []step
	caughtUp int // how much of the log the scored counters have seen
	audit    audit
}

type nodeState struct {
	*shape
	kind   KindID
	host   int32
	status status
	// size is its allocatable CPU and memory again: scores read that so often that the pointer is too slow.
	size, padding [2]int64
}

func newNodeState(sh *shape, kind KindID, host int32, st status) nodeState {
	return nodeState{shape: sh, kind: kind, host: host, status: st, size: [2]int64(sh.allocatable)}
}

// step is an entry of the undo log.
type step struct {
	action action
	was    status
	pod    PodID
	node   NodeID
}

type action uint8

const (
	placed action = iota
	lifted
	changedStatus
	launched
)

// emptyState has the existing nodes, and no pod on them.
func emptyState(m *Model) *State {
	s := &State{m: m, width: len(m.resources), nodes: make([]nodeState, 0, len(m.nodes))}
	s.free = make([]int64, 0, len(m.nodes)*s.width)
	s.at = slices.Repeat([]NodeID{Nowhere}, len(m.pods))
	s.tallies, s.scopeNodes = newTallies(len(m.counters), m.mostDomains), make([]tally, len(m.scopes))
	for i := range m.nodes {
		nd := &m.nodes[i]
		s.nodes, s.free = append(s.nodes, newNodeState(&nd.shape, nd.kind, nd.host, up)), append(s.free, nd.allocatable...)
		s.countNode(NodeID(i), 1)
	}
	return s
}

// NewState returns the state in which every pod is at home. It is to be called once, and settles Model.Overloaded.
func NewState(m *Model) *State {
	s := emptyState(m)
	for n := range NodeID(len(m.nodes)) {
		if m.in.abandonedAt(int(n)) {
			return nil
		}
		nd := &m.nodes[n]
		for p := nd.first; p < nd.end && !nd.overloaded; p++ {
			s.bind(p, n)
			s.countScored(m.class(p), n, 1)
			nd.overloaded = slices.Min(s.Free(n)) < overload
		}
	}
	s.reserveForDaemons()
	s.spreadOut = spreadOutGroups(s)
	return s
}

// reserveForDaemons holds room and ports for the DaemonSet pods that are due.
func (s *State) reserveForDaemons() {
	for _, d := range s.m.daemons {
		c := &s.m.classes[d.class]
		for _, n := range d.due {
			s.Free(n).Subtract(c.requests)
			for _, id := range c.counted {
				if s.m.counters[id].key == keyNode {
					s.tallies[id].add(int32(n), 1)
				}
			}
		}
	}
}

// Model returns the model that the state belongs to.
func (s *State) Model() *Model { return s.m }

// Clone returns an independent copy, with an empty log.
func (s *State) Clone() *State {
	clone := *s
	clone.nodes, clone.free, clone.at = slices.Clone(s.nodes), slices.Clone(s.free), slices.Clone(s.at)
	clone.tallies, clone.scopeNodes = cloneTallies(s.tallies), cloneTallies(s.scopeNodes)
	clone.catchUp()
	clone.log, clone.caughtUp = nil, 0
	clone.audit.rooms = slices.Clone(s.audit.rooms)
	return &clone
}

// Brake turns headroom and enforced preferences on or off, and returns how it was.
func (s *State) Brake(on bool) (was bool) {
	was, s.braked = s.braked, on
	return was
}

// Free returns the node's free room. The caller must not change it, nor keep it across a Launch.
func (s *State) Free(n NodeID) Vector {
	at := int(n) * s.width
	return s.free[at : at+s.width : at+s.width]
}

// Allocatable returns the node's size.
func (s *State) Allocatable(n NodeID) Vector { return s.nodes[n].allocatable }

// Kind returns the node's kind.
func (s *State) Kind(n NodeID) KindID { return s.nodes[n].kind }

// Up reports whether the node is neither draining nor gone.
func (s *State) Up(n NodeID) bool { return s.nodes[n].status == up }

// At returns the pod's node, or Nowhere.
func (s *State) At(p PodID) NodeID { return s.at[p] }

// Place puts a pod that is nowhere on a node, without asking whether it fits.
func (s *State) Place(p PodID, n NodeID) {
	s.bind(p, n)
	s.log = append(s.log, step{action: placed, pod: p, node: n})
}

// Lift takes a pod off its node.
func (s *State) Lift(p PodID) {
	s.log = append(s.log, step{action: lifted, pod: p, node: s.at[p]})
	s.unbind(p)
}

// Drain taints an existing node and lifts the residents that are not tied to it. It must have received no pods.
func (s *State) Drain(n NodeID) {
	for p := s.m.nodes[n].first; p < s.m.nodes[n].end; p++ {
		if s.at[p] == n && !s.m.pods[p].tied {
			s.Lift(p)
		}
	}
	s.changeStatus(n, draining)
}

// Remove deletes a node that is drained, or was launched and holds only its DaemonSets.
func (s *State) Remove(n NodeID) { s.changeStatus(n, gone) }

// Launch adds a node with its DaemonSet pods. If room is not nil, the node has that much for other pods.
func (s *State) Launch(id OptionID, room Vector) NodeID {
	o, n := &s.m.options[id], NodeID(len(s.nodes))
	size := &o.shape
	if room == nil {
		room = o.room
	} else if !room.Holds(o.room) {
		// It stands for a smaller type. With the option's size, scores would take it for a node that is partly full.
		smaller := o.shape
		smaller.allocatable, size = slices.Clone(room), &smaller
		smaller.allocatable.Add(s.m.kinds[o.kind].overhead)
	}
	s.nodes = append(s.nodes, newNodeState(size, o.kind, int32(n), gone))
	s.free = append(s.free, room...)
	s.setStatus(n, up)
	if invariants.Enabled {
		s.audit.rooms = append(s.audit.rooms[:int(n)-len(s.m.nodes)], slices.Clone(room))
	}
	s.log = append(s.log, step{action: launched, node: n})
	return n
}

// Mark returns the point to which Rollback can return.
func (s *State) Mark() int { return len(s.log) }

// Rollback undoes every change since the mark.
func (s *State) Rollback(mark int) {
	for ; s.caughtUp > mark; s.caughtUp-- {
		s.countStep(s.log[s.caughtUp-1], -1)
	}
	for _, st := range slices.Backward(s.log[mark:]) {
		switch st.action {
		case placed:
			s.unbind(st.pod)
		case lifted:
			s.bind(st.pod, st.node)
		case changedStatus:
			s.setStatus(st.node, st.was)
		case launched:
			s.setStatus(st.node, gone)
			s.nodes, s.free = s.nodes[:st.node], s.free[:int(st.node)*s.width]
		}
	}
	undone := len(s.log) - mark
	s.log = s.log[:mark]
	if invariants.Enabled {
		s.audit.afterRollback(s, undone)
	}
}

func (s *State) bind(p PodID, n NodeID) {
	s.at[p] = n
	s.Free(n).Subtract(s.m.class(p).requests)
	s.countPod(p, n, 1)
}

func (s *State) unbind(p PodID) {
	n := s.at[p]
	s.at[p] = Nowhere
	s.Free(n).Add(s.m.class(p).requests)
	s.countPod(p, n, -1)
}

func (s *State) countPod(p PodID, n NodeID, delta int32) {
	pd, c := &s.m.pods[p], s.m.class(p)
	if padding := paddingOf(c.requests); padding != [2]int64{} {
		s.nodes[n].padding[CPU] += int64(delta) * padding[CPU]
		s.nodes[n].padding[Memory] += int64(delta) * padding[Memory]
	}
	s.count(c, n, delta, pd.terminating && n == pd.home)
	if pd.attaches {
		s.m.attached[p].count(s, n, delta)
	}
}

func (s *State) changeStatus(n NodeID, to status) {
	s.log = append(s.log, step{action: changedStatus, node: n, was: s.nodes[n].status})
	s.setStatus(n, to)
}

// setStatus counts the node and its own pods out and in again, since its status decides which scopes it is in.
func (s *State) setStatus(n NodeID, to status) {
	s.countResidents(n, -1)
	s.nodes[n].status = to
	s.countResidents(n, 1)
}

func (s *State) countResidents(n NodeID, delta int32) {
	if s.nodes[n].status == gone {
		return
	}
	s.countNode(n, delta)
	if int(n) >= len(s.m.nodes) {
		for _, id := range s.m.kinds[s.nodes[n].kind].daemons {
			s.count(&s.m.classes[id], n, delta, false)
			s.countScored(&s.m.classes[id], n, delta)
		}
		return
	}
	for p := s.m.nodes[n].first; p < s.m.nodes[n].end; p++ {
		if s.at[p] == n {
			s.count(s.m.class(p), n, delta, s.m.pods[p].terminating)
			s.countScored(s.m.class(p), n, delta)
		}
	}
}
