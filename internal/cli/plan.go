package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/report"
)

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Say what to do now",
		Long: `Plan says which nodes to delete or replace now, within the disruption budgets,
and why every other node stays. Ctrl-C prints what has been found so far.`,
		Example: `  dovetail plan
  dovetail plan -f cluster.json --catalog prices.json -o json > plan.json
  dovetail plan -f cluster.json -f edited-nodepool.yaml   # try a change before applying it`,
		Args: noArgs,
	}
	format := outputFlag(cmd, formatText, formatJSON, formatHTML)
	flags := planningFlags(cmd)
	cmd.RunE = a.runs(func(ctx context.Context, _ []string) error { return a.plan(ctx, flags, *format) })
	return cmd
}

func (a *app) plan(ctx context.Context, flags *planning, format string) error {
	planner, cluster, err := a.prepare(ctx, flags)
	if err != nil {
		return err
	}
	a.progress("Planning %s", report.Count(len(cluster.Nodes), "node"))
	ctx, cancel := flags.deadline(ctx)
	defer cancel()
	plan, err := planner.Plan(ctx, cluster)
	if err != nil {
		return err
	}
	plan.Warnings = a.warnOfResult(&cluster, plan.Warnings, format)
	if plan.Incomplete && format != formatText {
		a.log().Note("Planning stopped early, so there may be more to save.")
	}
	switch format {
	case formatJSON:
		return a.json(plan)
	case formatHTML:
		return a.results().PlanHTML(a.stdout, &cluster, &plan)
	default:
		return a.results().Plan(a.stdout, &cluster, &plan)
	}
}

func (a *app) simulateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate",
		Short: "Say what the cluster could save in all",
		Long: `Simulate plans, applies the plan to a copy of the cluster, and repeats until a
plan is empty. Ctrl-C prints the rounds so far.`,
		Example: `  dovetail simulate
  dovetail simulate -f cluster.json --catalog prices.json --spot-to-spot
  dovetail simulate -f cluster.json -o html > report.html`,
		Args: noArgs,
	}
	format := outputFlag(cmd, formatText, formatJSON, formatHTML)
	var maxRounds int
	cmd.Flags().Var(countValue(&maxRounds, 0), "max-rounds", "stop after this many plans")
	flags := planningFlags(cmd)
	cmd.RunE = a.runs(func(ctx context.Context, _ []string) error { return a.simulate(ctx, flags, maxRounds, *format) })
	return cmd
}

func (a *app) simulate(ctx context.Context, flags *planning, maxRounds int, format string) error {
	planner, cluster, err := a.prepare(ctx, flags)
	if err != nil {
		return err
	}
	round := 1
	a.progress("Round 1: planning %s", report.Count(len(cluster.Nodes), "node"))
	sim, err := consolidation.Simulate(ctx, planner, cluster, consolidation.SimulateOptions{
		MaxRounds:   maxRounds,
		PlanTimeout: flags.timeout,
		OnRound: func(done consolidation.Round) {
			round++
			a.progress("Round %d: down to %s%.2f/h so far", round, a.currency, done.CostAfter)
		},
	})
	if err != nil {
		return err
	}
	sim.Warnings = a.warnOfResult(&cluster, sim.Warnings, format)
	if !sim.Converged && format != formatText {
		a.log().Note("The simulation stopped early, so there may be more to save.")
	}
	switch format {
	case formatJSON:
		return a.json(sim)
	case formatHTML:
		return a.results().SimulationHTML(a.stdout, &cluster, &sim)
	default:
		return a.results().Simulation(a.stdout, &cluster, &sim)
	}
}
