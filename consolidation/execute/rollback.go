package execute

import (
	"slices"

	"github.com/samber/lo"
)

// rollBack gives up the replacements that are of no use, and ends when no action can still take effect. It evicts nothing.
func (s *step) rollBack(j *job) {
	busy := s.since(j.Since) < s.options.Lag
	for _, m := range s.replacements(j) {
		scaledUp := len(j.Command.Targets) == 0 && s.takesPods(m.node)
		switch {
		case m.gone() || slices.Contains(j.Kept, m.name):
		case s.inUse(m) || scaledUp:
			j.Kept = append(j.Kept, m.name)
		case m.node != nil && !s.closed(m.node): // the scheduler may be binding a pod to it this moment
			busy = busy || s.since(j.Since) < s.options.DrainTimeout
		case !lo.HasKey(j.Released, m.name):
			j.Released = with(j.Released, m.name, s.now.Add(s.options.DrainTimeout))
		}
	}
	for _, m := range slices.Concat(s.targets(j), s.replacements(j)) {
		until, released := j.Released[m.name]
		switch {
		case !released || m.gone():
			continue
		case s.inUse(m) || slices.Contains(j.Kept, m.name):
			until = lo.Earliest(until, s.now)
			j.Released[m.name] = until
		case s.now.Before(until):
			s.release(j, m, false)
		}
		busy = busy || s.since(until) < s.options.Lag
	}
	if busy {
		s.out.Waiting[j.Command.ID] = "its machines have yet to go or to open"
		return
	}
	j.Saved = s.savedInPart(j)
	s.enter(j, RolledBack)
}

// savedInPart is what a command that was rolled back has saved, by list prices. It can be less than nothing.
func (v *view) savedInPart(j *job) (saved float64) {
	for i, m := range v.targets(j) {
		if m.gone() && lo.HasKey(j.Released, m.name) {
			saved += j.Command.Targets[i].Price
		}
	}
	if kept := lo.Filter(v.replacements(j), func(m machine, _ int) bool { return m.node != nil && !m.gone() }); len(kept) > 0 {
		prices := v.Cluster.NodePrices()
		saved -= lo.SumBy(kept, func(m machine) float64 { return prices[m.node.Name] })
	}
	return saved
}
