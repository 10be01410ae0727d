package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/dovetail/dovetail/consolidation"
)

func (a *app) adviseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "advise",
		Short: "Rank changes by the money that each would free",
		Long: `Advise simulates the cluster as it is, and then with one change at a time: a
PodDisruptionBudget, a do-not-disrupt workload, a wider requirement, spot-to-spot,
another policy. It tries first the changes that hold the dearest nodes.
Ctrl-C prints what has been found so far.`,
		Example: `  dovetail advise
  dovetail advise -f cluster.json --catalog prices.json --max-trials 100`,
		Args: noArgs,
	}
	format := outputFlag(cmd, formatText, formatJSON)
	var maxTrials int
	cmd.Flags().Var(countValue(&maxTrials, 1), "max-trials", "changes to simulate (default 24, fewer above 1,000 nodes)")
	flags := planningFlags(cmd)
	cmd.RunE = a.runs(func(ctx context.Context, _ []string) error { return a.advise(ctx, flags, maxTrials, *format) })
	return cmd
}

func (a *app) advise(ctx context.Context, flags *planning, maxTrials int, format string) error {
	planner, cluster, err := a.prepare(ctx, flags)
	if err != nil {
		return err
	}
	a.progress("Simulating the cluster as it is")
	advice, err := planner.Advise(ctx, cluster, consolidation.AdviseOptions{
		MaxTrials:   maxTrials,
		PlanTimeout: flags.timeout,
		OnTrial:     func(trial, trials int) { a.progress("Trying change %d of %d", trial, trials) },
	})
	if err != nil {
		return err
	}
	advice.Warnings = a.warnOfResult(&cluster, advice.Warnings, format)
	if format == formatJSON {
		return a.json(advice)
	}
	return a.results().Advice(a.stdout, &cluster, &advice)
}
