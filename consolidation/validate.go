package consolidation

import (
	"cmp"
	"context"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// validationOrders is the least number of arrival orders that Validate replays.
const validationOrders = 8

// RefusalError says why Validate refuses a command. Node is the node at fault, or else the command's first.
type RefusalError struct{ Kept }

func (e *RefusalError) Error() string {
	if e.Node == "" {
		return string(e.Code) + ": " + e.Message
	}
	return string(e.Code) + ": node " + e.Node + ": " + e.Message
}

// Validate reports whether a command is still safe on a fresh snapshot: nil if it
// is, and a [*RefusalError] if not. Any other error means that it could not tell.
//
// It places afresh the pods that are on the command's nodes now, with Moves as a
// hint. It does not ask whether the command would be chosen again. The command
// may itself be in Cluster.InFlight, with its nodes tainted and its replacements launched.
func (p *Planner) Validate(ctx context.Context, cluster Cluster, cmd Command) error {
	r := newRun(ctx, &p.options, &cluster)
	r.validating = &cmd
	if err := cmp.Or(r.compile(), ctx.Err()); err != nil {
		return err
	}
	why := r.validate(&cmd)
	if err := cmp.Or(r.pluginError(), ctx.Err()); err != nil || why == nil {
		return err
	}
	if why.Node == "" && len(cmd.Nodes) > 0 {
		why.Node = cmd.Nodes[0]
	}
	return &RefusalError{why.Kept}
}

func (r *run) validate(cmd *Command) *refusal {
	c, why := r.resolve(cmd)
	if why != nil {
		return why
	}
	if c.method == MethodStatic {
		for _, n := range c.nodes {
			if why := r.surplusRefusal(n, cmd); why != nil {
				return why.at(n)
			}
			n.closed = true
		}
	}
	r.excuseLooserCommands(c.method)
	r.openGate()
	if why := cmp.Or(r.removalRefusal(c), r.purposeRefusal(c)); why != nil {
		return why
	}
	if why := cmp.Or(r.launchRefusal(c), r.shapeRefusal(c)); why != nil || c.method == MethodStatic {
		return why
	}
	if why := r.worthRefusal(c); why != nil {
		return why
	}
	if why := r.placeAfresh(c, cmd, true); why != nil && r.placeAfresh(c, cmd, false) != nil {
		return why
	}
	return r.replayRefusal(c)
}

// purposeRefusal says why the command's method no longer applies to its nodes.
func (r *run) purposeRefusal(c *command) *refusal {
	change := map[*pool]int{}
	for _, n := range c.nodes {
		change[n.pool]--
		switch {
		case c.method == MethodEmpty && len(n.movers) > 0:
			why := refusePod(CodeStale, r.model.Pod(n.movers[0]), "is on it, so it is no longer empty")
			return why.at(n)
		case c.method == MethodDrift && n.drift == "":
			return refusef(CodeStale, "it has not drifted").at(n)
		case c.method == MethodStatic && (!n.pool.Static() || n.pool.Deleting || len(n.pool.members())+change[n.pool] < *n.pool.Replicas):
			return refusef(CodeStale, "NodePool %s no longer has too many nodes", n.pool.Name).at(n)
		case c.method == MethodDrift && n.pool.Static() && (c.only != n.pool || c.replacements() != len(c.nodes)):
			return refusef(CodeStaticPool, "NodePool %s is static, and replaces one for one", n.pool.Name).at(n)
		}
	}
	if p := c.only; p != nil && len(p.members())+change[p]+c.replacements() > *p.Replicas {
		return refusef(CodeStale, "NodePool %s would have more than its %d replicas", p.Name, *p.Replicas)
	}
	return nil
}

// launchRefusal applies the rules on replacements to a command whose launches are settled.
func (r *run) launchRefusal(c *command) *refusal {
	spot, dearest := r.spotRulesFor(&c.draft), c.boughtPrice
	for bin, l := range c.launches {
		dearest += l.dearest().price
		earlier := *c
		earlier.launches, earlier.change.Bins = c.launches[:bin], c.change.Bins[:bin+1]
		q := &request{run: r, command: &earlier, bin: bin}
		room, why := q.limitRoom(l.pool)
		if why != nil {
			return why
		}
		for _, o := range l.offers {
			switch name := exceeds(o.of, room); {
			case name != "":
				return l.pool.overLimit(o, name)
			case o.shelf == reservedShelf && q.stockLeft(o.of, o.Offering) <= 0:
				return refusef(CodeStale, "reservation %s is used up", o.ReservationID)
			case o.shelf == spotShelf && spot.closed != nil:
				return spot.gateRefusal(o)
			case !spot.permits(o):
				return refusef(CodeStale, "spot nodes may not be replaced by %s", capacityTypes[o.shelf])
			}
		}
		types := lo.PartitionBy(l.offers, func(o *offer) int32 { return o.typeID })
		if spot.needsFloor(c, int(l.cheapest().shelf)) && len(types) < r.MinSpotTypes {
			return r.belowFloor(len(types), l.cheapest())
		}
		if _, why := l.pool.typesForMinValues(types); why != nil {
			return why
		}
	}
	if price := priceOf(c.nodes); c.method.consolidates() && c.replacements() > 0 && dearest >= price {
		return refusef(CodeNotCheaper, "the replacements may cost %s, and the nodes cost %s", dearest, price)
	}
	return nil
}

// placeAfresh sets the command's moves for the pods that are on its nodes now.
func (r *run) placeAfresh(c *command, cmd *Command, hinted bool) *refusal {
	pods, hints := r.moversOf(c.nodes), map[fit.PodID]fit.Target{}
	if hinted {
		pods, hints = r.hintsOf(c, cmd, pods)
	}
	pl := &placer{run: r, draft: c.draft, index: r.roomIndex(c.method)}
	mark, was := r.state.Mark(), r.state.Brake(c.braked())
	firstBin := r.state.Prepare(&c.change)
	on := func(p fit.PodID, to fit.Target) bool {
		if bin, toBin := to.Bin(); toBin && slices.ContainsFunc(c.launches[bin].kinds, func(o *offer) bool { return !r.model.KindAdmits(o.kind, p) }) {
			return false
		}
		if !r.state.Fits(p, to.Node(firstBin)) {
			return false
		}
		r.state.Place(p, to.Node(firstBin))
		pl.moves = append(pl.moves, fit.Move{Pod: p, To: to})
		return true
	}
	pods = slices.DeleteFunc(pods, func(p fit.PodID) bool { to, ok := hints[p]; return ok && on(p, to) })
	left := placeAll(r.model, r.largestFirst(pods), func(p fit.PodID) bool {
		for bin := range c.launches {
			if !hinted && on(p, fit.ToBin(bin)) {
				return true
			}
		}
		return pl.onExisting(p) || slices.ContainsFunc(lo.Range(len(c.launches)), func(bin int) bool { return on(p, fit.ToBin(bin)) })
	})
	r.state.Rollback(mark)
	r.state.Brake(was)
	if len(left) > 0 {
		return refusePod(CodeUnschedulable, r.model.Pod(left[0]), "fits on no other node, nor on a replacement").at(r.nodes[r.model.Home(left[0])])
	}
	c.change.Moves = pl.moves
	return r.verifyLaunches(c)
}

// hintsOf puts the pods in the order of the command's moves, and returns the targets of those that are still usable.
func (r *run) hintsOf(c *command, cmd *Command, pods []fit.PodID) ([]fit.PodID, map[fit.PodID]fit.Target) {
	targets, bin := map[string]fit.Target{}, 0
	for _, rep := range cmd.Replacements {
		if n := r.launched[rep.Name]; n == nil || !n.ownLaunch || len(n.Allocatable) == 0 {
			targets[rep.Name], bin = fit.ToBin(bin), bin+1
		} else if r.destinationFor(c.method, n) {
			targets[rep.Name] = fit.ToNode(n.id)
		}
	}
	byKey := lo.KeyBy(pods, func(p fit.PodID) string { return r.model.Pod(p).Key() })
	hints := map[fit.PodID]fit.Target{}
	var ordered []fit.PodID
	for _, mv := range cmd.Moves {
		p, present := byKey[mv.Pod]
		to, usable := targets[mv.To]
		if n := r.nodeByName[mv.To]; !usable && n != nil && r.destinationFor(c.method, n) {
			to, usable = fit.ToNode(n.id), true
		}
		if present && usable {
			hints[p], ordered = to, append(ordered, p)
		}
	}
	return lo.Uniq(append(ordered, pods...)), hints
}

// replayRefusal runs the command with those in flight. A plan's command has
// survived many arrival orders, so one unlucky order more is no sign that the
// cluster has changed; stranding in more than a quarter of them is.
func (r *run) replayRefusal(c *command) *refusal {
	if !r.predicts() || len(c.change.Moves) == 0 {
		return nil
	}
	r.apply(c)
	replay := r.liftAll()
	count, failures := max(orders(togetherPlacements, len(replay.Pods)), validationOrders), 0
	for order := range count {
		if stranded := r.scheduler.Replay(r.state, replay, order); len(stranded) > 0 {
			if failures++; 4*failures > count {
				return r.strands(stranded[0])
			}
		}
	}
	return nil
}
