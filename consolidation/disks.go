package consolidation

import (
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// A sharedDisk attaches to one node at a time, and has several pods. kube-scheduler has no
// filter for that: it would part them, and all but those on one node would never start.
type sharedDisk struct {
	name string
	pods []fit.PodID
}

// findSharedDisks keeps the nodes of such pods, unless the caller can move them as one.
func (r *run) findSharedDisks() {
	users := map[string][]fit.PodID{}
	for p := range fit.PodID(r.model.NumPods()) {
		obj := r.model.Pod(p)
		for _, v := range obj.Volumes {
			if v.ReadWriteOnce && v.Name != "" && (obj.NeedsHome() || obj.TiedToNode()) && !slices.Contains(users[v.Name], p) {
				users[v.Name] = append(users[v.Name], p)
			}
		}
	}
	r.sharedDisks = map[fit.PodID][]sharedDisk{}
	for _, name := range slices.Sorted(maps.Keys(lo.PickBy(users, func(_ string, pods []fit.PodID) bool { return len(pods) > 1 }))) {
		disk := sharedDisk{name, users[name]}
		obstacle := r.obstacleToMoving(disk)
		for _, p := range disk.pods {
			r.sharedDisks[p] = append(r.sharedDisks[p], disk)
			if home := r.model.Home(p); obstacle != "" && home != fit.Nowhere && slices.Contains(r.nodes[home].movers, p) {
				r.nodes[home].sharing = append(r.nodes[home].sharing, r.parted(p, disk, obstacle))
			}
		}
	}
}

// obstacleToMoving says why the disk's pods cannot be moved together, or returns "".
func (r *run) obstacleToMoving(disk sharedDisk) string {
	home, covered := r.model.Home(disk.pods[0]), map[int32]int{}
	for _, p := range disk.pods {
		if r.model.Home(p) != home || home == fit.Nowhere || !slices.Contains(r.nodes[home].movers, p) {
			return "which would not move with it"
		}
		r.countCovered(covered, p)
	}
	if r.predicts() {
		return "from which kube-scheduler could part it"
	}
	for i, pods := range covered {
		if pods > r.pdbs[i].status.DisruptionsAllowed { // the first to go would wait for the disk, and the others for it
			return "and a PodDisruptionBudget does not let them go at once"
		}
	}
	return ""
}

// partingRefusal says which pod the draft sends elsewhere than another on its disk, or returns nil.
func (r *run) partingRefusal(d *draft) *refusal {
	if len(r.sharedDisks) == 0 {
		return nil
	}
	for _, mv := range d.change.Moves {
		for _, disk := range r.sharedDisks[mv.Pod] {
			if !lo.EveryBy(disk.pods, func(p fit.PodID) bool { return slices.Contains(d.change.Moves, fit.Move{Pod: p, To: mv.To}) }) {
				why := r.parted(mv.Pod, disk, "and no one node was found for them")
				why.homeless = &mv.Pod
				return why
			}
		}
	}
	return nil
}

func (r *run) parted(p fit.PodID, disk sharedDisk, obstacle string) *refusal {
	other := r.model.Pod(lo.Without(disk.pods, p)[0])
	return refusePod(CodeSharedDisk, r.model.Pod(p), "shares the ReadWriteOnce volume %s with %s, %s", disk.name, other.Key(), obstacle)
}
