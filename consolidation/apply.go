package consolidation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/fit"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// NodePrices returns the price per hour, with overlays applied, of each node
// that belongs to a NodePool and is in the catalog.
func (c Cluster) NodePrices() map[string]float64 {
	prices := map[string]float64{}
	c.eachPrice(func(n *scheduling.Node, price money, known bool) {
		if known {
			prices[n.Name] = price.float()
		}
	})
	return prices
}

// eachPrice visits the nodes that belong to a pool. A cluster that Plan would refuse has none.
func (c *Cluster) eachPrice(visit func(n *scheduling.Node, price money, known bool)) {
	pools, _ := poolsOf(c)
	byName := lo.KeyBy(pools, func(p *pool) string { return p.Name })
	for i := range c.Nodes {
		n := &c.Nodes[i]
		if p := byName[n.Labels[nodepool.LabelNodePool]]; p != nil {
			if _, o := p.offeringOf(n.Labels); o != nil {
				visit(n, toMoney(o.Price), true)
			} else {
				visit(n, 0, false)
			}
		}
	}
}

// Apply returns the cluster as it is once the commands have been carried out.
// Each replacement becomes a ready node of its cheapest launch, with its
// DaemonSet pods. Moved pods keep their names and are healthy, and unplaced ones are pending.
//
// It does not check that the commands are safe. The result shares what did not change with c.
func (c Cluster) Apply(commands ...Command) (Cluster, error) {
	pools, err := poolsOf(&c)
	if err != nil {
		return Cluster{}, err
	}
	a := &application{
		before: &c, after: c,
		pools:        lo.KeyBy(pools, func(p *pool) string { return p.Name }),
		nodes:        map[string]*scheduling.Node{},
		removed:      map[string]bool{},
		claimsGone:   map[string]bool{},
		destinations: map[string]string{},
		reservations: map[reservation]int{},
	}
	for i := range c.Nodes {
		a.nodes[c.Nodes[i].Name] = &c.Nodes[i]
	}
	for i := range commands {
		if err := a.read(&commands[i]); err != nil {
			return Cluster{}, fmt.Errorf("command %s: %w", commands[i].ID, err)
		}
	}
	a.replaceNodes()
	a.movePods()
	a.after.Catalog = restocked(c.Catalog, a.reservations)
	a.after.InFlight = slices.DeleteFunc(slices.Clone(c.InFlight), func(running Command) bool {
		return slices.ContainsFunc(commands, func(done Command) bool { return identity(&done) == identity(&running) })
	})
	return a.after, nil
}

// application collects the effects of commands.
type application struct {
	before *Cluster
	after  Cluster
	pools  map[string]*pool
	nodes  map[string]*scheduling.Node

	removed, claimsGone map[string]bool
	launched            []*scheduling.Node
	claims              []nodepool.NodeClaim
	destinations        map[string]string // by pod; "" leaves it pending
	reservations        map[reservation]int
}

func (a *application) read(cmd *Command) error {
	for _, t := range targetsOf(cmd) {
		if a.claimsGone[t.NodeClaim] = true; t.Node == "" {
			continue
		}
		n := a.nodes[t.Node]
		if n == nil || a.removed[t.Node] {
			return fmt.Errorf("there is no node %q", t.Node)
		}
		a.removed[t.Node] = true
		if p := a.pools[n.Labels[nodepool.LabelNodePool]]; p != nil {
			if t, o := p.offeringOf(n.Labels); o != nil && o.CapacityType == cloudprovider.Reserved {
				a.reservations[reservationOf(t, o)]++
			}
		}
	}
	for i := range cmd.Replacements {
		if err := a.launch(&cmd.Replacements[i]); err != nil {
			return err
		}
	}
	for _, mv := range cmd.Moves {
		if a.nodes[mv.To] == nil {
			return fmt.Errorf("pod %s moves to %q, which is no node", mv.Pod, mv.To)
		}
		a.destinations[mv.Pod] = mv.To
	}
	return nil
}

func (a *application) launch(rep *Replacement) error {
	p := a.pools[rep.NodePool]
	if p == nil {
		return fmt.Errorf("there is no NodePool %q", rep.NodePool)
	}
	if a.nodes[rep.Name] != nil {
		return nil // it was in flight, and is up already
	}
	t, o := p.find(rep.Cheapest)
	if o == nil {
		return fmt.Errorf("the catalog has no %s (%s) in %s", rep.Cheapest.InstanceType, rep.Cheapest.CapacityType, rep.Cheapest.Zone)
	}
	if o.CapacityType == cloudprovider.Reserved {
		a.reservations[reservationOf(t, o)]--
	}
	n := p.newNode(rep.Name, t, o)
	n.Created = a.before.Now
	a.nodes[n.Name], a.launched, a.claimsGone[n.Name] = &n, append(a.launched, &n), true
	// With no pod event on record, the node counts as having waited out consolidateAfter.
	a.claims = append(a.claims, nodepool.NodeClaim{
		Name: n.Name, NodeName: n.Name, Labels: n.Labels, Created: n.Created, Taints: n.Taints,
		ExpireAfter:            cmp.Or(p.Template.ExpireAfter, nodepool.DefaultExpireAfter),
		TerminationGracePeriod: p.Template.TerminationGracePeriod,
	})
	return nil
}

func (a *application) replaceNodes() {
	providers, filled := map[string]bool{}, lo.Keyify(lo.Values(a.destinations))
	lowestLimits, observed := map[string]int{}, map[[2]string]scheduling.Resources{}
	typeOf := func(n *scheduling.Node) [2]string {
		return [2]string{n.Labels[nodepool.LabelNodePool], n.Labels[scheduling.LabelInstanceType]}
	}
	a.after.Nodes = nil
	for i := range a.before.Nodes {
		n := &a.before.Nodes[i]
		for driver, limit := range n.VolumeLimits {
			if lowest, ok := lowestLimits[driver]; !ok || limit < lowest {
				lowestLimits[driver] = limit
			}
		}
		if least := observed[typeOf(n)]; n.Labels[nodepool.LabelInitialized] == "true" && !n.NotReady && n.Invalid == "" {
			observed[typeOf(n)] = lo.Ternary(least == nil, n.Allocatable, lowered(least, n.Allocatable))
		}
		if !a.removed[n.Name] {
			a.after.Nodes = append(a.after.Nodes, *n)
		} else if n.ProviderID != "" {
			providers[n.ProviderID] = true
		}
	}
	// New nodes are as the planner assumed them to be.
	for _, n := range a.launched {
		n.Allocatable = lowered(n.Allocatable, observed[typeOf(n)])
		if len(lowestLimits) > 0 {
			n.VolumeLimits = lo.Assign(lowestLimits, n.VolumeLimits)
		}
		a.after.Nodes = append(a.after.Nodes, *n)
	}

	a.after.NodeClaims = nil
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

func (a *application) movePods() {
	a.after.Pods = make([]scheduling.Pod, 0, len(a.before.Pods))
	for i := range a.before.Pods {
		p := &a.before.Pods[i]
		if !a.removed[p.NodeName] {
			a.after.Pods = append(a.after.Pods, *p)
		} else if p.NeedsHome() {
			moved := *p
			moved.NodeName, moved.Unready, moved.Terminating = a.destinations[p.Key()], false, false
			moved.Phase = lo.Ternary(moved.NodeName == "", scheduling.Pending, scheduling.Running)
			a.after.Pods = append(a.after.Pods, moved)
		}
	}
	if len(a.launched) == 0 {
		return
	}
	in := fit.Input{Pods: a.before.Pods, DaemonSets: a.before.DaemonSets, Nodes: lo.ToSlicePtr(a.before.Nodes)}
	templates := fit.DaemonTemplates(in)
	for _, n := range a.launched {
		for _, p := range fit.DaemonsOn(templates, n) {
			p.Name, p.NodeName, p.Phase, p.Started = p.Owner.Name+"-"+n.Name, n.Name, scheduling.Running, a.before.Now
			p.Unready, p.Terminating = false, false
			a.after.Pods = append(a.after.Pods, p)
		}
	}
}

// restocked returns the catalog with the changes made to what remains of its reservations.
func restocked(c cloudprovider.Catalog, changes map[reservation]int) cloudprovider.Catalog {
	if len(changes) == 0 {
		return c
	}
	restock := func(types []cloudprovider.InstanceType) []cloudprovider.InstanceType {
		types = slices.Clone(types)
		for i := range types {
			t := &types[i]
			t.Offerings = slices.Clone(t.Offerings)
			for j := range t.Offerings {
				if o := &t.Offerings[j]; o.CapacityType == cloudprovider.Reserved {
					o.Remaining = max(o.Remaining+changes[reservationOf(t, o)], 0)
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
