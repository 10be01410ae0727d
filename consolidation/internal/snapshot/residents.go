package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/internal/parallel"
)

// readResidents works out what each node's pods mean for its removal, and returns by node what is wrong with them.
func (s *Snapshot) readResidents() (faults [][]string) {
	movers, faults := make([]fit.PodID, s.Model.NumPods()), make([][]string, len(s.Nodes))
	parallel.For(len(s.Nodes), parallel.Workers(len(s.Nodes)), func(_, i int) {
		if s.Clock.Overdue() {
			return
		}
		n := s.Nodes[i]
		first, end := s.Model.Residents(n.ID)
		n.Movers, n.DisruptionCost, n.ControlPlane = movers[first:first:end], 1, nodelabel.MarksControlPlane(n.Node)
		for p := first; p < end; p++ { // a short loop of its own fetches the pods from memory side by side
			faults[i] = appendFault(faults[i], s.Model, p)
		}
		for p := first; p < end; p++ {
			s.readResident(n, p)
		}
	})
	return faults
}

// sumUpResidents is the part of that which needs all nodes, or the initial state.
func (s *Snapshot) sumUpResidents(faults [][]string) {
	for i, n := range s.Nodes {
		if s.Model.Overloaded(n.ID) {
			faults[i] = append(faults[i], fmt.Sprintf("Node %s: its pods ask for more than can be added up", n.Name))
		}
		n.Fault = cmp.Or(n.Fault, lo.FirstOrEmpty(faults[i]))
	}
	s.Warnings = append(s.Warnings, lo.Flatten(faults)...)
	for _, p := range s.Residents(fit.Nowhere) {
		s.Warnings = appendFault(s.Warnings, s.Model, p)
	}
	s.findSharedDisks()
	s.Zonal = lo.Filter(s.Nodes, func(n *Node, _ int) bool { return slices.ContainsFunc(n.Movers, s.Model.Zonal) })
	s.Sites = lo.FilterSliceToMap(s.Nodes, func(n *Node) (fit.SiteID, bool, bool) { return s.Model.Site(s.Initial.Kind(n.ID)), true, n.Initialized })
}

func appendFault(faults []string, m *fit.Model, p fit.PodID) []string {
	if obj := m.Pod(p); obj.Invalid != "" || m.Fault(p) != nil {
		return append(faults, fmt.Sprintf("Pod %s: %s", obj.Key(), cmp.Or(obj.Invalid, fmt.Sprint(m.Fault(p)))))
	}
	return faults
}

func (s *Snapshot) readResident(n *Node, p fit.PodID) {
	obj, pdbs := s.Model.Pod(p), s.Model.Watches(p)
	for _, i := range pdbs {
		n.Fault = cmp.Or(n.Fault, s.PDBs[i].fault)
	}
	if why := Protection(obj, s.Cluster.Now); why != nil {
		n.Protected = append(n.Protected, why)
	}
	if why := s.evictionRefusal(p); why != nil {
		n.Unevictable = append(n.Unevictable, why)
	}
	if !obj.NeedsHome() {
		n.ControlPlane = n.ControlPlane || nodelabel.OfControlPlane(obj)
		return
	}
	if why := SafeToEvictProtection(obj); why != nil && !s.EvictUnsafePods {
		n.Protected = append(n.Protected, why)
	} else if why := hazard(obj, n, len(pdbs) > 0); why != nil && !s.EvictUnsafePods {
		n.Unsafe = append(n.Unsafe, why)
	}
	if obj.Started.After(n.lastArrival) {
		n.lastArrival = obj.Started
	}
	if n.abandons(obj) {
		n.Expendable = append(n.Expendable, p)
		return
	}
	n.Movers = append(n.Movers, p)
	n.DisruptionCost += evictionCost(obj)
	if obj.Unsupported != "" {
		n.Immovable = append(n.Immovable, refusal.OfPod(refusal.Unsupported, obj, "cannot be moved safely: %s", obj.Unsupported))
	}
}

// Residents returns all the pods on a node, or for fit.Nowhere the pending ones.
func (s *Snapshot) Residents(n fit.NodeID) []fit.PodID {
	first, end := s.Model.Residents(n)
	return lo.RangeFrom(first, int(end-first))
}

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
