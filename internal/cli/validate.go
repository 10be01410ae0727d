package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/report"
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
	plan, err := readFile(ctx, c.stdin, path, readPlan)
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

	validation := report.NewValidation()
	checked := map[string]bool{}
	for i, command := range plan.Commands {
		c.progress("Checking command %d of %d", i+1, len(plan.Commands))
		if checked[command.ID] { // Validate would take it for the one in flight, and accept it again
			return fmt.Errorf("%s: commands[%d].id: %q is used twice", displayName(path), i, command.ID)
		}
		checked[command.ID] = command.ID != ""

		var refusal *consolidation.RefusalError
		switch err := planner.Validate(ctx, cluster, command); {
		case err == nil:
			cluster.InFlight = append(cluster.InFlight, command)
			validation.Add(&command, nil)
		case ctx.Err() != nil:
			return fmt.Errorf("stopped before command %d of %d was checked: %w", i+1, len(plan.Commands), ctx.Err())
		case errors.As(err, &refusal):
			validation.Add(&command, &refusal.Kept)
		default:
			return fmt.Errorf("command %d: %w", i+1, err)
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

// readPlan also takes UTF-16, which is what PowerShell's > makes of a plan.
func readPlan(r io.Reader) (consolidation.Plan, error) {
	return consolidation.ReadPlan(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
}
