package consolidation

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// node is a node of the cluster, or one that is on its way: a NodeClaim or a running command's replacement.
type node struct {
	*scheduling.Node
	id    fit.NodeID
	pool  *pool               // nil if it is unmanaged
	claim *nodepool.NodeClaim // never nil; empty if it has none

	instanceType *cloudprovider.InstanceType
	offering     *cloudprovider.Offering // nil if its price is unknown
	price        money
	spot         bool

	virtual     bool     // there is no Node yet
	launchedBy  *Command // the running command that it is a replacement of
	commanded   bool     // a running command removes it
	unbought    bool     // it is a replacement whose offering is still open
	ownLaunch   bool     // it is a replacement of the command being validated
	initialized bool
	deleting    bool
	fault       string // why it, its pool, its pods or their PDBs could not be read
	drift       string // why it has drifted
	reliefFor   *node  // a dearer node whose pods it could take, if it is empty and paid for

	inspection
	standing
}

// standing is what becomes of a node in the course of a plan.
type standing struct {
	nominated string   // why its room is spoken for
	closed    bool     // it must receive no pods
	avoided   bool     // a later plan is likely to remove it
	removal   *command // that removes it
	arrivals  int      // pods that accepted commands move here
	closest   *refusal // of the attempts to remove it, the one that came nearest
}

func (n *node) created() time.Time { return cmp.Or(n.claim.Created, n.Created) }

// quietSince is when consolidateAfter starts to count. Without a claim, only the pods that came have left a trace.
func (n *node) quietSince() time.Time {
	if n.claim.Name == "" {
		return lo.Latest(n.Created, n.lastArrival)
	}
	return cmp.Or(n.claim.LastPodEvent, n.claim.Initialized)
}

// costless reports whether the node is paid for anyway, so that to remove it saves nothing.
func (n *node) costless() bool { return n.offering != nil && n.price == 0 }

func (n *node) unreachable() bool {
	return n.NotReady && slices.ContainsFunc(n.Taints, func(t scheduling.Taint) bool { return t.Key == "node.kubernetes.io/unreachable" })
}

// lifeLeft returns the time until the node expires, if it ever does.
func (n *node) lifeLeft(now time.Time) (left time.Duration, expires bool) {
	if n.claim.ExpireAfter <= 0 || n.claim.Created.IsZero() {
		return 0, false
	}
	return n.claim.Created.Add(n.claim.ExpireAfter).Sub(now), true
}

// expiring reports whether the node is in the last hour, or the last hundredth, of its life.
// For short-lived nodes the window shrinks to a quarter.
func (n *node) expiring(now time.Time) bool {
	left, expires := n.lifeLeft(now)
	return expires && left < min(max(time.Hour, n.claim.ExpireAfter/100), n.claim.ExpireAfter/4)
}

func (r *run) readNodes() error {
	c := r.cluster
	r.nodeByName = make(map[string]*node, len(c.Nodes))
	all, none := make([]node, len(c.Nodes)), &nodepool.NodeClaim{}
	for i := range c.Nodes {
		n := &all[i]
		n.Node, n.claim = &c.Nodes[i], none
		if n.Name == "" || r.nodeByName[n.Name] != nil {
			return fmt.Errorf("node name %q is empty or used twice", n.Name)
		}
		r.nodeByName[n.Name], r.nodes = n, append(r.nodes, n)
	}
	slices.SortFunc(r.nodes, func(a, b *node) int { return strings.Compare(a.Name, b.Name) })
	for _, claim := range r.matchClaims() {
		r.addStartingNode(claim)
	}
	r.readInFlight()
	for i, n := range r.nodes {
		n.id = fit.NodeID(i)
		r.describe(n)
	}
	return nil
}

// matchClaims gives nodes their claims, and returns the claims that have no node.
func (r *run) matchClaims() (unmatched []*nodepool.NodeClaim) {
	byProviderID := make(map[string]*node, len(r.nodes))
	for _, n := range r.nodes {
		if n.ProviderID != "" {
			byProviderID[n.ProviderID] = n
		}
	}
	claims := make([]*nodepool.NodeClaim, len(r.cluster.NodeClaims))
	for i := range claims {
		claims[i] = &r.cluster.NodeClaims[i]
	}
	slices.SortFunc(claims, func(a, b *nodepool.NodeClaim) int { return strings.Compare(a.Name, b.Name) })
	for _, claim := range claims {
		switch n := cmp.Or(byProviderID[claim.ProviderID], r.nodeByName[claim.NodeName]); {
		case n == nil:
			unmatched = append(unmatched, claim)
		case n.claim.Name != "":
			n.fault = fmt.Sprintf("Node %s: it has two NodeClaims, %s and %s", n.Name, n.claim.Name, claim.Name)
			r.warnf("%s", n.fault)
		default:
			n.claim = claim
		}
	}
	return unmatched
}

// startingPrefix keeps the names of nodes to come apart from those that pods can be bound to.
const startingPrefix = "(starting) "

// addStartingNode stands in for the node that a claim will have, as far as that is known.
func (r *run) addStartingNode(claim *nodepool.NodeClaim) *node {
	obj := &scheduling.Node{Labels: maps.Clone(claim.Labels), Taints: claim.Taints}
	if p := r.poolByName[claim.Labels[nodepool.LabelNodePool]]; p != nil {
		if t, o := p.OfferingOf(obj); o != nil {
			*obj = p.NewNode(claim.Name, t, o, p.Customs()[0])
			maps.Copy(obj.Labels, claim.Labels)
		}
	}
	if len(claim.Allocatable) > 0 {
		obj.Allocatable, obj.Capacity = claim.Allocatable, claim.Capacity
	}
	if obj.Name = startingPrefix + claim.Name; obj.Labels != nil {
		obj.Labels[scheduling.LabelHostname] = obj.Name
	}
	n := &node{Node: obj, claim: claim, virtual: true}
	r.nodes = append(r.nodes, n)
	return n
}

func (r *run) describe(n *node) {
	if n.closed = n.Unmanaged; !n.Unmanaged {
		n.pool = r.poolByName[n.Labels[nodepool.LabelNodePool]]
	}
	n.spot = n.Labels[nodepool.LabelCapacityType] == string(cloudprovider.Spot)
	drained := slices.ContainsFunc(n.Taints, func(t scheduling.Taint) bool {
		return t.Key == nodepool.TaintDisrupted || t.Key == nodepool.TaintToBeDeleted
	})
	n.deleting = (n.deleting || n.Deleting || n.claim.Deleting || drained) && !r.resumes(n)
	if err := errors.Join(n.Allocatable.Validate(), n.Capacity.Validate()); n.Invalid != "" || err != nil {
		n.fault = fmt.Sprintf("Node %s: %s", n.Name, cmp.Or(n.Invalid, fmt.Sprint(err)))
		r.warnf("%s", n.fault)
	}
	if n.claim.Invalid != "" {
		n.fault = fmt.Sprintf("NodeClaim %s: %s", n.claim.Name, n.claim.Invalid)
		r.warnf("%s", n.fault)
	}

	p := n.pool
	if p == nil {
		// A node of a pool that the snapshot lacks can still say that it is starting.
		n.initialized = !n.virtual && (n.Labels[nodepool.LabelNodePool] == "" || n.Labels[nodepool.LabelInitialized] == "true")
		return
	}
	p.nodes, n.fault = append(p.nodes, n), cmp.Or(p.fault, n.fault)
	n.initialized = !n.virtual && (n.Labels[nodepool.LabelInitialized] == "true" || p.IsGroup() && !n.startingInGroup(r.cluster.Now))
	n.closed = p.Deleting // which takes all its nodes
	if n.instanceType, n.offering = p.OfferingOf(n.Node); n.offering != nil {
		n.price = toMoney(n.offering.Price)
	}
	switch {
	case n.virtual:
		n.Node = p.WithoutAgentsRoom(p.Started(n.Node))
	case !n.initialized:
		n.Node = p.Started(n.Node)
	case n.claim.Drifted:
		n.drift = "its NodeClaim has the condition Drifted"
	default:
		n.drift = p.Drift(n.Node)
	}
}

// receives reports whether commands may move pods to the node, consolidateAfter aside.
func (n *node) receives() bool {
	return n.initialized && !n.NotReady && !n.deleting && n.fault == "" && !n.closed && n.removal == nil
}

// waitLeft returns how much of a finite consolidateAfter the node has yet to wait out.
func (n *node) waitLeft(now time.Time) time.Duration {
	since := n.quietSince()
	if n.pool == nil || n.pool.Disruption.ConsolidateAfter <= 0 || since.IsZero() {
		return 0
	}
	return max(since.Add(n.pool.Disruption.ConsolidateAfter).Sub(now), 0)
}

// destinationFor reports whether a command of the method may move pods to the node.
func (r *run) destinationFor(m Method, n *node) bool {
	if n.ownLaunch { // it may still be starting, but must not have failed since
		return !n.deleting && n.fault == "" && (!n.initialized || !n.NotReady)
	}
	return n.receives() && (!m.consolidates() || n.waitLeft(r.cluster.Now) == 0)
}

// comesLast reports whether pods that move to the node would soon have to move again.
func (r *run) comesLast(n *node) bool {
	return n.avoided || n.drift != "" || n.expiring(r.cluster.Now) || n.offering != nil && n.pool.Ending(n.offering.ReservationID)
}
