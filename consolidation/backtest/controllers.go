package backtest

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/scheduling"
)

// rolloutShare is a Deployment's default maxSurge and maxUnavailable: a quarter.
const rolloutShare = 4

// runWorkloads makes the changes that are due, and has each workload's controller work towards them.
func (f *fleet) runWorkloads() {
	for ; len(f.script) > 0 && f.script[0].At <= f.elapsed(); f.script = f.script[1:] {
		c := f.script[0]
		if c.of.changing = true; c.Rollout {
			f.workloads.rollOut(c.of, c.At)
		} else {
			c.of.replicas = c.Replicas
		}
	}
	changing := lo.Filter(f.workloads.all, func(w *workload, _ int) bool { return w.changing })
	if len(changing) == 0 {
		return
	}
	podsOf := lo.GroupBy(f.podsWhere(f.wanted), func(p *scheduling.Pod) *workload { return f.workloads.byOwner[snapshot.WorkloadOf(p)] })
	var created []scheduling.Pod
	for _, w := range changing {
		created = append(created, f.reconcile(w, podsOf[w])...)
	}
	f.dropFinishedPods()
	f.Pods = append(f.Pods, created...)
}

// wanted reports whether the pod counts as a replica, itself or for its successor.
func (f *fleet) wanted(p *scheduling.Pod) bool {
	return !p.Terminating || lo.HasKey(f.headingFor, p.Key())
}

// reconcile finishes the pods that are too many, and returns those that are missing, as far as a rolling update allows.
func (f *fleet) reconcile(w *workload, pods []*scheduling.Pod) (created []scheduling.Pod) {
	current, old := lo.FilterReject(pods, func(p *scheduling.Pod, _ int) bool { return p.Owner == w.template.Owner })
	surge, unavailable := (w.replicas+rolloutShare-1)/rolloutShare, w.replicas/rolloutShare
	ready := lo.CountBy(current, snapshot.Ready)
	f.scaleIn(current, w.replicas)
	stay := f.scaleIn(old, lo.Ternary(ready < w.replicas, max(w.replicas-unavailable-ready, 0), 0))
	w.changing = stay > 0
	missing := min(w.replicas, w.replicas+surge-stay) - len(current)
	if w.kind == scheduling.KindStatefulSet {
		return f.nextOrdinals(w, current, missing)
	}
	return lo.Times(max(missing, 0), func(int) scheduling.Pod { return f.newPod(&w.template, "") })
}

// scaleIn finishes all but so many of the pods, and returns how many stay.
func (f *fleet) scaleIn(pods []*scheduling.Pod, most int) int {
	if len(pods) <= most {
		return len(pods)
	}
	slices.SortStableFunc(pods, lo.Ternary(pods[0].Owner.Kind == scheduling.KindStatefulSet, highestOrdinalFirst, f.replicaSetOrder(pods)))
	for _, p := range pods[:len(pods)-most] {
		delete(f.headingFor, p.Key())
		f.notePodEvent(p.NodeName)
		p.Phase = scheduling.Succeeded
	}
	return most
}

// replicaSetOrder is that of Kubernetes' controller: pods without a node, unready ones, those
// of the lowest deletion cost, those with the most replicas beside them, and the youngest by powers of two.
func (f *fleet) replicaSetOrder(pods []*scheduling.Pod) func(a, b *scheduling.Pod) int {
	beside := lo.CountValuesBy(pods, func(p *scheduling.Pod) string { return p.NodeName })
	stage := func(p *scheduling.Pod) int { return lo.Count([]bool{p.NodeName != "", snapshot.Ready(p)}, true) }
	age := func(p *scheduling.Pod) int { return bits.Len64(uint64(max(f.Now.Sub(p.Started), time.Second))) }
	return func(a, b *scheduling.Pod) int {
		return cmp.Or(stage(a)-stage(b), f.deletionCosts[a.NodeName]-f.deletionCosts[b.NodeName], beside[b.NodeName]-beside[a.NodeName], age(a)-age(b))
	}
}

func highestOrdinalFirst(a, b *scheduling.Pod) int {
	return cmp.Or(len(b.Name)-len(a.Name), strings.Compare(b.Name, a.Name))
}

// nextOrdinals returns a StatefulSet's missing pods. One that it has had finds its
// volumes again, and another gets new ones, in the zones of the first pods in turn.
func (f *fleet) nextOrdinals(w *workload, pods []*scheduling.Pod, count int) (created []scheduling.Pod) {
	members := lo.CoalesceSliceOrEmpty(w.members, []scheduling.Pod{w.template})
	for ordinal := 0; len(created) < count; ordinal++ {
		name := fmt.Sprint(w.name, "-", ordinal)
		if slices.ContainsFunc(pods, func(p *scheduling.Pod) bool { return p.Name == name }) {
			continue
		}
		like, known := lo.Find(members, func(p scheduling.Pod) bool { return p.Name == name })
		if !known {
			like = members[ordinal%len(members)]
			like.Volumes = lo.Map(like.Volumes, func(v scheduling.Volume, _ int) scheduling.Volume {
				v.Name += "/" + name
				return v
			})
		}
		created = append(created, f.newPod(&like, name))
	}
	return created
}
