package driver

import (
	"context"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/internal/fault"
	"github.com/dovetail/dovetail/internal/parallel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// kubeletPatience is how long after its grace period a pod may linger before its kubelet is taken for dead.
const kubeletPatience = time.Minute

const podsPerTask = 4096

// sighting is what the last observation leaves for the calls that follow it.
type sighting struct {
	at time.Time
	// pods has, by "namespace/name", those that an action can name: the ones on closed nodes, and on none.
	pods     map[string]*corev1.Pod
	warnings []kube.Warning
	// perches are the nodes that a canary may land on, if one is due.
	perches []string
}

// Observe implements [execute.Driver]. It only reads, so an adviser can call it too.
func (d *Driver) Observe(ctx context.Context) (execute.Record, execute.Observation, error) {
	if d.config.Objects == nil || d.config.Catalog == nil {
		return execute.Record{}, execute.Observation{}, fault.Atf("Config", "lacks Objects or Catalog")
	}
	stored, err := d.storedRecords(ctx)
	if err != nil {
		return execute.Record{}, execute.Observation{}, err
	}
	record, err := recordIn(stored)
	if err != nil {
		return execute.Record{}, execute.Observation{}, err
	}
	seen, err := d.observe(ctx, record)
	return record, seen, err
}

func (d *Driver) observe(ctx context.Context, record execute.Record) (execute.Observation, error) {
	now := time.Now() // before the objects are read, so that they are never taken for fresher than they are
	objects, err := d.config.Objects(ctx)
	if err != nil {
		return execute.Observation{}, err
	}
	closed := lo.FilterSliceToMap(lo.ToSlicePtr(objects.Nodes), func(n *corev1.Node) (string, bool, bool) { return n.Name, true, d.closed(n) })
	var namable []*corev1.Pod
	objects.PodPointers, namable = d.siftPods(slices.Concat(lo.ToSlicePtr(objects.Pods), objects.PodPointers), closed, now)
	objects.Pods = nil
	cluster, warnings, err := d.convert(objects)
	if err != nil {
		return execute.Observation{}, err
	}
	cluster.Now = now
	cluster.Catalog = d.config.Catalog(cluster)

	seen := execute.Observation{
		Cluster: cluster, Shared: d.config.Beside != Alone, DrainTaint: d.config.Beside.drainTaint(),
		OffLimits: lo.FilterMap(lo.ToSlicePtr(cluster.NodePools), func(p *nodepool.NodePool, _ int) (string, bool) {
			return p.Name, !d.config.owns(p) || lacksLauncher(&cluster, p)
		}),
		Paused: slices.ContainsFunc(objects.Namespaces, func(n corev1.Namespace) bool {
			return n.Name == d.config.Namespace && n.Annotations[AnnotationPaused] == "true"
		}),
	}
	left := &sighting{at: now, pods: lo.KeyBy(namable, keyOf), warnings: warnings}
	for _, p := range namable {
		if gated(p) {
			seen.Gated = append(seen.Gated, keyOf(p))
		}
	}
	if d.config.Steering == execute.SteerPods && d.canaryIsDue(now) {
		left.perches = perches(&seen)
	}

	d.mutex.Lock()
	defer d.mutex.Unlock()
	if !now.Before(d.seen.at) { // a slow Observe for a plan must not hide the pods that a turn is about to name
		d.seen = left
	}
	seen.Launches = unsettledLaunches(objects, replacementsOf(record), d.launches)
	if d.config.Steering != execute.SteerPods || d.canary.works {
		seen.Steering = d.config.Steering
	}
	return seen, nil
}

// lacksLauncher reports whether the pool has nodes in a cluster without NodeClaims, so that nothing
// would stop their machines. Where there are some, a node without one is Unmanaged.
func lacksLauncher(cluster *consolidation.Cluster, pool *nodepool.NodePool) bool {
	return len(cluster.NodeClaims) == 0 && !pool.IsGroup() && slices.ContainsFunc(cluster.Nodes, func(n scheduling.Node) bool {
		return n.Labels[nodepool.LabelNodePool] == pool.Name && !nodepool.Leaving(&n)
	})
}

func (d *Driver) convert(objects kube.Objects) (consolidation.Cluster, []kube.Warning, error) {
	reader := kube.Reader{InferPools: d.config.Beside == ClusterAutoscaler}
	if err := reader.ReadObjects(objects); err != nil {
		return consolidation.Cluster{}, nil, err
	}
	return reader.Cluster()
}

// Warnings returns the faults and oddities in the objects of the last observation.
func (d *Driver) Warnings() []kube.Warning { return d.lastSeen().warnings }

func (d *Driver) lastSeen() *sighting {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.seen
}

func keyOf(p *corev1.Pod) string { return p.Namespace + "/" + p.Name }

func abandoned(p *corev1.Pod, now time.Time) bool {
	return p.DeletionTimestamp != nil && now.After(p.DeletionTimestamp.Add(kubeletPatience))
}

// siftPods takes out the pods that a plan must not see, and finds those of the rest that an action can name.
// It looks at each pod once and on all cores, since they lie all over a large heap.
func (d *Driver) siftPods(pods []*corev1.Pod, closed map[string]bool, now time.Time) (kept, namable []*corev1.Pod) {
	namable = make([]*corev1.Pod, len(pods))
	parallel.Ranges(len(pods), podsPerTask, func(from, to int) {
		for i := from; i < to; i++ {
			switch p := pods[i]; {
			case closed[p.Spec.NodeName] && abandoned(p, now) || d.isCanary(p):
				pods[i] = nil
			case p.Spec.NodeName == "" || closed[p.Spec.NodeName]:
				namable[i] = p
			}
		}
	})
	return lo.Compact(pods), lo.Compact(namable)
}
