package consolidation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// Apply returns the cluster as it is once the commands have been carried out.
// Each replacement becomes a ready node of its cheapest launch, with the
// pods that come with one. Moved pods keep their names and are healthy, and unplaced ones are pending.
//
// It does not check that the commands are safe. The result shares what did not change with c.
func (c Cluster) Apply(commands ...Command) (Cluster, error) {
	s := seriesOf(&c)
	if err := s.apply(commands); err != nil {
		return Cluster{}, err
	}
	return s.end(), nil
}

func (s *series) apply(commands []Command) error {
	c := s.now
	blueprints, err := s.blueprints(nil)
	if err != nil {
		return err
	}
	pools := snapshot.PoolsOf(c.NodePools, blueprints)
	a := &application{
		before: &c, after: &s.now,
		pools:        lo.KeyBy(pools, func(p *snapshot.Pool) string { return p.Name }),
		nodes:        lo.KeyBy(lo.ToSlicePtr(c.Nodes), func(n *scheduling.Node) string { return n.Name }),
		removed:      map[string]bool{},
		claimsGone:   map[string]bool{},
		sources:      map[string]bool{},
		destinations: map[string]string{},
		reservations: map[market.Reservation]int{},
	}
	for i := range commands {
		if err := a.read(&commands[i]); err != nil {
			return err
		}
		s.evicted += commands[i].Evictions()
	}
	comers := a.podsOfNewNodes()
	a.replaceNodes()
	for i, pods := 0, s.ownPods(); i < len(pods); i++ {
		if p := &pods[i]; a.displaces(p) {
			a.move(p)
		} else if a.removed[p.NodeName] {
			s.dropPod(i)
		}
	}
	a.after.Pods = append(a.after.Pods, comers...)
	if len(a.reservations) > 0 {
		a.after.Catalog, s.learnt = restocked(c.Catalog, a.reservations), nil
	}
	a.after.InFlight = slices.DeleteFunc(slices.Clone(c.InFlight), func(running Command) bool {
		return slices.ContainsFunc(commands, func(done Command) bool { return identity(&done) == identity(&running) })
	})
	return nil
}

// application collects the effects of commands.
type application struct {
	before, after *Cluster
	pools         map[string]*snapshot.Pool
	nodes         map[string]*scheduling.Node

	removed, claimsGone map[string]bool
	sources             map[string]bool // the nodes that moves are from
	launched            []*scheduling.Node
	claims              []nodepool.NodeClaim
	destinations        map[string]string // by pod; "" leaves it pending
	reservations        map[market.Reservation]int
}

func (a *application) read(cmd *Command) error {
	for _, t := range targetsOf(cmd) {
		a.claimsGone[t.NodeClaim] = true
		if t.Node == "" {
			continue
		}
		n := a.nodes[t.Node]
		if n == nil || a.removed[t.Node] {
			return inputErrorf("command", cmd.ID, "nodes", "there is no node %q", t.Node)
		}
		a.removed[t.Node] = true
		if p := a.poolOf(n); p != nil {
			t, o := p.OfferingOf(n)
			countReserved(a.reservations, t, o, 1)
		}
	}
	for i := range cmd.Replacements {
		if err := a.launch(&cmd.Replacements[i]); err != nil {
			return inputErrorf("command", cmd.ID, fmt.Sprintf("replacements[%d]", i), "%w", err)
		}
	}
	for _, mv := range cmd.Moves {
		starting := func(claim nodepool.NodeClaim) bool { return claim.Name == mv.To }
		switch to := a.nodes[mv.To]; {
		case to != nil:
			a.destinations[mv.Pod], a.sources[mv.From] = to.Name, true
		case cmd.Method == MethodProvision && slices.ContainsFunc(a.before.NodeClaims, starting): // the pod goes on waiting for it
		default:
			return inputErrorf("command", cmd.ID, "moves", "pod %s moves to %q, which is no node", mv.Pod, mv.To)
		}
	}
	return nil
}

func (a *application) launch(rep *Replacement) error {
	p := a.pools[rep.NodePool]
	if p == nil {
		return fmt.Errorf("there is no NodePool %q", rep.NodePool)
	}
	if n := a.nodes[cmp.Or(rep.Node, rep.Name)]; n != nil { // it was in flight, and is up already
		a.nodes[rep.Name] = n
		return nil
	}
	l, t := rep.Cheapest, p.Type(rep.Cheapest.InstanceType)
	o := market.Offering(t, cloudprovider.Offering{Zone: l.Zone, CapacityType: l.CapacityType, ReservationID: l.ReservationID})
	if o == nil {
		return fmt.Errorf("the catalog has no %s (%s) in %s", l.InstanceType, l.CapacityType, l.Zone)
	}
	countReserved(a.reservations, t, o, -1)
	custom, _ := p.Custom(rep.Labels)
	n := p.NewNode(rep.Name, t, o, custom)
	a.nodes[n.Name], a.launched, a.claimsGone[n.Name] = &n, append(a.launched, &n), true
	// The node counts as having waited out consolidateAfter: a group's by its age, and another by a claim with no pod event on record.
	n.Created = a.before.Now
	if p.IsGroup() {
		n.Created = a.waitedOut(p)
		return nil
	}
	a.claims = append(a.claims, nodepool.NodeClaim{
		Name: n.Name, NodeName: n.Name, Labels: n.Labels, Created: n.Created, Taints: n.Taints,
		ExpireAfter:            cmp.Or(p.Template.ExpireAfter, nodepool.DefaultExpireAfter),
		TerminationGracePeriod: p.Template.TerminationGracePeriod,
	})
	return nil
}

// waitedOut returns the latest time at which something can have happened on the pool's nodes that no longer holds them.
func (a *application) waitedOut(p *snapshot.Pool) time.Time {
	return a.before.Now.Add(-max(p.Disruption.ConsolidateAfter, 0))
}

func (a *application) replaceNodes() {
	providers, filled := map[string]bool{}, lo.Keyify(lo.Values(a.destinations))
	a.after.Nodes = slices.Grow([]scheduling.Node(nil), len(a.before.Nodes))
	for i := range a.before.Nodes {
		if n := &a.before.Nodes[i]; !a.removed[n.Name] {
			a.after.Nodes = append(a.after.Nodes, *n)
		} else if n.ProviderID != "" {
			providers[n.ProviderID] = true
		}
	}
	a.after.Nodes = append(a.after.Nodes, lo.FromSlicePtr(a.launched)...)

	a.after.NodeClaims = slices.Grow([]nodepool.NodeClaim(nil), len(a.before.NodeClaims))
	for _, claim := range a.before.NodeClaims {
		if a.claimsGone[claim.Name] || a.removed[claim.NodeName] || providers[claim.ProviderID] {
			continue
		}
		if lo.HasKey(filled, claim.NodeName) {
			claim.LastPodEvent, claim.Initialized = time.Time{}, time.Time{}
		}
		a.after.NodeClaims = append(a.after.NodeClaims, claim)
	}
	a.after.NodeClaims = append(a.after.NodeClaims, a.claims...)
}

// displaces reports whether the pod loses its node, or waits for one that it now gets.
func (a *application) displaces(p *scheduling.Pod) bool {
	return (a.removed[p.NodeName] || a.sources[p.NodeName] && lo.HasKey(a.destinations, p.Key())) && p.NeedsHome()
}

func (a *application) move(p *scheduling.Pod) {
	p.NodeName, p.NominatedNodeName, p.Unready, p.Terminating = a.destinations[p.Key()], "", false, false
	p.Phase = lo.Ternary(p.NodeName == "", scheduling.Pending, scheduling.Running)
	if to := a.nodes[p.NodeName]; to != nil {
		if host := a.poolOf(to); host != nil && p.Started.After(a.waitedOut(host)) {
			p.Started = a.waitedOut(host)
		}
	}
}

func (a *application) podsOfNewNodes() (pods []scheduling.Pod) {
	if len(a.launched) == 0 {
		return nil
	}
	templates := fit.DaemonTemplates(fit.Input{Pods: a.before.Pods, DaemonSets: a.before.DaemonSets, Nodes: lo.ToSlicePtr(a.before.Nodes)})
	for _, n := range a.launched {
		visible := market.AsScheduled(n)
		for _, p := range fit.DaemonsOn(templates, visible) {
			pods = append(pods, a.started(p, p.Owner.Name, n))
		}
		for _, p := range a.poolOf(n).AgentsOn(visible) {
			pods = append(pods, a.started(*p, p.Name, n))
		}
	}
	return pods
}

// started returns one of the pods that come with a new node.
func (a *application) started(p scheduling.Pod, name string, n *scheduling.Node) scheduling.Pod {
	p.Name, p.NodeName, p.Phase, p.Started = name+"-"+n.Name, n.Name, scheduling.Running, a.before.Now
	p.Unready, p.Terminating = false, false
	if p.Owner.Kind == scheduling.KindNode {
		p.Owner.Name = n.Name
	}
	return p
}

func (a *application) poolOf(n *scheduling.Node) *snapshot.Pool {
	return a.pools[n.Labels[nodepool.LabelNodePool]]
}

func countReserved(counts map[market.Reservation]int, t *cloudprovider.InstanceType, o *cloudprovider.Offering, delta int) {
	if r, reserved := market.ReservationOf(t, o); reserved {
		counts[r] += delta
	}
}

// restocked returns the catalog with the changes made to what remains of its reservations.
func restocked(c cloudprovider.Catalog, changes map[market.Reservation]int) cloudprovider.Catalog {
	if len(changes) == 0 {
		return c
	}
	restock := func(types []cloudprovider.InstanceType) []cloudprovider.InstanceType {
		types = slices.Clone(types)
		for i := range types {
			t := &types[i]
			t.Offerings = slices.Clone(t.Offerings)
			for j := range t.Offerings {
				if r, reserved := market.ReservationOf(t, &t.Offerings[j]); reserved {
					t.Offerings[j].Remaining = max(t.Offerings[j].Remaining+changes[r], 0)
				}
			}
		}
		return types
	}
	c.InstanceTypes, c.ByPool = restock(c.InstanceTypes), maps.Clone(c.ByPool)
	for name, types := range c.ByPool {
		c.ByPool[name] = restock(types)
	}
	return c
}
