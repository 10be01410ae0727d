package snapshot

import (
	"slices"
	"time"
)

const (
	// turnoverHours is how far back the pods' start times are read. The median hour counts, so that one rollout or one drain is no trend.
	turnoverHours = 6
	// briskTurnover is the share of all pods that starts in an hour, in a cluster that follows a daily curve.
	briskTurnover = 0.01
)

// measureTurnover tells from the movers' start times how fast pods come and go.
func (s *Snapshot) measureTurnover(residents []resident) {
	var started [turnoverHours]int
	movers := 0
	for _, r := range residents {
		if r.mover {
			if movers++; r.age >= 0 && r.age < turnoverHours*time.Hour {
				started[r.age/time.Hour]++
			}
		}
	}
	slices.Sort(started[:])
	s.Turnover = min(float64(started[(turnoverHours-1)/2])/float64(max(movers, 1))/briskTurnover, 1)
}
