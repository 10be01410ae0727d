package fit

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/consolidation/internal/invariants"
	"github.com/dovetail/dovetail/scheduling"
)

func TestEveryStateEqualsItsRecount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWhatIf(t)
		for range w.upTo(1, 20) {
			w.change()
			w.s.audit.rooms = w.s.audit.rooms[:0] // an ordinary build keeps none
			for _, nd := range w.s.nodes[len(w.Nodes):] {
				room := append(Vector{}, nd.allocatable...)
				room.Subtract(w.s.m.Overhead(nd.kind))
				w.s.audit.rooms = append(w.s.audit.rooms, room)
			}
			checkState(w.s)
		}
	})
}

func TestARollbackFindsAPlantedCorruption(t *testing.T) {
	web := podOf("web")
	web.Spread = []scheduling.SpreadConstraint{{TopologyKey: zone, MaxSkew: 1, Selector: app("web")}}
	for name, corrupt := range map[string]func(*State){
		"free room":       func(s *State) { s.Free(1)[Memory]-- },
		"assumed request": func(s *State) { s.nodes[1].padding[CPU]++ },
		"pod's position":  func(s *State) { s.at[0] = 1 },
		"pod's domain":    func(s *State) { s.count(s.m.class(0), 0, -1, false); s.count(s.m.class(0), 2, 1, false) },
		"lowest count":    func(s *State) { s.tallies[0].least = 7 },
		"scope's nodes":   func(s *State) { s.countNode(1, -1) },
	} {
		t.Run(name, func(t *testing.T) {
			s := Compile(named(threeNodes(on("a1", web), on("b1", podOf("db")))))
			assert.NotPanics(t, func() { checkState(s) })
			corrupt(s)
			assert.Panics(t, func() { checkState(s) })
			s.Lift(1)
			if invariants.Enabled {
				assert.Panics(t, func() { s.Rollback(0) })
			} else {
				assert.NotPanics(t, func() { s.Rollback(0) })
			}
		})
	}
}

func TestAnIndexThatWasNotRefreshedAfterARollbackIsFound(t *testing.T) {
	s, p := withPending(threeNodes(), sized(3000, 1))
	s.Place(p, 0)
	x := NewRoomIndex(s, allNodes(s))
	s.Rollback(0)
	assert.Panics(t, func() { checkRoomIndex(x) })
	if invariants.Enabled {
		assert.Panics(t, func() { x.Find(p) })
	}
	x.Refresh(0)
	assert.NotPanics(t, func() { checkRoomIndex(x) })
}
