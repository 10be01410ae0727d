package execute

import "github.com/dovetail/dovetail/consolidation"

// Observation is what a driver sees of its fleet. Only Cluster is needed. It may be
// out of date by less than Options.Lag, but never older than the same process's last.
type Observation struct {
	// Cluster has the nodes with the taints that actions put on them. Its Now must be set.
	// The executor adds its own commands to InFlight.
	Cluster consolidation.Cluster
	// Launches has, by the replacement's name, the launches that are not yet settled by Keep or Delete.
	// A launch need not be listed if a node or a NodeClaim has that name, and Keep has nothing to do.
	Launches map[string]Launched

	// Steering is what works now.
	Steering Steering
	// Gated lists, as "namespace/name", the new pods that the driver holds back until a Steer. With none, it is never asked to.
	Gated []string

	// Paused lets no command start, rolls the running ones back, and ends a halt.
	Paused bool
	// OffLimits names the pools in which nothing is launched, tainted, evicted or deleted.
	OffLimits []string
	// Shared means that another autoscaler runs the same pools. Drift, static pools and pending pods are left to it.
	// Nor is Plan.Avoid followed, as Karpenter takes a soft taint for a hard one.
	Shared bool
	// DrainTaint is the key of the taint that closes a node. Empty means nodepool.TaintDraining.
	DrainTaint string
}

// Launched is what has become of a launch.
type Launched struct {
	// Node is the node that the cloud made, if the driver knows it and no NodeClaim says so.
	// A launch whose node is never known is settled by a Delete that has no Node.
	Node string
	// Failure says why no node will come.
	Failure string
}

// Steering is how far a fleet can choose where an evicted pod's successor goes.
type Steering string

const (
	// SteerNone leaves it to kube-scheduler.
	SteerNone Steering = ""
	// SteerTaints puts a soft taint on every node but one, and evicts the pods that are planned for that one. It is slow.
	SteerTaints Steering = "taints"
	// SteerPods means that the driver sends each successor to its node, at the Evict or else at the Steer.
	SteerPods Steering = "pods"
)
