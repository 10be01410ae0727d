package driver

import (
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/internal/fault"
	"github.com/dovetail/dovetail/nodepool"
)

// Autoscaler is what else runs the cluster's nodes.
type Autoscaler string

const (
	// Alone means that a launcher of yours turns NodeClaims into machines. Never use it where Karpenter runs.
	Alone Autoscaler = ""
	// Karpenter goes on with provisioning, drift, expiry, static pools and termination. A pool opts in by
	// setting consolidationPolicy to WhenEmpty, and naming a policy in [nodepool.AnnotationPolicy].
	Karpenter Autoscaler = "karpenter"
	// ClusterAutoscaler removes the nodes that the driver has drained. Nothing can be
	// launched, so plan with DeleteOnly. A node group opts in by being in Config.Pools.
	ClusterAutoscaler Autoscaler = "cluster-autoscaler"
)

// AnnotationPaused pauses the executor while Config.Namespace has it with the value "true".
const AnnotationPaused = "dovetail/paused"

// Config says where a driver works, and how.
type Config struct {
	REST *rest.Config
	// Namespace holds the record and the canary.
	Namespace string
	Beside    Autoscaler
	// Pools, unless it is empty, puts every other pool off limits.
	Pools []string

	// Steering is the level that is wanted. SteerPods is observed only while CheckSteering passes.
	Steering execute.Steering
	// CanaryImage is for SteerPods: any image that the cluster admits. It need not run.
	CanaryImage string

	// Objects lists the cluster, usually from informers and with a [kube.Cache]. Catalog returns what can be bought for it. Only Observe needs them.
	Objects func(context.Context) (kube.Objects, error)
	Catalog func(consolidation.Cluster) cloudprovider.Catalog
}

// Driver is an [execute.Driver]. It is safe for concurrent use.
type Driver struct {
	config Config
	api    *api

	mutex sync.Mutex
	seen  *sighting
	// launches has the NodeClaims that this process has asked for, with why no node will come, if that is known.
	launches map[string]string
	canary   canary
}

// New checks the configuration. It makes no request.
func New(c Config) (*Driver, error) {
	var faults []error
	check := func(holds bool, field, format string, args ...any) {
		if !holds {
			faults = append(faults, fault.Atf("Config."+field, format, args...))
		}
	}
	check(c.REST != nil, "REST", "is missing")
	check(c.Namespace != "", "Namespace", "is empty")
	check(slices.Contains([]Autoscaler{Alone, Karpenter, ClusterAutoscaler}, c.Beside), "Beside", "%q is unknown", c.Beside)
	check(slices.Contains([]execute.Steering{execute.SteerNone, execute.SteerTaints, execute.SteerPods}, c.Steering), "Steering", "%q is unknown", c.Steering)
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	client, err := newAPI(c.REST)
	if err != nil {
		return nil, fault.Atf("Config.REST", "%w", err)
	}
	return &Driver{config: c, api: client, seen: &sighting{}, launches: map[string]string{}}, nil
}

// Do implements [execute.Driver].
func (d *Driver) Do(ctx context.Context, a execute.Action) error {
	switch a.Verb {
	case execute.Launch:
		return d.launch(ctx, a)
	case execute.Taint, execute.Undo:
		return d.retaint(ctx, a)
	case execute.Evict:
		return d.evict(ctx, a)
	case execute.Steer:
		return d.steer(ctx, a)
	case execute.Delete:
		return d.delete(ctx, a)
	case execute.Keep:
		return d.keep(ctx, a)
	}
	return fault.Atf("Action.Verb", "%q is unknown", a.Verb)
}

// drainTaint is one that the other autoscaler neither takes off nor misreads.
func (a Autoscaler) drainTaint() string {
	return map[Autoscaler]string{Alone: nodepool.TaintDisrupted, Karpenter: nodepool.TaintDraining, ClusterAutoscaler: nodepool.TaintDrainingStatus}[a]
}

// owns reports whether the pool is left to Dovetail.
func (c *Config) owns(pool *nodepool.NodePool) bool {
	listed := slices.Contains(c.Pools, pool.Name)
	switch {
	case c.Beside == ClusterAutoscaler:
		return pool.IsGroup() && listed
	case pool.IsGroup() || len(c.Pools) > 0 && !listed:
		return false
	}
	return c.Beside == Alone || pool.Disruption.Policy == nodepool.WhenEmpty && pool.Annotations[nodepool.AnnotationPolicy] != ""
}
