package snapshot

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	// startupTime is how long cluster-autoscaler gives a group's node to become ready.
	startupTime = 15 * time.Minute
	// Unless the operator sets a price per eviction, a command must save a share of
	// what its nodes cost, plus a little for each pod. The share is above the
	// day-to-day noise in spot prices; the flat part stops thirty pods from being
	// evicted for a tenth of a cent.
	defaultEvictionShare = 0.01
	defaultEvictionPrice = 0.00005
)

// Node is a node of the cluster, or one that is on its way: a NodeClaim or a running command's replacement.
type Node struct {
	*scheduling.Node
	ID    fit.NodeID          // fit.Nowhere for a replacement that has not even a NodeClaim
	Pool  *Pool               // nil if it is unmanaged
	Claim *nodepool.NodeClaim // never nil; empty if it has none

	InstanceType *cloudprovider.InstanceType
	Offering     *cloudprovider.Offering // nil if the catalog lacks it
	market.Purchase
	Spot bool

	Virtual        bool // there is no Node yet
	Initialized    bool
	Terminating    bool   // something other than a running command is removing it
	RemovalRunning bool   // a running command removes it
	IsReplacement  bool   // a running command has launched it
	Surplus        bool   // a static pool is to shed it
	Nomination     string // why a running command counts on its room
	Fault          string // why it, its pool, its pods or their PDBs could not be read
	Drift          string // why it has drifted

	Movers         []fit.PodID // the pods that need a home
	Expendable     []fit.PodID // the pods that a group's node takes with it, although they would need one
	DisruptionCost float64
	ControlPlane   bool
	// The pods that keep the node: those that ask to stay, that the Eviction API
	// would refuse, that would not come back whole, and that cannot be placed.
	Protected, Unevictable, Unsafe, Immovable []*refusal.Refusal

	lastArrival  time.Time // if it has no claim, the latest start of a pod that would need a home
	couldRelieve *Node     // a dearer node whose pods it could take, if it is empty and paid for
}

// KnownAs is its name in a command. One that is on its way goes by its claim's.
func (n *Node) KnownAs() string { return lo.Ternary(n.Virtual, n.Claim.Name, n.Name) }

func (n *Node) InGroup() bool { return n.Pool != nil && n.Pool.IsGroup() }
func (n *Node) Going() bool   { return n.Terminating || n.RemovalRunning }

// Evicted returns its movers and its expendable pods, in order.
func (n *Node) Evicted() []fit.PodID {
	if len(n.Expendable) == 0 {
		return n.Movers
	}
	return slices.Sorted(slices.Values(slices.Concat(n.Movers, n.Expendable)))
}

func (n *Node) Zone() string { return nodelabel.Value(n.Labels, scheduling.LabelZone) }

// CapacityType is on demand unless its label says otherwise.
func (n *Node) CapacityType() cloudprovider.CapacityType {
	return cmp.Or(cloudprovider.CapacityType(n.Labels[nodepool.LabelCapacityType]), cloudprovider.OnDemand)
}

// abandons reports whether the pod, if it is on the node, is evicted without being given a home.
func (n *Node) abandons(p *scheduling.Pod) bool { return Expendable(p) && n.InGroup() }

// Born returns when its claim was created, or else the node.
func (n *Node) Born() time.Time { return cmp.Or(n.Claim.Created, n.Created) }

// Usable reports whether pods can run on it, now or once it has started.
func (n *Node) Usable() bool {
	closed := n.Unmanaged || n.Surplus || n.Pool != nil && n.Pool.Deleting
	return !closed && !n.Terminating && n.Fault == "" && (!n.NotReady || !n.Initialized)
}

// costless reports whether the node is paid for anyway, so that to remove it saves nothing.
func (n *Node) costless() bool { return n.Priced && n.Price == 0 }

func (n *Node) unreachable() bool {
	return n.NotReady && n.tainted("node.kubernetes.io/unreachable")
}

func (n *Node) tainted(keys ...string) bool {
	return slices.ContainsFunc(n.Taints, func(t scheduling.Taint) bool { return slices.Contains(keys, t.Key) })
}

// startingInGroup reports whether a group's node is not ready only because it is new.
func (n *Node) startingInGroup(now time.Time) bool {
	return n.NotReady && !n.unreachable() && (n.Created.IsZero() || now.Sub(n.Created) < startupTime)
}

// LifeLeft returns the time until the node expires, if it ever does.
func (n *Node) LifeLeft(now time.Time) (left time.Duration, expires bool) {
	if n.Claim.ExpireAfter <= 0 || n.Claim.Created.IsZero() {
		return 0, false
	}
	return n.Claim.Created.Add(n.Claim.ExpireAfter).Sub(now), true
}

// Expiring reports whether the node is in the last hour, or the last hundredth, of its life.
// For short-lived nodes the window shrinks to a quarter.
func (n *Node) Expiring(now time.Time) bool {
	left, expires := n.LifeLeft(now)
	return expires && left < min(max(time.Hour, n.Claim.ExpireAfter/100), n.Claim.ExpireAfter/4)
}

// WaitLeft returns how much of a finite consolidateAfter the node has yet to wait out.
func (n *Node) WaitLeft(now time.Time) time.Duration {
	if n.Pool == nil || n.Pool.Disruption.ConsolidateAfter <= 0 {
		return 0
	}
	since := cmp.Or(n.Claim.LastPodEvent, n.Claim.Initialized)
	if n.Claim.Name == "" { // only the pods that came have left a trace
		since = lo.Latest(n.Created, n.lastArrival)
	}
	if since.IsZero() {
		return 0
	}
	return max(since.Add(n.Pool.Disruption.ConsolidateAfter).Sub(now), 0)
}

// TooNewFor returns how long it is until neither consolidateAfter nor a minimum age keeps the node, which must be of a pool.
func (n *Node) TooNewFor(now time.Time) time.Duration {
	if n.Virtual || n.Going() {
		return 0
	}
	return max(n.WaitLeft(now), n.ageLacking(now))
}

func (n *Node) ageLacking(now time.Time) time.Duration {
	if n.Pool.Braking.MinNodeAge <= 0 || n.Born().IsZero() {
		return 0
	}
	return max(n.Born().Add(n.Pool.Braking.MinNodeAge).Sub(now), 0)
}

// DrainCanEnd reports whether something else is removing the node, and will not be held up for good by a pod that asks to stay.
func (n *Node) DrainCanEnd() bool {
	return n.Terminating && n.Fault == "" && len(n.Immovable) == 0 && (len(n.Protected) == 0 || n.Claim.TerminationGracePeriod != nil)
}

// EvictionPrice is the least saving that is worth evicting the node's pods.
func (n *Node) EvictionPrice() market.Money {
	pods, stated := float64(len(n.Movers)), n.Pool.Braking.EvictionPrice
	if stated != nil || pods == 0 {
		return market.ToMoney(lo.FromPtr(stated) * pods)
	}
	return n.Price.Times(defaultEvictionShare) + market.ToMoney(defaultEvictionPrice*pods)
}

// Counted is what the node counts against limits. A claim whose type is still open counts as the largest that it allows.
func (n *Node) Counted() scheduling.Resources {
	switch {
	case len(n.Capacity) > 0:
		return n.Capacity
	case n.InstanceType != nil:
		return market.Capacity(n.InstanceType)
	case !n.Virtual || len(n.Allocatable) > 0 || len(n.Pool.Limits) == 0:
		return n.Allocatable
	}
	largest, types := scheduling.Resources{}, n.Claim.Requirements.Allowed(scheduling.LabelInstanceType)
	for i, o := range n.Pool.Allowed() {
		if t := &n.Pool.Types[i]; o.Launchable() && types.Has(t.Name) {
			for name, amount := range market.Capacity(t) {
				largest[name] = max(largest[name], amount)
			}
		}
	}
	return largest
}

// ProtectedBy returns the annotation by which the node itself asks to stay, if any.
func (n *Node) ProtectedBy() string {
	keys := []string{nodepool.AnnotationDoNotDisrupt, nodepool.AnnotationScaleDownDisabled}
	return lo.FindOrElse(keys, "", func(key string) bool { return n.Annotations[key] == "true" })
}

// Sheddable is false for a node that a running command counts on, that could not be read, or of the control plane.
func (n *Node) Sheddable() bool { return n.Nomination == "" && n.Fault == "" && !n.ControlPlane }

// Indispensability is lowest for the nodes that a scale-down takes first.
func (n *Node) Indispensability() int {
	switch {
	case n.Virtual && n.Claim.ProviderID == "":
		return 0
	case len(n.Protections(Static)) > 0:
		return 4
	case len(n.Movers) == 0:
		return 1
	case len(n.Unevictable)+len(n.Unsafe)+len(n.Immovable) > 0:
		return 3
	}
	return 2
}

// costToEnd is the node's disruption cost, times the share of its life that it has left.
func (n *Node) costToEnd(now time.Time) float64 {
	if left, expires := n.LifeLeft(now); expires {
		return n.DisruptionCost * lo.Clamp(float64(left)/float64(n.Claim.ExpireAfter), 0, 1)
	}
	return n.DisruptionCost
}

func PriceOf(nodes []*Node) market.Money {
	return lo.SumBy(nodes, func(n *Node) market.Money { return n.Price })
}

// PoolsIn returns the pools of the nodes, each once.
func PoolsIn(nodes []*Node) (pools []*Pool) {
	for _, n := range nodes {
		if n.Pool != nil && !slices.Contains(pools, n.Pool) {
			pools = append(pools, n.Pool)
		}
	}
	return pools
}

// CountIn returns how many of the nodes are the pool's.
func CountIn(nodes []*Node, p *Pool) int {
	return lo.CountBy(nodes, func(n *Node) bool { return n.Pool == p })
}
