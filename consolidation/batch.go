package consolidation

import (
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const (
	// A plan's commands are replayed together after each new one while they are few, and
	// then each time that they have grown by half, which keeps the work linear.
	fewCommands = 4
	// repairRounds is how often a batch's culprits are repaired before they are dropped,
	// and dropRounds how often they are dropped before half the batch is.
	repairRounds = 2
	dropRounds   = 5
	// maxFutile is how many pods the replays that fail may hold in all, before a plan that has commands counts as full.
	maxFutile = 20_000
)

// batch is the commands that have been accepted but not yet replayed with all the others.
type batch struct {
	settled              int // the number of commands before it
	settledPods, newPods int
	stateMark, afterMark int
}

func (r *run) startBatch() {
	r.batch = batch{len(r.commands), r.settledPods + r.newPods, 0, r.state.Mark(), r.after.Mark()}
}

// accept adds a command that has just passed review to the plan. It may yet be repaired or dropped by settle.
func (r *run) accept(c *command) {
	r.apply(c)
	if !r.predicts() || c.method == MethodStatic || r.newPods == 0 && r.settledPods == 0 {
		r.startBatch()
	} else if r.moving() <= fewCommands || 2*r.newPods > r.settledPods {
		r.settle()
	}
}

// moving counts the commands that evict pods, up to one more than fewCommands.
func (r *run) moving() (count int) {
	for _, c := range slices.Backward(r.commands) {
		if len(c.change.Moves) == 0 || count > fewCommands {
			break
		}
		count++
	}
	return count
}

func (r *run) apply(c *command) {
	c.firstBin = r.state.Apply(&c.change)
	r.after.Apply(&c.change)
	for _, n := range c.change.Nodes {
		r.after.Remove(n)
	}
	r.book(c, 1)
	r.commands, r.newPods = append(r.commands, c), r.newPods+len(c.change.Moves)
	r.refreshIndexes(c)
}

func (r *run) refreshIndexes(c *command) {
	for _, index := range r.indexes {
		for _, n := range c.change.Nodes {
			index.Refresh(n)
		}
		for _, mv := range c.change.Moves {
			if _, toBin := mv.To.Bin(); !toBin {
				index.Refresh(fit.NodeID(mv.To))
			}
		}
	}
}

// retract takes the batch out of the plan again, and returns it.
func (r *run) retract() []*command {
	retracted := slices.Clone(r.commands[r.settled:])
	r.state.Rollback(r.stateMark)
	r.after.Rollback(r.afterMark)
	r.commands, r.newPods = r.commands[:r.settled], 0
	for _, c := range retracted {
		r.book(c, -1)
		r.refreshIndexes(c)
	}
	return retracted
}

func (r *run) retractAll() {
	r.batch = batch{stateMark: r.openMark}
	r.retract()
}

// saturated reports whether further commands would mostly compete for room that the plan's own need.
func (r *run) saturated() bool { return r.futile > maxFutile && r.settledPods > 0 }

// settle replays the whole plan, and repairs or drops commands of the batch until no pod is stranded.
func (r *run) settle() {
	defer r.startBatch()
	for round := 0; r.newPods > 0 && r.predicts(); round++ {
		stranded, finished := r.replayTogether()
		if !finished {
			r.retract()
			return
		}
		if len(stranded) == 0 {
			return
		}
		r.futile += r.settledPods + r.newPods
		culprits := r.blame(stranded)
		batch := r.retract()
		if round >= dropRounds || round > repairRounds && r.saturated() {
			for _, c := range batch[len(batch)/2:] {
				culprits[c] = stranded[0]
			}
		}
		for _, c := range batch {
			r.readmit(c, culprits, round < repairRounds)
		}
	}
}

func (r *run) readmit(c *command, culprits map[*command]fit.PodID, mayRepair bool) {
	var again *command
	var why *refusal
	switch p, guilty := culprits[c]; {
	case r.overdue():
		return
	case !guilty && r.stillSound(c):
		again = c
	case !guilty:
		again, why = r.review(c.draft)
	case !mayRepair:
		why = r.strands(p)
	default:
		if again, why = r.repair(c, p); why == nil && r.replayAlone(again) != nil {
			why = r.strands(p)
		}
	}
	if why != nil {
		note(c.nodes, why)
		r.dropped++
		return
	}
	r.apply(again)
}

// stillSound reports whether a command that has passed review still would, with the launches that it has.
func (r *run) stillSound(c *command) bool {
	return r.removalRefusal(c) == nil && r.launchRefusal(c) == nil && r.minimumRefusal(c) == nil && r.verifyLaunches(c) == nil
}

// blame picks a command of the batch for each stranded pod: its own, or else the last that competes for its nodes.
func (r *run) blame(stranded []fit.PodID) map[*command]fit.PodID {
	batch, culprits := r.commands[r.settled:], map[*command]fit.PodID{}
	for _, p := range stranded {
		culprit := r.nodes[r.model.Home(p)].removal
		if !slices.Contains(batch, culprit) {
			culprit = nil
			for _, c := range slices.Backward(batch) {
				if _, blamed := culprits[c]; !blamed && len(c.change.Moves) > 0 && (culprit == nil || r.competes(c, p)) {
					if culprit = c; r.competes(c, p) {
						break
					}
				}
			}
		}
		if _, blamed := culprits[culprit]; culprit != nil && !blamed {
			culprits[culprit] = p
		}
	}
	return culprits
}

func (r *run) competes(c *command, p fit.PodID) bool {
	return slices.ContainsFunc(c.change.Nodes, func(n fit.NodeID) bool { return r.model.KindAdmits(r.state.Kind(n), p) })
}
