package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/report"
	"github.com/dovetail/dovetail/internal/words"
)

func validateCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate PLAN.json",
		Short: "Check that a saved plan is still safe",
		Long: `Validate checks each command of a saved plan against the cluster as it is now.
A command that is accepted takes its share of budgets and room before the next is
checked. Give the flags that the plan was made with.

The exit status is 1 if any command is refused.`,
		Example: `  dovetail plan -o json > plan.json
  dovetail validate plan.json
  dovetail validate -f fresh.json --catalog prices.json plan.json`,
		Args: oneArg("a plan file"),
	}
	format := outputFlag(cmd, formatText, formatJSON)
	flags := planningFlags(cmd)
	cmd.RunE = runs(func(ctx context.Context, args []string) error { return runValidate(ctx, c, flags, args[0], *format) })
	return cmd
}

func runValidate(ctx context.Context, c *console, flags *planning, path, format string) error {
	if err := stdinOnce(append([]string{path, flags.source.catalog}, flags.source.files...)); err != nil {
		return err
	}
	plan, err := readFile(ctx, c.stdin, path, consolidation.ReadPlan)
	if err != nil {
		return err
	}
	planner, cluster, err := flags.prepare(ctx, c)
	if err != nil {
		return err
	}
	c.warnOfEstimate(&cluster)
	ctx, cancel := flags.deadline(ctx)
	defer cancel()

	c.progress("Checking %s", words.Plural(len(plan.Commands), "command"))
	refusals, err := planner.ValidateAll(ctx, cluster, plan.Commands)
	if err != nil {
		return fmt.Errorf("%s: stopped before its commands were checked: %w", displayName(path), err)
	}
	validation := report.NewValidation()
	for i, refusal := range refusals {
		if refusal == nil {
			validation.Add(&plan.Commands[i], nil)
		} else {
			validation.Add(&plan.Commands[i], &refusal.Kept)
		}
	}
	if format == formatJSON {
		err = c.json(validation)
	} else {
		err = c.results().Validation(c.stdout, validation)
	}
	if err == nil && !validation.Valid {
		return errReported
	}
	return err
}
