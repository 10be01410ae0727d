package execute

import (
	"cmp"
	"context"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/nodepool"
)

// drainAll evicts what it can, oldest command first, and releases the nodes that are empty.
func (s *step) drainAll(ctx context.Context) error {
	p := newPacer(ctx, s.view, s.memory, &s.options)
	for _, j := range s.in(Draining) {
		left := lo.Reject(s.targets(j), func(m machine, _ int) bool { return m.gone() })
		if len(left) == 0 {
			s.enter(j, Done)
			continue
		}
		var waiting *setback
		for _, m := range left {
			b := s.retire(j, m, p)
			if waiting = cmp.Or(waiting, b); b != nil && b.final {
				waiting = b
				break
			}
		}
		if waiting != nil {
			s.suffer(j, waiting)
		}
	}
	s.act(p.finish()...)
	for _, j := range s.in(Draining) {
		s.watchForStall(j, p.homeless[j])
	}
	return p.err
}

// retire takes one node further. It returns what holds it up, or nil once it is released.
func (s *step) retire(j *job, m machine, p *pacer) *setback {
	grace, limited := j.Grace[m.launch]
	force := limited && s.since(j.Since) >= grace
	if until, released := j.Released[m.name]; released {
		if !force && s.inUse(m) {
			j.Released[m.name] = lo.Earliest(until, s.now)
			return giveUp("node %s got a pod after it was emptied", m.name)
		}
		if !s.now.Before(until) {
			return giveUp("%s is still there %s after it was emptied", m.name, s.options.DrainTimeout)
		}
		s.release(j, m, force)
		return nil
	}
	if m.node != nil {
		switch {
		case !j.removes(m.node.Name):
			return giveUp("NodeClaim %s has got a node", m.name)
		case j.Command.Reason != nodepool.ReasonReplicas && protection(m) != "":
			return giveUp("node %s has %s", m.name, protection(m))
		case !s.closed(m.node):
			return waitFor("node %s has lost its taint", m.name)
		}
	}
	// No pod is evicted, and no node given up, while a new home is missing.
	if b := s.missingReplacements(j); b != nil {
		return b
	}
	if m.node != nil && !force {
		if b := p.vacate(j, m.node); b != nil {
			return b
		}
		// Until its pods run elsewhere, a rollback needs the node.
		if w, found := lo.Find(s.Waves, func(w *wave) bool { return w.leaves(m.name) }); found {
			return waitFor("pods of %s are on their way", w.Workload)
		}
	}
	if s.since(j.Started) < s.options.Lag { // an Undo from before may still take effect
		return waitFor("node %s was only just closed", m.name)
	}
	s.release(j, m, force)
	return nil
}

func protection(m machine) string {
	keys := []string{nodepool.AnnotationDoNotDisrupt, nodepool.AnnotationScaleDownDisabled}
	return lo.FindOrElse(keys, "", func(key string) bool { return m.node.Annotations[key] == "true" })
}

// release deletes the machine. From then on it stays closed, even in a rollback, as a Delete may yet take effect.
func (s *step) release(j *job, m machine, force bool) {
	if !lo.HasKey(j.Released, m.name) {
		j.Released = with(j.Released, m.name, s.now.Add(s.options.DrainTimeout))
	}
	if m.node == nil || s.closed(m.node) {
		a := m.action(Delete)
		a.Force = force
		s.act(a)
	}
}

// recall gives up on the deletions that have not happened, so that their nodes are opened.
func (j *job) recall(now time.Time) {
	for name, until := range lo.PickByKeys(j.Released, j.Command.Nodes) {
		j.Released[name] = lo.Earliest(until, now)
	}
}

// watchForStall fails a drain in which a pod has nowhere to go, once nothing that is under way could change that.
func (s *step) watchForStall(j *job, blocked *setback) {
	switch {
	case blocked == nil || len(s.Waves) > 0 || len(j.Grace) > 0:
		j.Stalled = time.Time{}
	case j.Stalled.IsZero():
		j.Stalled = s.now
	case s.since(j.Stalled) >= s.options.ConfirmTimeout:
		s.suffer(j, giveUp("%s", blocked.why))
	}
}
