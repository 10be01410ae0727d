package snapshot

import (
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
)

// SharedDisk attaches to one node at a time, and has several pods. kube-scheduler has no
// filter for that: it would part them, and all but those on one node would never start.
type SharedDisk struct {
	Name string
	Pods []fit.PodID
}

// Parted says that the pod cannot be moved without the disk's others.
func (d SharedDisk) Parted(m *fit.Model, p fit.PodID, obstacle string) *refusal.Refusal {
	return refusal.OfHomeless(refusal.SharedDisk, m, p, "shares the ReadWriteOnce volume %s with %s, %s",
		d.Name, m.Pod(lo.Without(d.Pods, p)[0]).Key(), obstacle)
}

// findSharedDisks keeps the nodes of such pods, unless the caller can move them as one.
func (s *Snapshot) findSharedDisks() {
	users := map[string][]fit.PodID{}
	for _, p := range s.Model.WithVolumes() {
		obj := s.Model.Pod(p)
		for _, v := range obj.Volumes {
			if v.ReadWriteOnce && v.Name != "" && (obj.NeedsHome() || obj.TiedToNode()) && !slices.Contains(users[v.Name], p) {
				users[v.Name] = append(users[v.Name], p)
			}
		}
	}
	maps.DeleteFunc(users, func(_ string, pods []fit.PodID) bool { return len(pods) < 2 })
	s.SharedDisks = map[fit.PodID][]SharedDisk{}
	for _, name := range slices.Sorted(maps.Keys(users)) {
		disk := SharedDisk{name, users[name]}
		obstacle := s.obstacleToMoving(disk)
		for _, p := range disk.Pods {
			s.SharedDisks[p] = append(s.SharedDisks[p], disk)
			if obstacle != "" && s.IsMover(p) {
				home := s.Nodes[s.Model.Home(p)]
				home.Immovable = append(home.Immovable, disk.Parted(s.Model, p, obstacle))
			}
		}
	}
}

// IsMover reports whether the pod is on a node, and needs a home if that goes.
func (s *Snapshot) IsMover(p fit.PodID) bool {
	home := s.Model.Home(p)
	return home != fit.Nowhere && slices.Contains(s.Nodes[home].Movers, p)
}

// obstacleToMoving says why the disk's pods cannot be moved together, or returns "".
func (s *Snapshot) obstacleToMoving(disk SharedDisk) string {
	switch {
	case !lo.EveryBy(disk.Pods, func(p fit.PodID) bool { return s.IsMover(p) && s.Model.Home(p) == s.Model.Home(disk.Pods[0]) }):
		return "which would not move with it"
	case s.Predicts:
		return "from which kube-scheduler could part it"
	case len(s.Paced(disk.Pods)) > 0: // the first to go would wait for the disk, and the others for it
		return "and a PodDisruptionBudget does not let them go at once"
	}
	return ""
}
