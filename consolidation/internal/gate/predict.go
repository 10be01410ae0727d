package gate

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/launch"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// Close settles the plan, and redoes its moves by kube-scheduler's scores: the searches pack pods only to
// prove that they fit. Each predicted command passes the gate anew. Should one fail, the plan keeps its first moves.
func (g *Gate) Close() {
	g.Settle()
	if !g.Predicts || !g.Evicts() || g.Clock.Expired() {
		return
	}
	p := newPredictor(g)
	var predicted []*command.Command
	for _, c := range g.Plan() {
		if g.Clock.Expired() {
			return
		}
		guess := *c
		guess.Change.Moves, guess.PassedBefore = p.predict(c), true
		predicted = append(predicted, &guess)
	}
	planned := slices.Clone(g.Commands)
	g.Reopen()
	for _, c := range predicted {
		if g.Clock.Expired() || g.check(c, onReplay) != nil {
			g.Rebook(planned)
			break
		}
		g.Book(c)
	}
	g.settled = g.Mark()
}

// predictor moves one command's pods about in the ledger's state, while the others hold their room.
// It keeps the order of the moves and each pod's zone, on which the gate's checks rest.
type predictor struct {
	gate *Gate
	// first has the nodes that will stay, and last those that are leaving.
	first, last *fit.Scheduler
	receivers   map[snapshot.Method][]bool // by node
}

func newPredictor(g *Gate) *predictor {
	p := &predictor{g, fit.NewScheduler(g.MostAllocated), fit.NewScheduler(g.MostAllocated), map[snapshot.Method][]bool{}}
	last, first := lo.FilterReject(g.open, func(n fit.NodeID, _ int) bool { return g.Leaving(g.Nodes[n]) })
	for _, c := range g.Plan() {
		first = append(first, lo.RangeFrom(c.FirstBin, len(c.Change.Bins))...)
	}
	p.first.Open(g.State, first)
	p.last.Open(g.State, last)
	return p
}

// predict lets the pods arrive in the order of the moves. Should that leave one
// without room, it moves them one by one instead, which cannot fail.
func (p *predictor) predict(c *command.Command) []fit.Move {
	s := p.gate.State
	if c.Evictions() == 0 { // waiting pods go to whichever new node is up first
		return c.Change.Moves
	}
	if p.receivers[c.Method] == nil {
		p.receivers[c.Method] = lo.Map(p.gate.Nodes, func(n *snapshot.Node, _ int) bool { return p.gate.Receives(n, c.Method) })
	}
	defer s.Brake(s.Brake(c.Braked()))
	moves := slices.Clone(c.Change.Moves)
	// Pods that others depend on being beside stay as they are.
	loose := lo.Reject(lo.Range(len(moves)), func(i, _ int) bool { return p.gate.Model.Affine(moves[i].Pod) })
	for _, i := range loose {
		p.lift(moves[i].Pod)
	}
	failed := slices.IndexFunc(loose, func(i int) bool { return !p.arrive(c, &moves[i]) })
	if failed < 0 {
		return moves
	}
	for _, i := range loose[:failed] {
		p.lift(moves[i].Pod)
	}
	copy(moves, c.Change.Moves)
	for _, i := range loose {
		p.place(moves[i].Pod, moves[i].To.Node(c.FirstBin))
	}
	for _, i := range loose {
		p.lift(moves[i].Pod)
		if !p.arrive(c, &moves[i]) {
			p.place(moves[i].Pod, moves[i].To.Node(c.FirstBin))
		}
	}
	return moves
}

// arrive places the pod on the best node that the command may use, and changes the move to match.
func (p *predictor) arrive(c *command.Command, mv *fit.Move) bool {
	g, planned, receivers := p.gate, mv.To.Node(c.FirstBin), p.receivers[c.Method]
	zonal, plannedKind := g.Model.Zonal(mv.Pod), g.State.Kind(planned)
	inZone := func(k fit.KindID) bool { return !zonal || g.Model.SameDomains(k, plannedKind) }
	allowed := func(n fit.NodeID) bool {
		if int(n) < len(g.Nodes) {
			return receivers[n]
		}
		bin := int(n - c.FirstBin)
		if bin < 0 || bin >= len(c.Launches) {
			return false // it is another command's
		}
		// A pod that the launches were not chosen for must suit each of them.
		suits := func(o *snapshot.Offer) bool { return launch.Takes(g.Model, c, o.Kind, mv.Pod) && inZone(o.Kind) }
		return n == planned || len(g.Model.Pod(mv.Pod).Volumes) == 0 && lo.EveryBy(c.Launches[bin].Kinds, suits)
	}
	for _, sc := range []*fit.Scheduler{p.first, p.last} {
		n := sc.Choose(mv.Pod, fit.Limits{Kind: inZone, Node: allowed})
		if n == fit.Nowhere && sc == p.schedulerOf(planned) && g.State.Fits(mv.Pod, planned) {
			n = planned // no scheduler has a running command's replacement
		}
		if n != fit.Nowhere {
			mv.To = lo.Ternary(int(n) < len(g.Nodes), fit.ToNode(n), fit.ToBin(int(n-c.FirstBin)))
			p.place(mv.Pod, n)
			return true
		}
	}
	return false
}

func (p *predictor) schedulerOf(n fit.NodeID) *fit.Scheduler {
	if int(n) < len(p.gate.Nodes) && p.gate.Leaving(p.gate.Nodes[n]) {
		return p.last
	}
	return p.first
}

func (p *predictor) lift(pod fit.PodID)                { p.schedulerOf(p.gate.State.At(pod)).Lift(pod) }
func (p *predictor) place(pod fit.PodID, n fit.NodeID) { p.schedulerOf(n).Place(pod, n) }
