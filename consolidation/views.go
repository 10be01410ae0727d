package consolidation

import (
	"iter"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/scheduling"
)

// Candidate is a plug-in's read-only view of a node of some NodePool.
type Candidate struct {
	snapshot *snapshot.Snapshot
	node     *snapshot.Node
}

// Name returns the node's name.
func (c Candidate) Name() string { return c.node.Name }

// NodePool returns the name of its pool.
func (c Candidate) NodePool() string { return c.node.Pool.Name }

// Label returns the value of one of its labels, or "".
func (c Candidate) Label(key string) string { return c.node.Labels[key] }

// Annotation returns the value of one of its annotations, or "".
func (c Candidate) Annotation(key string) string { return c.node.Annotations[key] }

// Price returns its price per hour, or 0 if that is unknown.
func (c Candidate) Price() float64 { return c.node.Price.Float() }

// DisruptionCost returns what the Ranker makes of evicting its pods. By default that is about one for each, plus one.
func (c Candidate) DisruptionCost() float64 { return c.node.DisruptionCost }

// Now returns the cluster's clock. A plug-in must read no other.
func (c Candidate) Now() time.Time { return c.snapshot.Cluster.Now }

// Age returns the time since it was created.
func (c Candidate) Age() time.Duration { return c.Now().Sub(c.node.Born()) }

// Allocatable returns how much it has of a resource.
func (c Candidate) Allocatable(name scheduling.ResourceName) int64 { return c.node.Allocatable[name] }

// Requested returns how much of a resource its pods ask for, DaemonSets included.
func (c Candidate) Requested(name scheduling.ResourceName) int64 {
	return lo.SumBy(c.snapshot.Residents(c.node.ID), func(p fit.PodID) int64 { return PodView{c.snapshot.Model.Pod(p)}.Request(name) })
}

// Pods yields, in order of name, the pods that need a home if it goes.
func (c Candidate) Pods() iter.Seq[PodView] {
	return func(yield func(PodView) bool) {
		for _, p := range c.node.Movers {
			if !yield(PodView{c.snapshot.Model.Pod(p)}) {
				return
			}
		}
	}
}

// PodView is a plug-in's read-only view of a pod.
type PodView struct{ pod *scheduling.Pod }

// Key returns "namespace/name".
func (p PodView) Key() string { return p.pod.Key() }

// Label returns the value of one of its labels, or "".
func (p PodView) Label(key string) string { return p.pod.Labels[key] }

// Annotation returns the value of one of its annotations, or "".
func (p PodView) Annotation(key string) string { return p.pod.Annotations[key] }

// Request returns how much of a resource it asks for.
func (p PodView) Request(name scheduling.ResourceName) int64 {
	if name == scheduling.Pods {
		return 1
	}
	return p.pod.Requests[name]
}

// Priority returns its scheduling priority.
func (p PodView) Priority() int32 { return p.pod.Priority }

// Owner returns its controller.
func (p PodView) Owner() scheduling.Owner { return p.pod.Owner }

// Proposal is a policy's read-only view of a command, from the side of one of the pools that it removes nodes from.
type Proposal struct {
	snapshot *snapshot.Snapshot
	command  *command.Command
	pool     *snapshot.Pool
}

// Method returns the kind of command.
func (p Proposal) Method() Method { return Method(p.command.Method) }

// Nodes returns all the nodes that it removes, of whichever pool.
func (p Proposal) Nodes() []Candidate {
	return lo.Map(p.command.Nodes, func(n *snapshot.Node, _ int) Candidate { return Candidate{p.snapshot, n} })
}

// Replacements returns how many nodes it launches.
func (p Proposal) Replacements() int { return p.command.Replacements() }

// Evictions returns how many pods it moves.
func (p Proposal) Evictions() int {
	return lo.SumBy(p.command.Nodes, func(n *snapshot.Node) int { return len(n.Movers) })
}

// Savings returns what it saves per hour.
func (p Proposal) Savings() float64 { return p.command.Savings().Float() }

// Now returns the cluster's clock. A plug-in must read no other.
func (p Proposal) Now() time.Time { return p.snapshot.Cluster.Now }

// NodePool returns the name of the pool whose policy is being asked.
func (p Proposal) NodePool() string { return p.pool.Name }

// PoolPrice returns the price per hour of all nodes of the pool whose policy is being asked.
func (p Proposal) PoolPrice() float64 { return p.pool.Price.Float() }

// PoolDisruptionCost returns the summed disruption cost of all nodes of the pool whose policy is being asked.
func (p Proposal) PoolDisruptionCost() float64 { return p.pool.DisruptionCost }
