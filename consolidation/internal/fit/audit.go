package fit

import (
	"fmt"
	"slices"
)

// audit is what a State keeps to check itself, if [invariants.Enabled].
//
// A check visits the whole cluster, so after one the next waits until as many steps have been
// undone as it visited things. That keeps its cost in proportion, and a fault stays until it is found.
type audit struct {
	rooms []Vector // that the launched nodes began with
	wait  int      // steps to be undone before the next check
	count int      // of checks so far
}

func (a *audit) afterRollback(s *State, undone int) {
	if a.wait -= undone; a.wait < 0 {
		a.wait, a.count = len(s.at)+len(s.nodes)+len(s.tallies), a.count+1
		checkState(s)
	}
}

// recount builds the state anew from where its pods are, and what has become of its nodes.
func recount(s *State) *State {
	fresh := emptyState(s.m)
	fresh.reserveForDaemons()
	for i, nd := range s.nodes[len(s.m.nodes):] {
		nd.status, nd.padding = gone, [2]int64{}
		fresh.nodes, fresh.free = append(fresh.nodes, nd), append(fresh.free, s.audit.rooms[i]...)
	}
	for p, n := range s.at {
		if n != Nowhere && n == s.m.pods[p].home {
			fresh.Place(PodID(p), n)
		}
	}
	for n, nd := range s.nodes {
		if nd.status != fresh.nodes[n].status {
			fresh.setStatus(NodeID(n), nd.status) // which recounts only the node's own pods, so the others come after
		}
	}
	for p, n := range s.at {
		if n != fresh.at[p] {
			fresh.Place(PodID(p), n)
		}
	}
	return fresh
}

func checkState(s *State) {
	want := recount(s)
	s.catchUp()
	want.catchUp()
	for n := range NodeID(len(s.nodes)) {
		if !slices.Equal(s.Free(n), want.Free(n)) || s.nodes[n] != want.nodes[n] {
			panic(fmt.Sprintf("fit: node %d has %v free, and its pods leave %v; it is %+v, and should be %+v", n, s.Free(n), want.Free(n), s.nodes[n], want.nodes[n]))
		}
	}
	checkTallies("counter", s.tallies, want.tallies)
	checkTallies("scope", s.scopeNodes, want.scopeNodes)
}

func checkTallies(of string, tallies, wanted []tally) {
	for id := range tallies {
		got, want := &tallies[id], &wanted[id]
		differs := func(s slot) bool { return s.count != 0 && got.count(s.domain) != s.count }
		if got.domains != want.domains || got.total != want.total || slices.ContainsFunc(want.slots, differs) || got.least != 0 && got.least != want.lowest() {
			panic(fmt.Sprintf("fit: %s %d has the tally %+v, and a recount gives %+v", of, id, *got, *want))
		}
	}
}

// checkRoomIndex allows the index to promise too much room, or to leave out a node that was not up
// when it was read, but not to hide some of a node's room.
// It cannot run at a rollback, because the caller refreshes the index only after that.
func checkRoomIndex(x *RoomIndex) {
	for i, n := range x.order {
		free := x.s.Free(n)
		for d := range x.atLeast {
			if x.s.Up(n) && x.atLeast[d][0].has(int32(i)) && !x.atLeast[d][roomLevel(d, free[d])].has(int32(i)) {
				panic(fmt.Sprintf("fit: node %d has %v free, which is more than the room index knows", n, free))
			}
		}
	}
}
