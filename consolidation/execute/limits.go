package execute

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
)

// This file has what keeps an executor from doing too much: the caps, the back-off and the halt.

const (
	failuresToHalt = 3
	// leastRepeatedBackoff makes the back-off grow even if RetryAfter is next to nothing.
	leastRepeatedBackoff = time.Minute
	maxBackoff           = 24 * time.Hour
)

// load is what counts against the caps.
type load struct{ nodes, pods int }

func (l load) plus(other load) load { return load{l.nodes + other.nodes, l.pods + other.pods} }

func (o *Options) overCap(l load) string {
	switch {
	case o.MaxNodesPerHour > 0 && l.nodes > o.MaxNodesPerHour:
		return fmt.Sprintf("no more than %d nodes may go in an hour", o.MaxNodesPerHour)
	case o.MaxEvictionsPerHour > 0 && l.pods > o.MaxEvictionsPerHour:
		return fmt.Sprintf("no more than %d pods may be evicted in an hour", o.MaxEvictionsPerHour)
	}
	return ""
}

// lastHour counts in full each command that ran within it, so that no hour goes over a cap, however a drain is paced.
func (m *memory) lastHour(now time.Time) (l load) {
	for _, j := range m.Jobs {
		if j.running() || now.Sub(j.Since) < time.Hour {
			l = l.plus(load{len(j.Command.Targets), j.Pods})
		}
	}
	return l
}

func (o *Options) backoff(strikes int) time.Duration {
	if strikes <= 1 {
		return o.RetryAfter
	}
	wait := max(o.RetryAfter, leastRepeatedBackoff)
	for ; strikes > 1 && wait < maxBackoff; strikes-- {
		wait = min(2*wait, maxBackoff)
	}
	return wait
}

// namesOf returns what a back-off goes by: the command's nodes, or for a scale-up its pool.
func namesOf(c consolidation.Command) []string {
	if len(c.Targets) == 0 {
		return lo.Map(c.Replacements, func(r consolidation.Replacement, _ int) string { return "NodePool " + r.NodePool })
	}
	return lo.Map(c.Targets, func(t consolidation.Target, _ int) string { return cmp.Or(t.Node, t.NodeClaim) })
}

// strike counts the command's failure.
func (m *memory) strike(failed *job, now time.Time) {
	strikes := 0
	for _, j := range m.Jobs {
		if j.Strikes > strikes && lo.Some(namesOf(j.Command), namesOf(failed.Command)) {
			strikes = j.Strikes
		}
	}
	failed.Strikes = strikes + 1
	if !failed.Started.Before(m.LastFailure) {
		m.Failures, m.LastFailure = m.Failures+1, now
	}
}

// acquit ends the run of failures. To delete an empty node, such as a failed drain leaves,
// or to launch one for the pods that it left Pending, shows only that the like of it works.
func (m *memory) acquit(done *job) {
	onlyDeletes := func(j *job) bool { return j.Pods+len(j.Command.Replacements) == 0 }
	alike := func(j *job) bool {
		return onlyDeletes(j) == onlyDeletes(done) && provides(j.Command) == provides(done.Command)
	}
	if !onlyDeletes(done) && !provides(done.Command) || lo.EveryBy(m.Jobs, func(j *job) bool { return j.Strikes == 0 || alike(j) }) {
		m.Failures = 0
	}
}

// resting says, for each of namesOf the commands that failed lately, why it is left alone.
func (m *memory) resting(now time.Time, o *Options) map[string]string {
	reasons := map[string]string{}
	for _, j := range m.in(RolledBack) {
		if until := j.Since.Add(o.backoff(j.Strikes)); j.Strikes > 0 && now.Before(until) {
			for _, name := range namesOf(j.Command) {
				reasons[name] = fmt.Sprintf("it is left alone until %s, as command %s failed: %s", until.UTC().Format(time.RFC3339), j.Command.ID, j.Failure)
			}
		}
	}
	return reasons
}

// failing says why no command may start, or is empty.
func (m *memory) failing(now time.Time, o *Options) string {
	if until := m.LastFailure.Add(o.backoff(m.Failures)); m.Failures >= failuresToHalt && now.Before(until) {
		return fmt.Sprintf("%d commands failed in a row, so none starts until %s", m.Failures, until.UTC().Format(time.RFC3339))
	}
	return ""
}

// stuck says why no node may be drained, or is empty.
func (m *memory) stuck() string {
	if w, found := lo.Find(m.Waves, func(w *wave) bool { return w.Stuck }); found {
		return "a pod of " + w.Workload + " has stayed Pending since it was evicted"
	}
	return ""
}

// forget drops what has ended, once no cap or back-off needs it. A failure is kept until the next attempt would have failed too.
func (m *memory) forget(now time.Time, o *Options) {
	m.Jobs = slices.DeleteFunc(m.Jobs, func(j *job) bool {
		keep := time.Hour
		if j.Strikes > 0 {
			keep += 2*o.backoff(max(j.Strikes, m.Failures)) + o.LaunchTimeout + o.DrainTimeout
		}
		return !j.running() && now.Sub(j.Since) >= keep
	})
	for _, j := range slices.Concat(m.in(Done), m.in(RolledBack)) {
		c := &j.Command
		c.Moves, c.Unplaced, c.Outages, c.PacedBy = nil, nil, nil, nil
		for i, r := range c.Replacements {
			if !slices.Contains(j.FailedLaunches, r.Name) {
				c.Replacements[i] = consolidation.Replacement{Name: r.Name, NodePool: r.NodePool, Node: r.Node}
			}
		}
	}
}
