package execute

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/internal/clock"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// trial tries each eviction on the planner's model of the cluster, just before it is made. A command's
// moves hold once all its nodes are empty; a drain needs an order in which they hold one by one.
type trial struct {
	*view
	compiled *snapshot.Snapshot
	state    *fit.State
	ids      map[*scheduling.Pod]fit.PodID
	open     map[string]bool // the nodes that can receive a pod
}

func newTrial(ctx context.Context, v *view, m *memory, o *Options) (*trial, error) {
	c := &snapshot.Cluster{
		Now: v.now, Nodes: v.Cluster.Nodes, Pods: v.Cluster.Pods, DaemonSets: v.Cluster.DaemonSets,
		Namespaces: v.Cluster.Namespaces, PodDisruptionBudgets: v.Cluster.PodDisruptionBudgets,
	}
	options := snapshot.Options{DeleteOnly: true, EvictUnsafePods: o.Planner.EvictUnsafePods}
	compiled, err := snapshot.Compile(snapshot.Input{Options: options, Cluster: c, Clock: clock.New(ctx)})
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	t := &trial{view: v, compiled: compiled, state: compiled.Initial.Clone(), ids: map[*scheduling.Pod]fit.PodID{}, open: map[string]bool{}}
	for id := range fit.PodID(compiled.Model.NumPods()) {
		t.ids[compiled.Model.Pod(id)] = id
	}
	closed := toClose(v, m, o.Lag)
	for name, n := range v.nodes {
		t.open[name] = !n.NotReady && !closed[name] && !nodepool.Leaving(n) && !machine{node: n, claim: v.claimOf[name]}.gone()
	}
	for _, w := range m.Waves {
		t.book(w)
	}
	return t, nil
}

// book puts the pods that are on their way where they are going. One that has yet to be created has its predecessor stand in.
func (t *trial) book(w *wave) {
	waiting := t.census(w.Workload).waiting
	for _, f := range lo.Ternary(w.Landed.IsZero(), w.Flights, nil) {
		pod := t.pod(f.Pod, f.From)
		if len(waiting) > 0 {
			pod, waiting = waiting[0], waiting[1:]
		}
		if pod != nil && t.nodes[f.To] != nil {
			t.move(pod, f.To)
		}
	}
}

func (t *trial) move(pod *scheduling.Pod, to string) {
	if id := t.ids[pod]; t.state.At(id) != fit.Nowhere {
		t.state.Lift(id)
	}
	t.state.Place(t.ids[pod], t.compiled.NodeByName[to].ID)
}

// objection says why the pod asks to stay, or why the Eviction API would refuse it.
func (t *trial) objection(pod *scheduling.Pod) string {
	n := t.compiled.NodeByName[pod.NodeName]
	if why, found := lo.Find(slices.Concat(n.Protected, n.Unevictable), func(r *refusal.Refusal) bool { return r.Pod == pod.Key() }); found {
		return why.Message
	}
	return ""
}

// budget returns the lock of the pod's PodDisruptionBudget, if it has one, and how many pods that lets go.
func (t *trial) budget(pod *scheduling.Pod) (lock string, allowed int) {
	covering := t.compiled.Model.Watches(t.ids[pod])
	if len(covering) == 0 {
		return "", 0
	}
	b := &t.compiled.PDBs[covering[0]]
	return budgetLock(b.PodDisruptionBudget), b.Current.DisruptionsAllowed
}

func (t *trial) sharesDisk(pod *scheduling.Pod) bool {
	return len(t.compiled.SharedDisks[t.ids[pod]]) > 0
}

// destination returns a node that passes kube-scheduler's filters for the pod now, or why there is none. For an
// exact command it is the planned one, or that of a replica with which the pod then trades places.
func (t *trial) destination(j *job, pod *scheduling.Pod) (to, why string) {
	moves, key, id := j.Command.Moves, pod.Key(), t.ids[pod]
	own := slices.IndexFunc(moves, func(mv consolidation.Move) bool { return mv.Pod == key })
	if own < 0 {
		return "", "pod " + key + " has come to node " + pod.NodeName + " since it was closed"
	}
	defer t.state.Rollback(t.state.Mark())
	t.state.Lift(id)
	fits := func(n *scheduling.Node) bool {
		return n != nil && t.open[n.Name] && t.state.Fits(id, t.compiled.NodeByName[n.Name].ID)
	}
	if n := t.view.destination(j, moves[own].To); fits(n) {
		return n.Name, ""
	}
	if !j.Exact {
		if n, found := lo.Find(t.compiled.Nodes, func(n *snapshot.Node) bool { return fits(n.Node) }); found {
			return n.Name, ""
		}
		return "", "pod " + key + " fits on no node"
	}
	for i, mv := range lo.Ternary(spreads(pod), moves, nil) {
		if n := t.view.destination(j, mv.To); t.alike(pod, t.pod(mv.Pod, mv.From)) && fits(n) {
			moves[own].To, moves[i].To = mv.To, moves[own].To
			return n.Name, ""
		}
	}
	return "", "pod " + key + " does not fit on " + moves[own].To + ", as it was planned to"
}

// alike compares labels too, which the planner's custom constraints may read.
func (t *trial) alike(a, b *scheduling.Pod) bool {
	return b != nil && workloadOf(a) == workloadOf(b) && maps.Equal(a.Labels, b.Labels) &&
		t.compiled.Model.Class(t.ids[a]) == t.compiled.Model.Class(t.ids[b])
}
