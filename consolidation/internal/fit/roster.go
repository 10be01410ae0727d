package fit

import (
	"bytes"
	"iter"
	"slices"
)

// A node's rank is how far its two resource scores fall short of the highest. noRoom is past the last.
const noRoom = 2*maxScore + 1

// roster is the nodes of one kind that a scheduler uses. Their resource scores depend on nothing of
// a pod but its size, so it keeps a board for each bracket, and redoes only the nodes that have changed.
type roster struct {
	nodes   []NodeID
	changed []int32 // a log of the places in nodes whose pods have changed
	resets  int
	boards  []*board // by bracket
}

// board has the rank of each of a roster's nodes, for the pods of one bracket.
type board struct {
	*bracket
	nodes []NodeID
	// It is as of so many resets of the roster, and so much of its log.
	resets, seen int
	ranks        []byte
	holders      [noRoom]int32         // by rank: how many nodes have it
	held         [noRoom/64 + 1]uint64 // a bitset of the ranks that some node has
	roomy        int                   // how many nodes have room
}

func (r *roster) reset() {
	r.nodes, r.changed = r.nodes[:0], r.changed[:0]
	r.resets++
}

// board returns the bracket's board, up to date.
func (r *roster) board(sc *scorer, s *State, id bracketID) *board {
	if r.boards = extended(r.boards, int(id)+1); r.boards[id] == nil {
		r.boards[id] = &board{resets: -1}
	}
	b := r.boards[id]
	if b.resets == r.resets && len(r.changed)-b.seen < len(r.nodes) {
		for _, place := range r.changed[b.seen:] {
			b.rank(sc, s, place)
		}
	} else {
		*b = board{bracket: &s.m.brackets[id], nodes: r.nodes, resets: r.resets, ranks: slices.Grow(b.ranks[:0], len(r.nodes))}
		for place := range int32(len(r.nodes)) {
			b.ranks = append(b.ranks, noRoom)
			b.rank(sc, s, place)
		}
	}
	b.seen = len(r.changed)
	return b
}

func (b *board) rank(sc *scorer, s *State, place int32) {
	if was := b.ranks[place]; was != noRoom {
		b.ranks[place] = noRoom
		b.roomy--
		if b.holders[was]--; b.holders[was] == 0 {
			bitset(b.held[:]).remove(int32(was))
		}
	}
	if n := b.nodes[place]; s.Free(n).Holds(b.requests) && !b.excludes(s, n) {
		rank := 2*maxScore - sc.resources(s, b.requests, n)
		b.ranks[place] = byte(rank)
		bitset(b.held[:]).add(rank)
		b.holders[rank]++
		b.roomy++
	}
}

// excludes leaves twins to the filter, since their count can fall without a change of their own.
func (b *board) excludes(s *State, n NodeID) bool {
	return b.exclusion != 0 && s.countAt(b.exclusion.counter(), n) > 0 && !slices.Contains(s.m.twins, n)
}

// bestFirst yields the nodes that have room. Those of one rank come from the place start on, and then from the first.
func (b *board) bestFirst(start int) iter.Seq[NodeID] {
	return func(yield func(NodeID) bool) {
		for rank := range members[int32](b.held[:]) {
			for left, place := b.holders[rank], start; left > 0; left, place = left-1, place+1 {
				skipped := bytes.IndexByte(b.ranks[place:], byte(rank))
				if skipped < 0 {
					place, skipped = 0, bytes.IndexByte(b.ranks, byte(rank))
				}
				if place += skipped; !yield(b.nodes[place]) {
					return
				}
			}
		}
	}
}
