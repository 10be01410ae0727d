package consolidation

import (
	"context"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/method"
)

// defaultMaxRounds is far beyond what a cluster needs even at one node per round. It only stops a plug-in that never settles.
const defaultMaxRounds = 100_000

// SimulateOptions bound a simulation. The zero value runs it to the end.
type SimulateOptions struct {
	// MaxRounds, if not zero, is the most plans to make.
	MaxRounds int
	// PlanTimeout, if not zero, is the deadline of each plan.
	PlanTimeout time.Duration
	// OnRound, if not nil, is called after each round.
	OnRound func(Round)
}

// Round is one plan of a simulation.
type Round struct {
	Commands    []Command `json:"commands"`
	Avoid       []string  `json:"avoid,omitempty"`
	CostAfter   float64   `json:"costAfter"`
	PlanSeconds float64   `json:"planSeconds"`
	Incomplete  bool      `json:"incomplete,omitempty"`
}

// Simulation is where repeated planning takes a cluster. Costs are as [Bill.Total].
type Simulation struct {
	Version int `json:"version"`
	// Rounds ends with the empty plan, if it came to one.
	Rounds []Round `json:"rounds"`
	// Kept is the last plan's.
	Kept []Kept `json:"kept"`
	// Converged means that a complete plan was empty.
	Converged  bool    `json:"converged"`
	CostBefore float64 `json:"costBefore"`
	CostAfter  float64 `json:"costAfter"`
	// Commitments says how much of each is used in the end.
	Commitments []CommitmentUse `json:"commitments,omitempty"`
	// LowerBound is a cost that no sequence of commands can get below. It lets nodes be bought in
	// fractions and overlooks spread, so the true optimum lies above it, most of all in small clusters.
	LowerBound  float64  `json:"lowerBound"`
	Evictions   int      `json:"evictions"`
	PlanSeconds float64  `json:"planSeconds"`
	Warnings    []string `json:"warnings,omitempty"`
	// Final is the cluster after the last round.
	Final Cluster `json:"-"`
}

// Simulate plans, applies the whole plan with [Cluster.Apply], and repeats until
// a plan is empty. The clock stands still, and what the first round learns of new
// nodes holds in all. If the context ends first, it returns the rounds so far and no error.
func Simulate(ctx context.Context, planner *Planner, cluster Cluster, options SimulateOptions) (Simulation, error) {
	if options.MaxRounds < 0 || options.PlanTimeout < 0 {
		return Simulation{}, inputErrorf("SimulateOptions", "", lo.Ternary(options.MaxRounds < 0, "MaxRounds", "PlanTimeout"), "must not be negative")
	}
	s := seriesOf(&cluster)
	bound, err := planner.lowerBound(ctx, cluster)
	if err != nil {
		return Simulation{}, err
	}
	bill, warnings := cluster.bill()
	sim := Simulation{Version: PlanVersion, CostBefore: bill.Total, LowerBound: bound, Warnings: warnings}
	for range lo.CoalesceOrEmpty(options.MaxRounds, defaultMaxRounds) {
		plan, err := planWithin(ctx, planner, s, options.PlanTimeout)
		if err != nil {
			return Simulation{}, err
		}
		if len(plan.Commands) > 0 {
			if err := s.apply(plan.Commands); err != nil {
				return Simulation{}, err
			}
			bill = s.now.Bill()
		}
		round := Round{plan.Commands, plan.Avoid, bill.Total, plan.PlanSeconds, plan.Incomplete}
		sim.Rounds, sim.Kept, sim.Warnings = append(sim.Rounds, round), plan.Kept, append(sim.Warnings, plan.Warnings...)
		sim.Evictions, sim.PlanSeconds = s.evicted, sim.PlanSeconds+plan.PlanSeconds
		if options.OnRound != nil {
			options.OnRound(round)
		}
		if len(plan.Commands) == 0 || ctx.Err() != nil {
			sim.Converged = len(plan.Commands) == 0 && !plan.Incomplete
			break
		}
	}
	sim.CostAfter, sim.Commitments, sim.Final, sim.Warnings = bill.Total, bill.Commitments, s.end(), lo.Uniq(sim.Warnings)
	return sim, nil
}

func planWithin(ctx context.Context, planner *Planner, s *series, timeout time.Duration) (Plan, error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	return planner.planNext(ctx, s)
}

// lowerBound returns a cost that no simulation of the cluster gets below, or 0 if time runs out.
func (p *Planner) lowerBound(ctx context.Context, c Cluster) (float64, error) {
	held := map[market.Reservation]int{} // a node that goes leaves its place in a reservation to another pool
	for n, l := range c.listedNodes {
		t, o := l.OfferingOf(n)
		countReserved(held, t, o, 1)
	}
	c.Catalog = restocked(c.Catalog, held)
	r, err := p.compile(ctx, seriesOf(&c), validation{})
	if err != nil || r.compiled.Initial == nil {
		return 0, err
	}
	return method.LowerBound(r.compiled).Float(), nil
}
