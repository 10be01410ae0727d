package consolidation

import (
	"slices"
	"strings"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// gate holds the commands that have passed, and what it takes to judge the next.
//
// A command must hold however the others fare, so its moves are checked on
// three states: run.state, where all earlier ones are under way; before, where
// none has begun; and after, where they have finished and no room is held for
// waiting pods.
type gate struct {
	before, after *fit.State
	openMark      int // in run.state, from before the first command
	commands      []*command
	dropped       int // commands that passed alone, but not with the others
	futile        int // pods in the replays that showed it
	batch

	indexes     map[bool]*fit.RoomIndex // by whether the method consolidates
	boundless   fit.Vector
	anyHeadroom bool
	// inTransit is the pods that running commands have yet to evict.
	inTransit []fit.PodID
	rehearsals
}

func (r *run) openGate() {
	r.after = r.state.Clone()
	r.seatWaitingPods()
	r.before = r.state.Clone()
	r.boundless, r.indexes = r.model.Boundless(), map[bool]*fit.RoomIndex{}
	r.anyHeadroom = r.Brakes.HeadroomPercent > 0 || slices.ContainsFunc(r.pools, func(p *pool) bool { return p.brakes.HeadroomPercent > 0 })
	r.openRehearsals()
	r.startBatch()
	r.openMark = r.state.Mark()
}

func (r *run) roomIndex(m Method) *fit.RoomIndex {
	if r.indexes[m.consolidates()] == nil {
		r.indexes[m.consolidates()] = fit.NewRoomIndex(r.state, r.destinations(func(n *node) bool { return r.destinationFor(m, n) }))
	}
	return r.indexes[m.consolidates()]
}

// review is the gate. It turns a draft into a command, repaired if need be, or says why not. It changes nothing.
func (r *run) review(d draft) (*command, *refusal) {
	c, why := r.inspect(d)
	if why != nil {
		return nil, why
	}
	for {
		stranded := r.replayAlone(c)
		if stranded == nil {
			return c, nil
		}
		if c, why = r.repair(c, *stranded); why != nil {
			return nil, why
		}
	}
}

// inspect is all of the gate but the replay.
func (r *run) inspect(d draft) (*command, *refusal) {
	c := &command{draft: d}
	if why := r.removalRefusal(c); why != nil {
		return nil, why
	}
	if why := r.chooseLaunches(c, func(other *draft) bool { return r.verify(other) == nil }); why != nil {
		return nil, why
	}
	if why := r.worthRefusal(c); why != nil {
		return nil, why
	}
	if why := r.verify(&c.draft); why != nil {
		return nil, why
	}
	if why := r.shapeRefusal(c); why != nil {
		return nil, why
	}
	return c, nil
}

// removalRefusal says why the command's nodes may not go, or its destinations may not be used.
func (r *run) removalRefusal(c *command) *refusal {
	taken := map[*pool]int{}
	for _, n := range c.nodes {
		if c.method == MethodStatic || c.hypothetical {
			continue
		}
		if why := r.blocker(n, c.method); why != nil {
			return why.at(n)
		}
		if !n.free() {
			return refusef(CodeDestination, "another command of this plan removes it or moves pods to it").at(n)
		}
		if taken[n.pool]++; taken[n.pool] > n.pool.budgetLeft(c.method.reason()) {
			return n.pool.overBudget(c.method.reason()).at(n)
		}
	}
	for _, mv := range c.change.Moves {
		if _, toBin := mv.To.Bin(); !toBin && !r.destinationFor(c.method, r.nodes[mv.To]) {
			return r.noHome(mv.Pod)
		}
	}
	return nil
}

// shapeRefusal applies the rules on how many nodes a command removes and launches.
func (r *run) shapeRefusal(c *command) *refusal {
	if why := r.minimumRefusal(c); why != nil || !c.method.consolidates() {
		return why
	}
	if c.method == MethodMultiNode && !c.shrinks() {
		for _, n := range c.nodes {
			if why := r.policyRefusal(n, MethodSingleNode); why != nil {
				return why.at(n)
			}
		}
	}
	return sizeRefusal(c)
}

// verify runs the draft's moves through kube-scheduler's filters.
func (r *run) verify(d *draft) *refusal {
	if why := r.partingRefusal(d); why != nil {
		return why
	}
	if why := r.verifyOn(r.state, d); why != nil || !d.anyPod(r.model.Topological) {
		return why
	}
	if why := r.verifyOn(r.after, d); why != nil || len(r.commands) == 0 {
		return why
	}
	return r.verifyOn(r.before, d)
}

// verifyLaunches is verify for a command whose launches are settled, with each replacement as each kind that it may turn out to be.
func (r *run) verifyLaunches(c *command) *refusal {
	if why := r.verify(&c.draft); why != nil {
		return why
	}
	for bin, l := range c.launches {
		pods := c.podsOn(bin)
		volumes := r.model.VolumeDemand(pods)
		if slices.ContainsFunc(l.offers, func(o *offer) bool { return !r.model.OptionAttaches(o.option, volumes) }) {
			return r.noHome(pods[0])
		}
		for _, o := range l.kinds[1:] {
			if i := slices.IndexFunc(pods, func(p fit.PodID) bool { return !r.kindTakes(c, o.kind, p) }); i >= 0 {
				return r.noHome(pods[i])
			}
			if c.anyPod(r.model.Topological) {
				if why := r.verify(r.withBin(&c.draft, bin, o)); why != nil {
					return why
				}
			}
		}
	}
	return nil
}

func (r *run) verifyOn(s *fit.State, d *draft) *refusal {
	defer s.Brake(s.Brake(d.braked()))
	mv, why := s.Verify(&d.change)
	if why.Rule == fit.None {
		return nil
	}
	code, target := CodeUnschedulable, "a new node"
	switch why.Rule {
	case fit.Headroom:
		code = CodeHeadroom
	case fit.Preference:
		code = CodePreference
	default:
	}
	if _, toBin := mv.To.Bin(); !toBin {
		target = r.nodes[mv.To].Name
	}
	refused := refusePod(code, r.model.Pod(mv.Pod), "could only go to %s: %s", target, strings.Join(why.Reasons, ", "))
	refused.homeless = &mv.Pod
	return refused
}
