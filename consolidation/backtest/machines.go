package backtest

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// spotNotice is how long EC2 lets a spot node drain before it takes it back.
const spotNotice = 2 * time.Minute

// machine is what the cloud knows of a node. A zero time is never.
type machine struct {
	boots, expires, reclaimed time.Time
	// stops is when a node that is being deleted goes, whatever is left on it.
	stops time.Time
	// interrupted means that its drain is none of the autoscaler's doing.
	interrupted    bool
	evictedDaemons []scheduling.Pod
}

func (f *fleet) reached(t time.Time) bool { return !t.IsZero() && !f.Now.Before(t) }

// adoptMachines takes over the nodes that the cluster has at the start.
func (f *fleet) adoptMachines() {
	byProviderID := lo.SliceToMap(f.Nodes, func(n scheduling.Node) (string, string) { return n.ProviderID, n.Name })
	delete(byProviderID, "")
	f.NodeClaims = lo.FilterMap(f.NodeClaims, func(c nodepool.NodeClaim, _ int) (nodepool.NodeClaim, bool) {
		c.NodeName = cmp.Or(byProviderID[c.ProviderID], c.NodeName)
		return c, f.node(c.NodeName) != nil
	})
	for _, n := range lo.ToSlicePtr(f.Nodes) {
		m := f.adopt(n)
		pool, pooled := lo.Find(f.NodePools, func(p nodepool.NodePool) bool { return p.Name == n.Labels[nodepool.LabelNodePool] })
		switch {
		case nodepool.Leaving(n) || lo.FromPtr(f.claimOf(n.Name)).Deleting:
			m.interrupted = true
			f.delete(n, false)
		case pooled && !pool.IsGroup() && n.Labels[nodepool.LabelInitialized] != "true":
			n.Taints = lo.Reject(lo.Without(n.Taints, pool.Template.StartupTaints...), func(t scheduling.Taint, _ int) bool { return nodelabel.StateTaint(t.Key) })
			n.NotReady, m.boots = true, f.Now.Add(f.options.LaunchTime)
		}
	}
}

// adopt decides the machine's fate.
func (f *fleet) adopt(n *scheduling.Node) *machine {
	m := &machine{}
	if claim := f.claimOf(n.Name); claim != nil && claim.ExpireAfter > 0 && !claim.Created.IsZero() {
		m.expires = claim.Created.Add(claim.ExpireAfter)
	}
	if n.Labels[nodepool.LabelCapacityType] == string(cloudprovider.Spot) && f.load.Interruptions > 0 {
		if lifetime := randomFor(f.load.Seed, "node", n.Name).ExpFloat64() / f.load.Interruptions * float64(day); lifetime < float64(f.load.For) {
			m.reclaimed = f.Now.Add(time.Duration(lifetime))
		}
	}
	f.machines[n.Name] = m
	return m
}

// claimOf returns nil if the node has none.
func (f *fleet) claimOf(node string) *nodepool.NodeClaim {
	for i := range f.NodeClaims {
		if f.NodeClaims[i].NodeName == node {
			return &f.NodeClaims[i]
		}
	}
	return nil
}

// launch adds nodes that are paid for at once, and ready later.
func (f *fleet) launch(replacements []consolidation.Replacement) error {
	replacements = lo.Reject(replacements, func(r consolidation.Replacement, _ int) bool { return lo.HasKey(f.machines, r.Name) })
	if len(replacements) == 0 {
		return nil
	}
	if err := f.apply(consolidation.Command{Replacements: replacements}); err != nil {
		return err
	}
	for _, n := range lo.ToSlicePtr(f.Nodes) {
		if !lo.HasKey(f.machines, n.Name) {
			n.Created, n.NotReady, n.Labels = f.Now, true, lo.OmitByKeys(n.Labels, []string{nodepool.LabelInitialized})
			f.adopt(n).boots = f.Now.Add(f.options.LaunchTime)
			f.counts.Launches++
		}
	}
	return nil
}

// apply has the planner's model add or remove nodes, with their claims, daemons and reservations.
func (f *fleet) apply(c consolidation.Command) error {
	after, err := f.Apply(c)
	if err == nil {
		f.Cluster, f.billed, f.stirred = after, nil, true
	}
	return err
}

// delete begins the node's end.
func (f *fleet) delete(n *scheduling.Node, force bool) {
	m, claim := f.machines[n.Name], f.claimOf(n.Name)
	if force {
		m.stops = f.Now
	} else if claim != nil && claim.TerminationGracePeriod != nil && m.stops.IsZero() {
		m.stops = f.Now.Add(*claim.TerminationGracePeriod)
	}
	n.Deleting, f.billed = true, nil
}

// runMachines starts and interrupts the machines whose time has come, and drains and stops those that are deleted.
func (f *fleet) runMachines() error {
	var stopped []string
	for _, n := range lo.ToSlicePtr(f.Nodes) {
		m := f.machines[n.Name]
		if f.reached(m.boots) {
			f.boot(n, m)
		}
		if !n.Deleting && (f.reached(m.expires) || f.reached(m.reclaimed)) {
			m.interrupted = true
			f.counts.Interruptions++
			f.delete(n, false)
		}
		if n.Deleting && f.drain(n, m) {
			stopped = append(stopped, n.Name)
		}
	}
	if len(stopped) == 0 {
		return nil
	}
	for _, p := range f.podsWhere(func(p *scheduling.Pod) bool { return !p.TiedToNode() && slices.Contains(stopped, p.NodeName) }) {
		f.displace(p, "")
	}
	f.endPods(func(p *scheduling.Pod) bool { return slices.Contains(stopped, p.NodeName) })
	f.machines = lo.OmitByKeys(f.machines, stopped)
	return f.apply(consolidation.Command{Nodes: stopped})
}

func (f *fleet) boot(n *scheduling.Node, m *machine) {
	m.boots, n.NotReady, f.stirred = time.Time{}, false, true
	n.Labels = lo.Assign(n.Labels, map[string]string{nodepool.LabelInitialized: "true"})
	if claim := f.claimOf(n.Name); claim != nil {
		claim.Initialized = f.Now
	}
}

// drain evicts what it can, and reports whether the machine stops now.
func (f *fleet) drain(n *scheduling.Node, m *machine) (stops bool) {
	left := f.podsWhere(func(p *scheduling.Pod) bool { return p.NodeName == n.Name && !p.TiedToNode() })
	for _, p := range left {
		if snapshot.Protection(p, f.Now) == nil {
			f.evict(p, "")
		}
	}
	return len(left) == 0 || f.reached(m.stops) || !m.reclaimed.IsZero() && f.reached(m.reclaimed.Add(spotNotice))
}
