package fit

import (
	"math/bits"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/invariants"
)

const (
	// roomLevels is how many steps of free room the index tells apart: four to each doubling, up to 2,000 cores or 8 TiB.
	roomLevels = 80
	// maxMisses bounds the search for one pod's node. Without it, a cluster that has room everywhere but
	// in the zone that its pods need would be quadratic. With crowds unmasked, it cuts the nodes that a
	// prefix plan of synth's anti-affinity-5000 tries from 13.9 to 3.3 million.
	maxMisses = 1024
	// A group whose pods exclude each other gets a mask of its nodes if it has a pod for every nodesPerMember.
	// The same plan then tries 0.13 million.
	nodesPerMember = 8
)

// RoomIndex finds the first node of a list that takes a pod, without visiting
// those that have no room. It is a snapshot: what-ifs only use room up, so they
// leave it valid, and Refresh keeps it sharp when a change is there to stay.
type RoomIndex struct {
	s        *State
	order    []NodeID
	position []int32               // by node; -1 if it is not listed
	atLeast  [2][roomLevels]bitset // for CPU and memory, the positions with that level free, or more
	ofKind   []bitset
	admitted map[ProfileID]bitset
	crowded  map[counterID]bitset
	audited  int // the state's audit.count when the index was last checked
}

// NewRoomIndex indexes existing nodes, which are given in the order in which to try them.
func NewRoomIndex(s *State, order []NodeID) *RoomIndex {
	x := &RoomIndex{
		s: s, order: order,
		position: slices.Repeat([]int32{-1}, len(s.m.nodes)),
		ofKind:   make([]bitset, len(s.m.kinds)),
		admitted: map[ProfileID]bitset{},
		crowded:  map[counterID]bitset{},
	}
	for d := range x.atLeast {
		for level := range roomLevels {
			x.atLeast[d][level] = newBitset(len(order))
		}
	}
	for i, n := range order {
		x.position[n] = int32(i)
		k := s.Kind(n)
		if x.ofKind[k] == nil {
			x.ofKind[k] = newBitset(len(order))
		}
		x.ofKind[k].add(int32(i))
		x.Refresh(n)
	}
	return x
}

// roomLevel never falls as the amount rises.
func roomLevel(dimension int, amount int64) int {
	if dimension == Memory {
		amount >>= 22
	}
	if amount < 4 {
		return int(max(amount, 0))
	}
	shift := bits.Len64(uint64(amount)) - 3
	return min(4*shift+int(amount>>shift), roomLevels-1)
}

// Refresh reads the node's free room again.
func (x *RoomIndex) Refresh(n NodeID) {
	if int(n) >= len(x.position) || x.position[n] < 0 {
		return
	}
	i, free := x.position[n], x.s.Free(n)
	for d := range x.atLeast {
		top := roomLevel(d, free[d])
		if !x.s.Up(n) || free[Slots] <= 0 {
			top = -1
		}
		for level := top + 1; level < roomLevels && x.atLeast[d][level].has(i); level++ {
			x.atLeast[d][level].remove(i)
		}
		for level := top; level >= 0 && !x.atLeast[d][level].has(i); level-- {
			x.atLeast[d][level].add(i)
		}
	}
}

// Find returns the first node on which the pod fits, or Nowhere.
func (x *RoomIndex) Find(p PodID) NodeID { return x.FindBeside(p, nil) }

// HasRoom reports whether some node but those that go admits the pod and has room for it, whatever the rules between pods say.
func (x *RoomIndex) HasRoom(p PodID, going []NodeID) bool {
	c := x.s.m.class(p)
	cpu, memory, admitted := x.masksFor(c)
	for w := range cpu {
		for word := cpu[w] & memory[w] & admitted[w]; word != 0; word &= word - 1 {
			if n := x.order[w*64+bits.TrailingZeros64(word)]; x.s.Free(n).Holds(c.requests) && !slices.Contains(going, n) {
				return true
			}
		}
	}
	return false
}

// masksFor returns the positions that may have the CPU, and the memory, and those that admit the class.
func (x *RoomIndex) masksFor(c *class) (cpu, memory, admitted bitset) {
	return x.atLeast[CPU][roomLevel(CPU, c.requests[CPU])], x.atLeast[Memory][roomLevel(Memory, c.requests[Memory])], x.admittedBy(c.profile)
}

// Promise is the room and the host ports that some pods are yet to take of a node.
type Promise struct {
	room    Vector
	classes []ClassID
}

func (m *Model) Promise(pods []PodID) Promise {
	return Promise{m.Demand(pods), lo.UniqMap(pods, func(p PodID, _ int) ClassID { return m.Class(p) })}
}

// leavesRoom reports whether the promise still holds if a pod of the class goes to the node.
func (p Promise) leavesRoom(s *State, c *class, n NodeID) bool {
	if p.room == nil {
		return true
	}
	need := slices.Clone(p.room)
	need.Add(c.requests)
	return s.Free(n).Holds(need) && !holdsAnyPort(s.m, p.classes, c.hard.ports)
}

// FindBeside is Find for a pod that must leave some nodes what is promised to others.
func (x *RoomIndex) FindBeside(p PodID, promised map[NodeID]Promise) NodeID {
	if invariants.Enabled && x.audited != x.s.audit.count {
		x.audited = x.s.audit.count
		checkRoomIndex(x)
	}
	c := x.s.m.class(p)
	cpu, memory, admitted := x.masksFor(c)
	crowded, misses := x.crowdedFor(c), 0
	for w := range cpu {
		word := cpu[w] & memory[w] & admitted[w]
		if crowded != nil {
			word &^= crowded[w]
		}
		for ; word != 0; word &= word - 1 {
			n := x.order[w*64+bits.TrailingZeros64(word)]
			if len(promised) > 0 && !promised[n].leavesRoom(x.s, c, n) {
				continue
			}
			rule, _ := x.s.filter(p, n)
			if rule == None {
				return n
			}
			if rule != Room && rule != Draining {
				if misses++; misses == maxMisses {
					return Nowhere
				}
			}
		}
	}
	return Nowhere
}

func (x *RoomIndex) admittedBy(id ProfileID) bitset {
	if set, ok := x.admitted[id]; ok {
		return set
	}
	set, admits := newBitset(len(x.order)), &x.s.m.profiles[id].admits
	for k, nodes := range x.ofKind {
		if admits.kinds.has(int32(k)) {
			for w := range nodes {
				set[w] |= nodes[w]
			}
		}
	}
	for n, in := range admits.exceptions {
		if in && x.position[n] >= 0 {
			set.add(x.position[n])
		}
	}
	x.admitted[id] = set
	return set
}

// crowdedFor returns the nodes whose own residents exclude the class, if they are many.
// Residents leave only with their node, so the answer holds for good.
func (x *RoomIndex) crowdedFor(c *class) bitset {
	if !c.solitary {
		return nil
	}
	m := x.s.m
	for _, ids := range [][]counterID{c.hard.antiAffinity, c.hard.ports} {
		for _, id := range ids {
			if m.counters[id].key >= 0 || int(m.members[id]) < len(x.order)/nodesPerMember {
				continue
			}
			if x.crowded[id] == nil {
				x.crowded[id] = x.nodesCounting(id)
			}
			return x.crowded[id]
		}
	}
	return nil
}

func (x *RoomIndex) nodesCounting(id counterID) bitset {
	m, set := x.s.m, newBitset(len(x.order))
	for i, n := range x.order {
		counted := func(p pod) bool { return slices.Contains(m.classes[p.class].counted, id) }
		if x.s.domain(m.counters[id].key, n) != noDomain && slices.ContainsFunc(m.pods[m.nodes[n].first:m.nodes[n].end], counted) {
			set.add(int32(i))
		}
	}
	return set
}
