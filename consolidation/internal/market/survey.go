package market

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// A witness is a running node, taken as evidence of what its pool launches.
type witness struct {
	*scheduling.Node
	of    *Blueprint                  // its own pool's
	claim *nodepool.NodeClaim         // never nil
	typ   *cloudprovider.InstanceType // nil if the catalog lacks it
	tied  []*scheduling.Pod           // that live and die with it
	// outdated means that its pool would launch it otherwise now.
	outdated bool
}

// within returns the value that puts the witness in a scope.
func (w *witness) within(scope nodelabel.Scope) string {
	o := boughtAs(w.Node)
	if w.typ == nil {
		return scopeValue(scope, nodelabel.InstanceType(w.Node), &o)
	}
	return scopeValue(scope, w.typ.Name, &o)
}

func scopeValue(scope nodelabel.Scope, instanceType string, o *cloudprovider.Offering) string {
	switch {
	case scope == nodelabel.PerType:
		return instanceType
	case scope == nodelabel.PerZone && o != nil:
		return o.Zone
	case scope == nodelabel.PerCapacityType && o != nil:
		return string(CapacityType(o))
	}
	return ""
}

// survey is what all pools learn from.
type survey struct {
	*Input
	witnesses []*witness // by name
	byPool    map[*Blueprint][]*witness
	// lowestVolumeLimits is by CSI driver, over all nodes.
	lowestVolumeLimits map[string]int
	driverZoneKeys     []string // those that some witness has
	daemonSets         map[owner]*scheduling.Pod
	asked              func() askedLabels
}

type owner struct {
	namespace string
	scheduling.Owner
}

func takeSurvey(in *Input, blueprints []*Blueprint) *survey {
	s := &survey{Input: in, lowestVolumeLimits: map[string]int{}, daemonSets: map[owner]*scheduling.Pod{}}
	s.asked = sync.OnceValue(func() askedLabels { return labelsAskedBy(in.Pods) })
	for i := range in.DaemonSets {
		ds := &in.DaemonSets[i]
		s.daemonSets[owner{ds.Namespace, scheduling.Owner{Kind: scheduling.KindDaemonSet, Name: ds.Name}}] = &ds.Template
	}
	for i := range in.Nodes {
		lowerLimits(s.lowestVolumeLimits, in.Nodes[i].VolumeLimits)
	}
	s.findWitnesses(lo.KeyBy(blueprints, func(b *Blueprint) string { return b.pool.Name }))
	s.byPool = lo.GroupBy(s.witnesses, func(w *witness) *Blueprint { return w.of })
	s.driverZoneKeys = lo.Filter(nodelabel.DriverZoneKeys, func(key string, _ int) bool {
		return slices.ContainsFunc(s.witnesses, func(w *witness) bool { return w.Labels[key] != "" })
	})
	return s
}

// findWitnesses takes the nodes that are up and sound, but for the control plane's, which are like no other.
func (s *survey) findWitnesses(pools map[string]*Blueprint) {
	byName, byProviderID := make(map[string]*witness, len(s.Nodes)), make(map[string]*witness, len(s.Nodes))
	noClaim := &nodepool.NodeClaim{}
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if b := pools[n.Labels[nodepool.LabelNodePool]]; b != nil && canWitness(n, b.pool) {
			w := &witness{Node: n, of: b, claim: noClaim}
			w.typ, _ = b.OfferingOf(n)
			byName[n.Name], byProviderID[n.ProviderID] = w, w
		}
	}
	delete(byProviderID, "")
	for i := range s.NodeClaims {
		claim := &s.NodeClaims[i]
		if w := cmp.Or(byProviderID[claim.ProviderID], byName[claim.NodeName]); w != nil && (w.claim == noClaim || claim.Name < w.claim.Name) {
			w.claim = claim
		}
	}
	if s.abandoned() {
		return
	}
	for i := range s.Pods {
		if p := &s.Pods[i]; p.TiedToNode() && !p.Finished() && byName[p.NodeName] != nil {
			byName[p.NodeName].tied = append(byName[p.NodeName].tied, p)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if w := byName[name]; !s.abandoned() && !slices.ContainsFunc(w.tied, nodelabel.OfControlPlane) {
			w.outdated = w.claim.Drifted || w.of.Drift(w.Node) != ""
			s.witnesses = append(s.witnesses, w)
		}
	}
}

func canWitness(n *scheduling.Node, pool *nodepool.NodePool) bool {
	up := !n.NotReady && (pool.IsGroup() || n.Labels[nodepool.LabelInitialized] == "true")
	return up && n.Invalid == "" && n.Allocatable.Validate() == nil && !n.Unmanaged && !nodelabel.MarksControlPlane(n)
}

// evidence is the witnesses that one pool learns from.
type evidence struct {
	witnesses []*witness
	byType    map[string][]*witness
	// Borrowed witnesses, of other pools, and outdated ones may be unlike what the pool launches now.
	borrowed, outdated bool
}

// evidenceFor returns the best that the pool has: its own nodes, else those of
// the pools that share its node class; and of either, outdated ones only if all are.
func (s *survey) evidenceFor(b *Blueprint) evidence {
	witnesses := s.byPool[b]
	if class := b.template.NodeClass; len(witnesses) == 0 && class.Name != "" {
		witnesses = lo.Filter(s.witnesses, func(w *witness, _ int) bool { return w.of.template.NodeClass == class })
	}
	if len(witnesses) == 0 {
		return evidence{}
	}
	witnesses = lo.CoalesceSliceOrEmpty(lo.Reject(witnesses, func(w *witness, _ int) bool { return w.outdated }), witnesses)
	byType := lo.GroupBy(witnesses, func(w *witness) string { return w.within(nodelabel.PerType) })
	return evidence{witnesses, byType, witnesses[0].of != b, witnesses[0].outdated}
}

// onAll returns what every witness has, in the first one's order.
func onAll[T comparable](witnesses []*witness, of func(*witness) []T) []T {
	if len(witnesses) == 0 || len(of(witnesses[0])) == 0 {
		return nil
	}
	return lo.Filter(of(witnesses[0]), func(item T, _ int) bool {
		return lo.EveryBy(witnesses, func(w *witness) bool { return slices.Contains(of(w), item) })
	})
}
