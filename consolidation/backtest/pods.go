package backtest

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/scheduling"
)

// runKubelets ends the pods that were told to, and starts those that have got a node.
func (f *fleet) runKubelets() {
	f.endPods(func(*scheduling.Pod) bool { return true })
	for _, p := range f.podsWhere(func(p *scheduling.Pod) bool { return p.NodeName != "" && !snapshot.Ready(p) }) {
		p.Phase, p.Unready = scheduling.Running, false
	}
}

// endPods removes the chosen ones of the terminating pods. Those that were displaced give way to their successors.
func (f *fleet) endPods(chosen func(*scheduling.Pod) bool) {
	ending := f.podsWhere(func(p *scheduling.Pod) bool { return p.Terminating && chosen(p) })
	for _, p := range ending {
		f.notePodEvent(p.NodeName)
		if to, succeeded := f.headingFor[p.Key()]; succeeded {
			delete(f.headingFor, p.Key())
			*p = f.newPod(p, lo.Ternary(p.Owner.Kind == scheduling.KindStatefulSet, p.Name, ""))
			p.NominatedNodeName = to
		} else {
			p.Phase = scheduling.Succeeded
		}
	}
	if len(ending) > 0 {
		f.dropFinishedPods()
	}
}

func (f *fleet) dropFinishedPods() {
	f.Pods = slices.DeleteFunc(f.Pods, func(p scheduling.Pod) bool { return p.Phase == scheduling.Succeeded })
}

// newPod returns a pod like the given one that has yet to be scheduled. An empty name is made up.
func (f *fleet) newPod(like *scheduling.Pod, name string) scheduling.Pod {
	p := *like
	if p.Name = name; name == "" {
		f.serial++
		p.Name = fmt.Sprintf("%s-new.%d", p.Owner.Name, f.serial)
	}
	p.NodeName, p.NominatedNodeName, p.Phase, p.Started = "", "", scheduling.Pending, time.Time{}
	p.Unready, p.Terminating, f.stirred = true, false, true
	return p
}

// evict does as the Eviction API does.
func (f *fleet) evict(p *scheduling.Pod, successorTo string) {
	if !p.Terminating && !slices.ContainsFunc(f.PodDisruptionBudgets, func(b scheduling.PodDisruptionBudget) bool { return f.holds(&b, p) }) {
		f.displace(p, successorTo)
	}
}

func (f *fleet) holds(b *scheduling.PodDisruptionBudget, p *scheduling.Pod) bool {
	covers := func(p *scheduling.Pod) bool { return p.Namespace == b.Namespace && b.Selector.Matches(p.Labels) }
	if !covers(p) || p.Phase == scheduling.Pending {
		return false
	}
	covered := f.podsWhere(covers)
	status, err := b.StatusFor(len(covered), lo.CountBy(covered, snapshot.Ready))
	return err != nil || status.DisruptionsAllowed == 0
}

// displace ends a pod that its controller still wants.
func (f *fleet) displace(p *scheduling.Pod, successorTo string) {
	m := f.machines[p.NodeName]
	switch {
	case p.Terminating:
		return
	case p.TiedToNode():
		m.evictedDaemons = append(m.evictedDaemons, *p)
	case !m.interrupted:
		f.counts.Evictions++
	}
	if p.Owner.Kind != "" && !p.TiedToNode() {
		f.headingFor[p.Key()] = successorTo
	}
	p.Terminating = true
}
