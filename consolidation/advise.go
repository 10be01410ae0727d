package consolidation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/nodepool"
)

const (
	// The default number of trials is trialNodes over the number of nodes, within these limits.
	mostTrials, fewestTrials = 24, 6
	trialNodes               = 24_000
	// A trial ends after trialRounds, or a round that adds less than the share trialTail to its
	// saving. With no budget to pace them, the first rounds find nearly everything.
	trialRounds, trialTail = 12, 0.01
	// followUps is how often a trial that frees nothing goes on to the next thing in its nodes' way.
	followUps = 2
)

// AdviseOptions bound the work of [Planner.Advise]. The zero value is a good one.
type AdviseOptions struct {
	// MaxTrials is the most changes to simulate. Zero means 24, falling to 6 between 1,000 and 4,000 nodes.
	MaxTrials int
	// PlanTimeout, if not zero, is the deadline of each plan.
	PlanTimeout time.Duration
	// OnTrial, if not nil, is called before each trial, which count from 1.
	OnTrial func(trial, trials int)
}

// Advice lists the changes that would let consolidation save more. Amounts are per hour.
type Advice struct {
	Version int `json:"version"`
	// CostBefore and CostAfter are those of a [Simulation] with nothing changed.
	CostBefore float64 `json:"costBefore"`
	CostAfter  float64 `json:"costAfter"`
	// Suggestions come best first. Their savings overlap, so they do not add up.
	Suggestions []Suggestion `json:"suggestions"`
	// SavingsTogether is what all of them save when made at once.
	SavingsTogether float64 `json:"savingsTogether"`
	// Fruitless lists the trials that saved nothing.
	Fruitless [][]Change `json:"fruitless,omitempty"`
	// Tried counts the trials, and Untried those that MaxTrials or the context left out.
	Tried   int `json:"tried"`
	Untried int `json:"untried"`
	// Incomplete means that the context or PlanTimeout cut a simulation short.
	Incomplete bool     `json:"incomplete,omitempty"`
	Warnings   []string `json:"warnings,omitempty"`
}

// Suggestion is a change, or several that help only together, and what simulating it saved.
type Suggestion struct {
	Changes []Change `json:"changes"`
	// After lists the changes of another suggestion that must be made first. Savings is on top of theirs.
	After     []Change `json:"after,omitempty"`
	Savings   float64  `json:"savings"`
	Evictions int      `json:"evictions"`
}

// Change is something for an operator to do to one object.
type Change struct {
	// Kind is a Kubernetes kind, such as "NodePool" or "Deployment", or "Scheduler".
	Kind string `json:"kind"`
	// Name starts with the namespace, if the object has one.
	Name    string `json:"name"`
	Message string `json:"message"`
}

// Advise simulates the cluster as it is and then, from where that ends, one change at a time:
// a PodDisruptionBudget, a workload that asks to stay, a wider requirement, spot-to-spot,
// another policy. The changes that hold the dearest nodes go first. It takes several times
// as long as [Simulate]. If the context ends first, it returns what it has found and no error.
func (p *Planner) Advise(ctx context.Context, cluster Cluster, options AdviseOptions) (Advice, error) {
	if options.MaxTrials < 0 || options.PlanTimeout < 0 {
		return Advice{}, fmt.Errorf("AdviseOptions: MaxTrials (%d) and PlanTimeout (%s) must not be negative", options.MaxTrials, options.PlanTimeout)
	}
	if options.MaxTrials == 0 {
		options.MaxTrials = min(max(trialNodes/max(len(cluster.Nodes), 1), fewestTrials), mostTrials)
	}
	base, err := Simulate(ctx, p, cluster, SimulateOptions{PlanTimeout: options.PlanTimeout})
	if err != nil {
		return Advice{}, err
	}
	a := adviser{AdviseOptions: options, steps: map[stepKey]success{}, advice: Advice{
		Version: PlanVersion, CostBefore: base.CostBefore, CostAfter: base.CostAfter,
		Suggestions: []Suggestion{}, Incomplete: !base.Converged, Warnings: base.Warnings,
	}}
	// What the search finds merely by going on without budgets must not be credited to a change.
	start, err := a.settle(ctx, scenario{unpaced(base.Final), p.options})
	if err == nil {
		err = a.tryAll(ctx, start)
	}
	if err != nil {
		return Advice{}, err
	}
	return a.advice, nil
}

// A scenario is a cluster and the options that it is planned with.
type scenario struct {
	cluster Cluster
	options Options
}

// An outcome is where planning takes a scenario.
type outcome struct {
	scenario
	saved    money
	commands []Command
	kept     []Kept
}

// A success is a trial that freed money.
type success struct {
	levers []*lever
	saved  money // with that of the success it builds on
	end    *outcome
}

type adviser struct {
	AdviseOptions
	advice    Advice
	successes []success
	steps     map[stepKey]success
}

type stepKey struct {
	from  *outcome
	lever *lever
}

func (a *adviser) tryAll(ctx context.Context, start *outcome) error {
	survey, err := surveyLevers(ctx, start)
	if err != nil {
		return err
	}
	all := survey.trials()
	chosen := all[:min(len(all), a.MaxTrials)]
	for i := range chosen {
		if ctx.Err() != nil {
			break
		}
		if a.OnTrial != nil {
			a.OnTrial(i+1, len(chosen))
		}
		if err := a.try(ctx, start, survey, chosen[i]); err != nil {
			return err
		}
		a.advice.Tried++
		// A cluster is large, so only those that a later trial starts from are held on to.
		for j := range a.successes {
			if s := &a.successes[j]; !slices.ContainsFunc(chosen[i+1:], func(t trial) bool { return lo.Every(t.levers, s.levers) }) {
				s.end = nil
			}
		}
	}
	a.advice.Untried = len(all) - a.advice.Tried
	slices.SortStableFunc(a.advice.Suggestions, func(x, y Suggestion) int { return cmp.Compare(y.Savings, x.Savings) })
	err = a.tryTogether(ctx, start)
	a.advice.Incomplete = a.advice.Incomplete || ctx.Err() != nil
	return err
}

func (a *adviser) try(ctx context.Context, start *outcome, survey *leverSurvey, t trial) error {
	from := success{end: start}
	for _, s := range a.successes {
		if s.end != nil && s.saved > from.saved && lo.Every(t.levers, s.levers) {
			from = s
		}
	}
	pulled := lo.Without(t.levers, from.levers...)
	if len(pulled) == 0 {
		return nil // an earlier trial went on to it
	}
	for followed := 0; ; followed++ {
		end, err := a.settle(ctx, pull(from.end.scenario, pulled))
		if err != nil {
			return err
		}
		if saved := t.credit(pulled, end); saved > 0 {
			a.suggest(from, pulled, saved, end)
			return nil
		}
		if ctx.Err() != nil {
			return nil
		}
		next := lo.Without(survey.stillInTheWay(t, end.kept), slices.Concat(from.levers, pulled)...)
		if len(next) == 0 || followed == followUps {
			a.advice.Fruitless = append(a.advice.Fruitless, changesOf(lo.Without(t.levers, from.levers...)))
			return nil
		}
		// If the next change pays by itself, this trial is worth only what it adds.
		alone, err := a.step(ctx, from, next[0])
		if err != nil {
			return err
		}
		if alone.saved > from.saved {
			from = alone
		} else {
			pulled = append(pulled, next[0])
		}
	}
}

// step returns where one more lever leads, and suggests it if it pays.
func (a *adviser) step(ctx context.Context, from success, l *lever) (success, error) {
	key, levers := stepKey{from.end, l}, []*lever{l}
	if known, ok := a.steps[key]; ok {
		return known, nil
	}
	end, err := a.settle(ctx, pull(from.end.scenario, levers))
	if err != nil {
		return success{}, err
	}
	a.steps[key] = from
	if saved := (trial{}).credit(levers, end); saved > 0 {
		a.steps[key] = a.suggest(from, levers, saved, end)
	}
	return a.steps[key], nil
}

func (a *adviser) suggest(from success, pulled []*lever, saved money, end *outcome) success {
	s := success{slices.Concat(from.levers, pulled), from.saved + saved, end}
	if !slices.ContainsFunc(a.successes, func(known success) bool { return lo.ElementsMatch(known.levers, s.levers) }) {
		a.successes = append(a.successes, s)
		a.advice.Suggestions = append(a.advice.Suggestions, Suggestion{
			Changes: changesOf(pulled), After: changesOf(from.levers), Savings: saved.float(),
			Evictions: lo.SumBy(end.commands, func(c Command) int { return len(c.Moves) }),
		})
	}
	return s
}

func (a *adviser) tryTogether(ctx context.Context, start *outcome) error {
	var best money
	var levers []*lever
	for _, s := range a.successes {
		best, levers = max(best, s.saved), append(levers, s.levers...)
	}
	if len(a.successes) > 1 {
		end, err := a.settle(ctx, pull(start.scenario, lo.Uniq(levers)))
		if err != nil {
			return err
		}
		best = max(best, end.saved)
	}
	a.advice.SavingsTogether = best.float()
	return nil
}

// settle plans and applies until there is little left to gain.
func (a *adviser) settle(ctx context.Context, s scenario) (*outcome, error) {
	planner, end := &Planner{options: s.options}, &outcome{scenario: s}
	for range trialRounds {
		plan, err := planWithin(ctx, planner, end.cluster, a.PlanTimeout)
		if err != nil {
			return nil, err
		}
		end.kept, a.advice.Incomplete = plan.Kept, a.advice.Incomplete || plan.Incomplete
		if len(plan.Commands) == 0 {
			break
		}
		if end.cluster, err = end.cluster.Apply(plan.Commands...); err != nil {
			return nil, err
		}
		end.commands = append(end.commands, plan.Commands...)
		saved := lo.SumBy(plan.Commands, func(c Command) money { return toMoney(c.Savings) })
		if end.saved += saved; saved > 0 && saved < end.saved.times(trialTail) {
			break
		}
	}
	return end, nil
}

// unpaced lifts the budgets that only slow consolidation down, so that a trial takes few rounds. Closed ones stay closed.
func unpaced(c Cluster) Cluster {
	c.NodePools = slices.Clone(c.NodePools)
	for i := range c.NodePools {
		p := &c.NodePools[i]
		if p.Validate() != nil {
			continue
		}
		closed := []nodepool.Budget{}
		for _, reason := range []nodepool.Reason{nodepool.ReasonEmpty, nodepool.ReasonUnderutilized, nodepool.ReasonDrifted} {
			if p.AllowedDisruptions(reason, max(len(c.Nodes), 1), c.Now) == 0 {
				closed = append(closed, nodepool.Budget{Nodes: "0", Reasons: []nodepool.Reason{reason}})
			}
		}
		p.Disruption.Budgets = closed
	}
	return c
}
