package fit

import (
	"cmp"
	"slices"
)

// Change removes some nodes, launches others, and says where the pods go.
type Change struct {
	Nodes []NodeID
	Bins  []Bin
	Moves []Move
	// Done means, to ApplyAsRival, that the pods tied to the nodes have gone too.
	Done bool
}

// Bin is a node that a Change launches.
type Bin struct {
	Option OptionID
	// Room, if not nil, stands in for the option's: it is the least of all that the node might turn out to be.
	Room Vector
}

// Move sends a pod to an existing node, or to a bin of its Change.
type Move struct {
	Pod PodID
	To  Target
}

// Target is a node or a bin.
type Target int32

// ToNode returns the target for a node that is there before the change.
func ToNode(n NodeID) Target { return Target(n) }

// ToBin returns the target for one of the change's bins.
func ToBin(i int) Target { return Target(^i) }

// Bin returns the index of the bin, if the target is one.
func (t Target) Bin() (i int, ok bool) { return int(^t), t < 0 }

// Node resolves the target, given the node that the change's first bin became.
func (t Target) Node(firstBin NodeID) NodeID {
	if i, ok := t.Bin(); ok {
		return firstBin + NodeID(i)
	}
	return NodeID(t)
}

// SelfContained reports whether all the pods go to one new node, where they fit in any order.
func (c *Change) SelfContained() bool {
	return len(c.Bins) == 1 && !slices.ContainsFunc(c.Moves, func(mv Move) bool { return mv.To != ToBin(0) })
}

// vacate drains the change's nodes. A change without any may move pods whose nodes something else is draining.
func (s *State) vacate(c *Change) {
	for _, n := range c.Nodes {
		s.Drain(n)
	}
	for i := 0; len(c.Nodes) == 0 && i < len(c.Moves); i++ {
		if p := c.Moves[i].Pod; s.at[p] != Nowhere {
			s.Lift(p)
		}
	}
}

// Prepare drains the change's nodes and launches its bins, and returns the first of those.
func (s *State) Prepare(c *Change) (firstBin NodeID) {
	s.vacate(c)
	firstBin = NodeID(len(s.nodes))
	for _, b := range c.Bins {
		s.Launch(b.Option, b.Room)
	}
	return firstBin
}

// Apply makes the change without checking it.
func (s *State) Apply(c *Change) (firstBin NodeID) {
	firstBin = s.Prepare(c)
	for _, mv := range c.Moves {
		s.Place(mv.Pod, mv.To.Node(firstBin))
	}
	return firstBin
}

// ApplyAsRival makes the change in the way that is hardest on the moves of another. Its
// nodes stay in every spread, since a launch could keep a domain that would go with them.
func (s *State) ApplyAsRival(c *Change) {
	s.Apply(c)
	for _, n := range c.Nodes {
		s.changeStatus(n, up)
		for p, end := s.m.Residents(n); p < end; p++ {
			if c.Done && s.at[p] == n {
				s.Lift(p)
			}
		}
	}
}

// Verify tries the moves in order, both while the change's nodes drain and once
// they are gone, and returns the first that is refused. It leaves no trace.
func (s *State) Verify(c *Change) (refused Move, why Refusal) {
	defer s.Rollback(s.Mark())
	firstBin := s.Prepare(c)
	prepared, topological := s.Mark(), false
	attempt := func() {
		for _, mv := range c.Moves {
			n := mv.To.Node(firstBin)
			if !s.Fits(mv.Pod, n) {
				refused, why = mv, s.Refusal(mv.Pod, n)
				return
			}
			s.Place(mv.Pod, n)
			topological = topological || s.m.Topological(mv.Pod)
		}
	}
	attempt()
	if why.Rule == None && topological {
		s.Rollback(prepared)
		for _, n := range c.Nodes {
			s.Remove(n)
		}
		attempt()
	}
	return refused, why
}

// Abounds reports whether each pod of the change fits on more of the nodes than its
// other pods and some rivals can take, so that no order of arrival need be tried. It leaves no trace.
func (s *State) Abounds(c *Change, nodes []NodeID, rivals int) bool {
	if len(nodes) < len(c.Moves)+rivals {
		return false
	}
	defer s.Rollback(s.Mark())
	defer s.Brake(s.Brake(false))
	firstBin, last := s.Prepare(c), ClassID(-1)
	for _, mv := range c.Moves {
		class := s.m.class(mv.Pod)
		if class.affine {
			return false
		}
		if s.m.Class(mv.Pod) != last || class.topological || s.m.pods[mv.Pod].attaches {
			missing := len(c.Moves) + rivals
			for i := 0; missing > 0; i++ {
				if len(nodes)-i < missing {
					return false
				}
				if s.Fits(mv.Pod, nodes[i]) {
					missing--
				}
			}
		}
		// Which zones are open to a pod depends on those before it.
		last = s.m.Class(mv.Pod)
		if class.zonal {
			s.Place(mv.Pod, mv.To.Node(firstBin))
		}
	}
	return true
}

// SortByRoom puts first the nodes with the most CPU free, which is where Abounds is quickest to succeed.
func (s *State) SortByRoom(nodes []NodeID) {
	slices.SortFunc(nodes, func(a, b NodeID) int { return cmp.Or(cmp.Compare(s.Free(b)[CPU], s.Free(a)[CPU]), int(a-b)) })
}
