package execute

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

const (
	// criticalPriority is that of system-cluster-critical.
	criticalPriority = 2_000_000_000
	// unbudgetedShare is the part of a workload without a PodDisruptionBudget that moves at a time: a quarter, as in a rollout.
	unbudgetedShare = 4
	// maxWaves keeps Record.Awaited short enough for an annotation.
	maxWaves = 500
)

// pacer chooses the pods to evict in one step.
type pacer struct {
	*view
	memory *memory
	// trial returns nil if the cluster cannot be compiled, and err then says why.
	trial func() *trial
	err   error

	locked    map[string]bool // by the waves of earlier steps
	spreading map[string]bool // the spreads in which this step moves a pod
	spent     map[string]int  // of each PodDisruptionBudget, in this step
	begun     []*wave
	door      door
	// homeless has, for each command, why one of its pods cannot go anywhere.
	homeless map[*job]*setback
}

// door is what a step has found out for SteerTaints.
type door struct {
	ready  bool   // the taints are seen to be in place
	wanted bool   // some pod can go through it
	next   string // a node that another pod can go to
}

func newPacer(ctx context.Context, v *view, m *memory, o *Options) *pacer {
	p := &pacer{view: v, memory: m, locked: m.locks(), spreading: map[string]bool{}, spent: map[string]int{}, homeless: map[*job]*setback{}}
	var t *trial
	p.trial = func() *trial { // most steps only wait, and need none
		if t == nil && p.err == nil {
			t, p.err = newTrial(ctx, v, m, o)
		}
		return t
	}
	if v.Steering == SteerTaints {
		avoided := toAvoid(v, m)
		p.door.ready = lo.EveryBy(lo.Values(v.nodes), func(n *scheduling.Node) bool {
			return hasTaint(n, avoidTaint) == avoided[n.Name] || machine{node: n, claim: v.claimOf[n.Name]}.gone()
		})
	}
	return p
}

// tier orders a drain, so that what other pods rely on goes after them:
// workloads, then daemons, then critical workloads, then critical daemons.
func tier(p *scheduling.Pod) int {
	return lo.Ternary(p.Priority >= criticalPriority, 2, 0) + lo.Ternary(p.TiedToNode(), 1, 0)
}

// vacate evicts what it can from the node, and returns nil if that is empty.
func (p *pacer) vacate(j *job, n *scheduling.Node) (b *setback) {
	pods := p.occupants(n)
	if len(pods) == 0 {
		return nil
	}
	slices.SortFunc(pods, func(a, b *scheduling.Pod) int { return cmp.Or(tier(a)-tier(b), strings.Compare(a.Key(), b.Key())) })
	for _, pod := range pods {
		if tier(pod) == tier(pods[0]) && !pod.Terminating {
			b = cmp.Or(p.evict(j, pod), b)
		}
	}
	return cmp.Or(b, waitFor("pods on node %s are terminating", n.Name))
}

// evict adds the pod to its workload's new wave, or says why it must wait.
func (p *pacer) evict(j *job, pod *scheduling.Pod) *setback {
	workload := workloadOf(pod)
	w, joins := lo.Find(p.begun, func(w *wave) bool { return w.Workload == workload })
	if p.locked[workload] || !joins && len(p.memory.Waves)+len(p.begun) >= maxWaves {
		return waitFor("pods of %s wait their turn", workload)
	}
	t := p.trial()
	if t == nil {
		return waitFor("%v", p.err)
	}
	if why := t.objection(pod); why != "" {
		return waitFor("%s", why)
	}
	if !joins {
		before := p.census(workload)
		w = &wave{Workload: workload, Bound: before.bound, Unready: before.unready, Began: p.now}
	}
	budget, allowed := t.budget(pod)
	spreads := spreadLocks(pod)
	paced := slices.ContainsFunc(spreads, func(lock string) bool { return p.locked[lock] || p.spreading[lock] }) ||
		budget == "" && len(w.Flights) >= max(w.Bound/unbudgetedShare, 1)
	// Pods that share a disk go together, as the first would wait for the others to let go of it.
	if paced && !t.sharesDisk(pod) || p.locked[budget] || p.spent[budget] >= max(allowed, 1) {
		return waitFor("pods of %s wait their turn", workload)
	}

	to, b := p.home(j, pod, t)
	if b != nil {
		return b
	}
	exact := j.Exact && to != ""
	w.Flights = append(w.Flights, flight{
		Pod: pod.Key(), From: pod.NodeName, Started: pod.Started,
		To: to, Had: p.census(workload).on[to], Exact: exact, Gated: exact && p.Steering == SteerPods,
	})
	w.Locks = lo.Union(w.Locks, spreads, lo.Compact([]string{budget}))
	for _, lock := range spreads {
		p.spreading[lock] = true
	}
	if budget != "" {
		p.spent[budget]++
	}
	if !joins {
		p.begun = append(p.begun, w)
	}
	return nil
}

// home returns the node that the pod's successor is to go to, and books its room. It is empty if none is expected to find one.
func (p *pacer) home(j *job, pod *scheduling.Pod, t *trial) (string, *setback) {
	if pod.TiedToNode() || slices.Contains(j.Command.Unplaced, pod.Key()) {
		return "", nil
	}
	to, why := t.destination(j, pod)
	if why = cmp.Or(p.unsteered(j.Exact), why); why != "" {
		p.homeless[j] = waitFor("%s", why)
		return "", p.homeless[j]
	}
	if j.Exact && p.Steering == SteerTaints {
		if to == p.memory.Door {
			p.door.wanted = true
		} else {
			p.door.next = cmp.Or(p.door.next, to)
		}
		if to != p.memory.Door || !p.door.ready {
			return "", waitFor("node %s is not the open one yet", to)
		}
	}
	t.move(pod, to)
	return lo.Ternary(pod.Owner.Kind == "", "", to), nil
}

// finish records the new waves, and returns their evictions. The door moves on once all have come through it that can.
func (p *pacer) finish() (actions []Action) {
	landing := slices.ContainsFunc(p.memory.Waves, func(w *wave) bool { return w.Landed.IsZero() })
	if !p.door.wanted && !landing {
		p.memory.Door = cmp.Or(p.door.next, p.memory.Door)
	}
	for _, w := range p.begun {
		p.memory.Waves = append(p.memory.Waves, w)
		for _, f := range w.Flights {
			actions = append(actions, Action{Verb: Evict, Pod: f.Pod, Node: f.From, UID: p.nodes[f.From].UID, To: f.To})
		}
	}
	return actions
}

func spreads(p *scheduling.Pod) bool { return len(p.Spread)+len(p.Affinity)+len(p.AntiAffinity) > 0 }

// spreadLocks names the groups of which one pod moves at a time. While several are away, the
// skew can close a zone that one is planned for. A spread may reach beyond its workload, as in a rollout.
func spreadLocks(p *scheduling.Pod) []string {
	if !spreads(p) {
		return nil
	}
	return append(lo.Map(p.Spread, func(s scheduling.SpreadConstraint, _ int) string {
		return fmt.Sprintf("spread %s %v", p.Namespace, lo.FromPtr(s.Selector))
	}), "spread "+workloadOf(p))
}

func budgetLock(b *scheduling.PodDisruptionBudget) string {
	return "budget " + b.Namespace + "/" + b.Name
}
