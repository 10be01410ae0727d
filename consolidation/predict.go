package consolidation

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// predictor redoes a plan's moves by kube-scheduler's scores. The searches pack
// pods only to prove that they fit; this says where they will go.
type predictor struct {
	*run
	// first has the nodes that will stay, and last those that come last.
	first, last *fit.Scheduler
}

// predictMoves turns the moves of each command into a prediction, while the
// others hold their room. It keeps the order of the moves and each pod's zone,
// on which the gate's checks rest, and then has the gate check them again.
func (r *run) predictMoves() {
	r.settle()
	if !r.predicts() || r.settledPods == 0 || r.overdue() {
		return
	}
	p := &predictor{run: r, first: r.newScheduler(), last: r.newScheduler()}
	last, first := lo.FilterReject(r.arena, func(n fit.NodeID, _ int) bool { return r.comesLast(r.nodes[n]) })
	p.first.Open(r.state, first)
	p.last.Open(r.state, last)
	planned := slices.Clone(r.commands)
	predicted := make([]*command, len(planned))
	for i, c := range planned {
		if r.overdue() {
			return
		}
		guess := *c
		guess.change.Moves, predicted[i] = p.predict(c), &guess
	}

	if r.expired() {
		return // to start on the checks would mean undoing them
	}
	r.retractAll()
	for _, c := range predicted {
		if r.overdue() || r.verifyLaunches(c) != nil {
			r.retract()
			predicted = planned
			break
		}
		r.apply(c)
	}
	for _, c := range predicted[len(r.commands):] {
		r.apply(c)
	}
	r.startBatch()
}

// predict lets the pods arrive in the order of the moves. Should that leave one
// without room, it moves them one by one instead, which cannot fail.
func (p *predictor) predict(c *command) []fit.Move {
	defer p.state.Brake(p.state.Brake(c.braked()))
	for bin := range c.change.Bins {
		p.first.Admit(c.firstBin + fit.NodeID(bin))
		defer p.first.Dismiss(c.firstBin + fit.NodeID(bin))
	}
	moves := slices.Clone(c.change.Moves)
	var loose []int // the moves that may change: not those of pods that others depend on being beside
	for i, mv := range moves {
		if !p.model.Affine(mv.Pod) {
			loose = append(loose, i)
			p.lift(mv.Pod)
		}
	}
	placed := 0
	for placed < len(loose) && p.arrive(c, &moves[loose[placed]]) {
		placed++
	}
	if placed == len(loose) {
		return moves
	}

	for _, i := range loose[:placed] {
		p.lift(moves[i].Pod)
	}
	copy(moves, c.change.Moves)
	for _, i := range loose {
		p.place(moves[i].Pod, moves[i].To.Node(c.firstBin))
	}
	for _, i := range loose {
		if p.lift(moves[i].Pod); !p.arrive(c, &moves[i]) {
			p.place(moves[i].Pod, moves[i].To.Node(c.firstBin))
		}
	}
	return moves
}

// arrive places the pod on the best node that the command may use, and changes the move to match.
func (p *predictor) arrive(c *command, mv *fit.Move) bool {
	planned := mv.To.Node(c.firstBin)
	zonal, zone := p.model.Zonal(mv.Pod), p.state.Kind(planned)
	allowed := func(n fit.NodeID) bool {
		switch {
		case zonal && !p.model.SameDomains(p.state.Kind(n), zone):
			return false
		case int(n) < len(p.nodes):
			return p.destinationFor(c.method, p.nodes[n])
		}
		return n == planned || p.suitsEveryLaunch(c.launches[n-c.firstBin], mv.Pod)
	}
	n := fit.Nowhere
	for _, sc := range []*fit.Scheduler{p.first, p.last} {
		if n = sc.Choose(mv.Pod, allowed); n == fit.Nowhere && sc == p.schedulerOf(planned) && p.state.Fits(mv.Pod, planned) {
			n = planned
		}
		if n != fit.Nowhere {
			break
		}
	}
	if n == fit.Nowhere {
		return false
	}
	if mv.To = fit.ToNode(n); int(n) >= len(p.nodes) {
		mv.To = fit.ToBin(int(n - c.firstBin))
	}
	p.place(mv.Pod, n)
	return true
}

// suitsEveryLaunch reports whether a pod that the launches were not chosen for can join them. Room is checked elsewhere.
func (p *predictor) suitsEveryLaunch(l launchSet, pod fit.PodID) bool {
	if len(p.model.Pod(pod).Volumes) > 0 {
		return false
	}
	return !slices.ContainsFunc(l.kinds, func(o *offer) bool {
		return !p.model.KindAdmits(o.kind, pod) || p.model.Zonal(pod) && !p.model.SameDomains(o.kind, l.cheapest().kind)
	})
}

func (p *predictor) schedulerOf(n fit.NodeID) *fit.Scheduler {
	if int(n) < len(p.nodes) && p.comesLast(p.nodes[n]) {
		return p.last
	}
	return p.first
}

func (p *predictor) lift(pod fit.PodID)                { p.schedulerOf(p.state.At(pod)).Lift(pod) }
func (p *predictor) place(pod fit.PodID, n fit.NodeID) { p.schedulerOf(n).Place(pod, n) }
