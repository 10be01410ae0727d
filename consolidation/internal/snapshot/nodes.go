package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// startingPrefix keeps the names of nodes to come apart from those that pods can be bound to.
const startingPrefix = "(starting) "

func (s *Snapshot) listNodes() error {
	s.NodeByName = make(map[string]*Node, len(s.Cluster.Nodes))
	all, none := make([]Node, len(s.Cluster.Nodes)), &nodepool.NodeClaim{}
	for i := range all {
		n := &all[i]
		n.Node, n.Claim = &s.Cluster.Nodes[i], none
		if n.Name == "" || s.NodeByName[n.Name] != nil {
			return &scheduling.InputError{Kind: "Node", Name: n.Name, Field: "metadata.name", Err: errors.New("is empty or used twice")}
		}
		s.NodeByName[n.Name], s.Nodes = n, append(s.Nodes, n)
	}
	slices.SortFunc(s.Nodes, func(a, b *Node) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

func (s *Snapshot) readNodes() {
	s.readClaims()
	awaited := s.readInFlight()
	s.openBill()
	for i, n := range s.Nodes {
		if s.Clock.Overdue() {
			return
		}
		n.ID = fit.NodeID(i)
		s.describe(n)
	}
	for _, n := range awaited {
		s.describe(n)
	}
	s.ToCome = lo.Filter(s.Nodes, func(n *Node, _ int) bool { return n.Virtual && !n.IsReplacement })
}

// Shelters reports whether pods that must move in any case may count on the node.
func (s *Snapshot) Shelters(n *Node) bool {
	return n.Usable() && !n.RemovalRunning && (n.Initialized || !s.BeforeDrain)
}

// WithoutNodesToCome leaves the state as kube-scheduler sees it now, when their zones are no domains of a spread yet.
func (s *Snapshot) WithoutNodesToCome(state *fit.State) *fit.State {
	for _, n := range s.ToCome {
		state.Remove(n.ID)
	}
	return state
}

// readClaims gives nodes their claims, and adds a node for each claim that has none.
func (s *Snapshot) readClaims() {
	byProviderID := lo.KeyBy(s.Nodes, func(n *Node) string { return n.ProviderID })
	delete(byProviderID, "")
	claims := lo.ToSlicePtr(s.Cluster.NodeClaims)
	slices.SortFunc(claims, func(a, b *nodepool.NodeClaim) int { return strings.Compare(a.Name, b.Name) })
	s.nodeByClaim = make(map[string]*Node, len(claims))
	for _, claim := range claims {
		switch n := cmp.Or(byProviderID[claim.ProviderID], s.NodeByName[claim.NodeName]); {
		case n == nil:
			n = s.startingNode(claim)
			s.Nodes, s.nodeByClaim[claim.Name] = append(s.Nodes, n), n
		case n.Claim.Name != "":
			n.Fault = s.warnf("Node %s: it has two NodeClaims, %s and %s", n.Name, n.Claim.Name, claim.Name)
		default:
			n.Claim, s.nodeByClaim[claim.Name] = claim, n
		}
	}
	delete(s.nodeByClaim, "")
}

// startingNode stands in for the node that a claim will have, as far as that is known.
func (s *Snapshot) startingNode(claim *nodepool.NodeClaim) *Node {
	obj := &scheduling.Node{Labels: maps.Clone(claim.Labels), Taints: claim.Taints}
	if p := s.PoolByName[claim.Labels[nodepool.LabelNodePool]]; p != nil {
		if t, o := p.OfferingOf(obj); o != nil {
			*obj = p.NewNode(claim.Name, t, o, p.Customs()[0])
			maps.Copy(obj.Labels, claim.Labels)
		}
	}
	if len(claim.Allocatable) > 0 {
		obj.Allocatable, obj.Capacity = claim.Allocatable, claim.Capacity
	}
	obj.Name = startingPrefix + claim.Name
	if obj.Labels != nil {
		obj.Labels[scheduling.LabelHostname] = obj.Name
	}
	return &Node{Node: obj, ID: fit.Nowhere, Claim: claim, Virtual: true}
}

func (s *Snapshot) describe(n *Node) {
	n.Spot = n.Labels[nodepool.LabelCapacityType] == string(cloudprovider.Spot)
	n.Terminating = !n.RemovalRunning && (nodepool.Leaving(n.Node) || n.Claim.Deleting)
	if err := errors.Join(n.Allocatable.Validate(), n.Capacity.Validate()); n.Invalid != "" || err != nil {
		n.Fault = s.warnf("Node %s: %s", n.Name, cmp.Or(n.Invalid, fmt.Sprint(err)))
	}
	if n.Claim.Invalid != "" {
		n.Fault = s.warnf("NodeClaim %s: %s", n.Claim.Name, n.Claim.Invalid)
	}
	p, labelled := s.PoolByName[n.Labels[nodepool.LabelNodePool]], n.Labels[nodepool.LabelInitialized] == "true"
	if p != nil {
		s.price(n, p)
	}
	if p == nil || n.Unmanaged {
		// A node of a pool that the snapshot lacks can still say that it is starting.
		n.Initialized = !n.Virtual && (labelled || n.Labels[nodepool.LabelNodePool] == "")
		return
	}
	n.Pool, p.Nodes, n.Fault = p, append(p.Nodes, n), cmp.Or(p.Fault, n.Fault)
	n.Initialized = !n.Virtual && (labelled || p.IsGroup() && !n.startingInGroup(s.Cluster.Now))
	n.InstanceType, n.Offering = p.OfferingOf(n.Node)
	switch {
	case n.Virtual:
		n.Node = p.WithoutAgentsRoom(p.Started(n.Node))
	case !n.Initialized:
		n.Node = p.Started(n.Node)
	case n.Claim.Drifted:
		n.Drift = "its NodeClaim has the condition Drifted"
	default:
		n.Drift = p.Drift(n.Node)
	}
}
