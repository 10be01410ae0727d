package live

import (
	"cmp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/dovetail/dovetail/nodepool"
)

// revision is a resource version. With one etcd it orders the changes to all kinds, which their watches do not.
type revision uint64

func revisionOf(object client.Object) revision {
	return revision(lo.Must(strconv.ParseUint(object.GetResourceVersion(), 10, 64)))
}

// claimRecord is a NodeClaim as it was created.
type claimRecord struct {
	name, pool  string
	annotations map[string]string
	byKarpenter bool
}

// podRecord is the life of a workload's pod.
type podRecord struct {
	name, workload string
	// nominatedTo is the last node that the pod was nominated to, even if that was withdrawn.
	nominatedTo, boundTo string
	ready                bool
	everUnschedulable    bool
	// evicted tells an eviction from a plain deletion.
	evicted bool
	// removed is when the pod was told to stop, or zero.
	created, removed revision
}

func (p podRecord) landedAsNominated() bool { return p.boundTo != "" && p.boundTo == p.nominatedTo }

// readyWatch follows the fewest ready pods of a workload.
type readyWatch struct {
	workload string
	fewest   int
}

// history records what happens to claims, nodes and pods. It lags the API server by a watch event.
type history struct {
	mutex        sync.Mutex
	claimRecords []claimRecord
	podRecords   map[types.UID]podRecord
	// condemned is, by node, when it or its claim was first told to go.
	condemned map[string]revision
	// closed holds the nodes that take no new pods.
	closed       map[string]bool
	readyPods    map[string]int // by workload
	readyWatches []*readyWatch
	lastChange   time.Time
}

func newHistory(tb testing.TB, informers cache.Informers) *history {
	tb.Helper()
	h := &history{podRecords: map[types.UID]podRecord{}, condemned: map[string]revision{}, closed: map[string]bool{}, readyPods: map[string]int{}}
	follow(tb, informers, &h.mutex, &karpv1.NodeClaim{}, h.recordClaim)
	follow(tb, informers, &h.mutex, &corev1.Node{}, h.recordNode)
	follow(tb, informers, &h.mutex, &corev1.Pod{}, h.recordPod)
	return h
}

// claims returns every NodeClaim that was ever created, oldest first.
func (h *history) claims() []claimRecord {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return slices.Clone(h.claimRecords)
}

func (h *history) claimsByKarpenter() []claimRecord {
	return lo.Filter(h.claims(), func(c claimRecord, _ int) bool { return c.byKarpenter })
}

// successors returns the pods that were created after the first was removed.
func (h *history) successors() []podRecord {
	first := lo.Min(lo.Map(h.removedPods(), func(p podRecord, _ int) revision { return p.removed }))
	return h.podsWhere(func(p podRecord) bool { return first != 0 && p.created > first })
}

// pods returns every pod that ever was, oldest first, but for those of DaemonSets and of Dovetail.
func (h *history) pods() []podRecord {
	return h.podsWhere(func(podRecord) bool { return true })
}

// removedPods returns those that were evicted or deleted.
func (h *history) removedPods() []podRecord {
	return h.podsWhere(func(p podRecord) bool { return p.removed != 0 })
}

// unschedulablePods returns those for which the scheduler ever found no node.
func (h *history) unschedulablePods() []podRecord {
	return h.podsWhere(func(p podRecord) bool { return p.everUnschedulable })
}

// undrainedPods returns those that had not been told to stop when their node or its claim was deleted.
func (h *history) undrainedPods() []podRecord {
	return h.podsWhere(func(p podRecord) bool {
		condemned, found := h.condemned[p.boundTo]
		return found && (p.removed == 0 || p.removed > condemned)
	})
}

func (h *history) podsWhere(wanted func(podRecord) bool) []podRecord {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	pods := lo.Filter(lo.Values(h.podRecords), func(p podRecord, _ int) bool { return wanted(p) })
	slices.SortFunc(pods, func(a, b podRecord) int { return cmp.Compare(a.created, b.created) })
	return pods
}

func (h *history) readyCount(workload string) int {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.readyPods[workload]
}

// watchReady tracks how few of the workload's pods are ready at a time, from now on.
func (h *history) watchReady(workload string) (fewest func() int) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	watch := &readyWatch{workload: workload, fewest: h.readyPods[workload]}
	h.readyWatches = append(h.readyWatches, watch)
	return func() int {
		h.mutex.Lock()
		defer h.mutex.Unlock()
		return watch.fewest
	}
}

// activity returns when a claim, node or pod last came, went or was bound, and which nodes are closed to pods now.
func (h *history) activity() (lastChange time.Time, closedNodes []string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.lastChange, lo.Keys(h.closed)
}

func (h *history) recordClaim(claim *karpv1.NodeClaim, what change) {
	if what == added {
		h.claimRecords = append(h.claimRecords, claimRecord{
			name: claim.Name, pool: claim.Labels[nodepool.LabelNodePool], annotations: claim.Annotations, byKarpenter: claim.GenerateName != "",
		})
	}
	if what != updated {
		h.lastChange = time.Now()
	}
	if isGoing(claim, what) && claim.Status.NodeName != "" {
		h.condemn(claim.Status.NodeName, revisionOf(claim))
	}
}

func (h *history) recordNode(node *corev1.Node, what change) {
	if isGoing(node, what) {
		h.condemn(node.Name, revisionOf(node))
	}
	closed := what != deleted && (node.DeletionTimestamp != nil || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Effect != corev1.TaintEffectPreferNoSchedule
	}))
	if what != updated || closed != h.closed[node.Name] {
		h.lastChange = time.Now()
	}
	if closed {
		h.closed[node.Name] = true
	} else {
		delete(h.closed, node.Name)
	}
}

func (h *history) condemn(node string, at revision) {
	h.condemned[node] = min(at, cmp.Or(h.condemned[node], at))
}

func (h *history) recordPod(pod *corev1.Pod, what change) {
	if isDaemon(pod) || isDovetails(pod) {
		return
	}
	before, now := h.podRecords[pod.UID], revisionOf(pod)
	after := podRecord{
		name: pod.Name, workload: workloadOf(pod),
		nominatedTo:       cmp.Or(pod.Status.NominatedNodeName, before.nominatedTo),
		boundTo:           pod.Spec.NodeName,
		ready:             what != deleted && isReady(pod),
		everUnschedulable: before.everUnschedulable || isUnschedulable(pod),
		evicted:           before.evicted || isEvicted(pod),
		created:           cmp.Or(before.created, now),
		removed:           cmp.Or(before.removed, lo.Ternary(isGoing(pod, what), now, 0)),
	}
	h.podRecords[pod.UID] = after
	if what == added || after.boundTo != before.boundTo || after.removed != before.removed {
		h.lastChange = time.Now()
	}
	if after.ready != before.ready {
		h.countReady(after.workload, lo.Ternary(after.ready, +1, -1))
	}
}

func (h *history) countReady(workload string, difference int) {
	h.readyPods[workload] += difference
	for _, watch := range h.readyWatches {
		watch.fewest = min(watch.fewest, h.readyPods[watch.workload])
	}
}
