package snapshot

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/internal/parallel"
)

// resident is what a pod means for the removal of its node.
type resident struct {
	cost              float64
	age               time.Duration
	mover, expendable bool
	remarks           *remarks // nil for most
}

// remarks are the ways in which a pod keeps its node.
type remarks struct {
	protected                      [2]*refusal.Refusal
	unevictable, unsafe, immovable *refusal.Refusal
	fault, budgetFault             string
	ofControlPlane                 bool
}

// readPods returns a resident for each PodID, unless time runs out. In the order of their nodes, the pods take twice as long to read.
func (s *Snapshot) readPods() []resident {
	residents, pods := make([]resident, s.Model.NumPods()), s.Model.AsGiven()
	parallel.Ranges(len(pods), podsPerLook, func(from, to int) {
		if !s.Clock.Overdue() {
			for _, p := range pods[from:to] {
				residents[p] = s.readPod(p)
			}
		}
	})
	return residents
}

func (s *Snapshot) readPod(p fit.PodID) (r resident) {
	obj, home := s.Model.Pod(p), s.Model.Home(p)
	var m remarks
	if obj.Invalid != "" || s.Model.Fault(p) != nil {
		m.fault = fmt.Sprintf("Pod %s: %s", obj.Key(), cmp.Or(obj.Invalid, fmt.Sprint(s.Model.Fault(p))))
	}
	pdbs := s.Model.Watches(p)
	for _, i := range pdbs {
		m.budgetFault = cmp.Or(m.budgetFault, s.PDBs[i].fault)
	}
	m.protected[0], m.unevictable = Protection(obj, s.Cluster.Now), s.evictionRefusal(p)
	if !obj.NeedsHome() {
		m.ofControlPlane = nodelabel.OfControlPlane(obj)
	} else if home != fit.Nowhere {
		n := s.Nodes[home]
		if !s.EvictUnsafePods {
			if m.protected[1] = SafeToEvictProtection(obj); m.protected[1] == nil {
				m.unsafe = hazard(obj, n, len(pdbs) > 0)
			}
		}
		r = resident{cost: evictionCost(obj), age: s.Cluster.Now.Sub(obj.Started), mover: !n.abandons(obj), expendable: n.abandons(obj)}
		if r.mover && obj.Unsupported != "" {
			m.immovable = refusal.OfPod(refusal.Unsupported, obj, "cannot be moved safely: %s", obj.Unsupported)
		}
	}
	if m != (remarks{}) {
		r.remarks = lo.ToPtr(m)
	}
	return r
}

// enter adds a resident to its node, but for its fault.
func (n *Node) enter(p fit.PodID, r resident) {
	if r.mover {
		n.Movers, n.DisruptionCost = append(n.Movers, p), n.DisruptionCost+r.cost
	} else if r.expendable {
		n.Expendable = append(n.Expendable, p)
	}
	if m := r.remarks; m != nil {
		add := func(list *[]*refusal.Refusal, reasons ...*refusal.Refusal) {
			*list = append(*list, lo.Compact(reasons)...)
		}
		add(&n.Protected, m.protected[:]...)
		add(&n.Unevictable, m.unevictable)
		add(&n.Unsafe, m.unsafe)
		add(&n.Immovable, m.immovable)
		n.Fault, n.ControlPlane = cmp.Or(n.Fault, m.budgetFault), n.ControlPlane || m.ofControlPlane
	}
}

// enterResidents works out what each node's pods mean for its removal.
func (s *Snapshot) enterResidents(residents []resident) {
	movers := make([]fit.PodID, len(residents))
	for _, n := range s.Nodes {
		first, end := s.Model.Residents(n.ID)
		n.Movers, n.DisruptionCost, n.ControlPlane = movers[first:first:end], 1, nodelabel.MarksControlPlane(n.Node)
		for p := first; p < end; p++ {
			n.enter(p, residents[p])
		}
		faults := faultsOf(residents[first:end])
		if s.Model.Overloaded(n.ID) {
			faults = append(faults, fmt.Sprintf("Node %s: its pods ask for more than can be added up", n.Name))
		}
		n.Fault, s.Warnings = cmp.Or(n.Fault, lo.FirstOrEmpty(faults)), append(s.Warnings, faults...)
		if n.Claim.Name == "" { // else the claim tells when a pod last came
			for _, p := range n.Evicted() {
				n.lastArrival = lo.Latest(n.lastArrival, s.Model.Pod(p).Started)
			}
		}
	}
	first, end := s.Model.Residents(fit.Nowhere)
	s.Warnings = append(s.Warnings, faultsOf(residents[first:end])...)
	s.findSharedDisks()
	s.Zonal = lo.Filter(s.Nodes, func(n *Node, _ int) bool { return slices.ContainsFunc(n.Movers, s.Model.Zonal) })
	s.Sites = lo.FilterSliceToMap(s.Nodes, func(n *Node) (fit.SiteID, bool, bool) { return s.Model.Site(s.Initial.Kind(n.ID)), true, n.Initialized })
}

func faultsOf(residents []resident) (faults []string) {
	for _, r := range residents {
		if r.remarks != nil && r.remarks.fault != "" {
			faults = append(faults, r.remarks.fault)
		}
	}
	return faults
}

// Residents returns all the pods on a node, or for fit.Nowhere the pending ones.
func (s *Snapshot) Residents(n fit.NodeID) []fit.PodID {
	first, end := s.Model.Residents(n)
	return lo.RangeFrom(first, int(end-first))
}
