package cli

import (
	"context"
	"errors"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/internal/report"
	"github.com/dovetail/dovetail/nodepool"
)

type lintFlags struct {
	files   []string
	catalog string
	strict  bool
	options consolidation.Options
}

func (a *app) lintCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lint [PATH]...",
		Short: "Check NodePool manifests",
		Long: `Lint checks NodePool manifests without a cluster: invalid fields, requirements
that no instance type meets, a budget that never opens, and spot-to-spot on a pool
with too few types. Other kinds in the files are skipped.

The exit status is 1 if there is an error.`,
		Example: `  dovetail lint nodepools/
  helm template ./chart | dovetail lint -f - --catalog prices.json --strict`,
	}
	var flags lintFlags
	format := outputFlag(cmd, formatText, formatJSON)
	filesFlag(cmd, &flags.files)
	catalogFlag(cmd, &flags.catalog)
	spotFlags(cmd, &flags.options)
	cmd.Flags().BoolVar(&flags.strict, "strict", false, "fail on warnings too")
	cmd.RunE = a.runs(func(ctx context.Context, args []string) error {
		flags.files = append(flags.files, args...)
		return a.lint(ctx, &flags, *format)
	})
	return cmd
}

func (a *app) lint(ctx context.Context, flags *lintFlags, format string) error {
	if len(flags.files) == 0 {
		return usagef("name the files or folders to check")
	}
	if err := stdinOnce(append([]string{flags.catalog}, flags.files...)); err != nil {
		return err
	}
	// Each path has its own reader: a pool must not escape the check because a later file has one of its name.
	var manifests [][]kube.SourcedNodePool
	for _, path := range flags.files {
		var reader kube.Reader
		if err := a.readObjects(ctx, &reader, []string{path}); err != nil {
			return err
		}
		manifests = append(manifests, reader.NodePools())
	}
	sourced := lo.Flatten(manifests)
	if len(sourced) == 0 {
		return errors.New("found no NodePool to check")
	}
	catalog, err := a.catalogOrEstimate(ctx, flags.catalog, poolsOf(sourced))
	if err != nil {
		return err
	}

	result := report.Lint{NodePools: len(sourced), Findings: []report.Finding{}}
	failed := false
	for _, pools := range manifests {
		files := lo.SliceToMap(pools, func(p kube.SourcedNodePool) (string, string) { return p.Name, p.File })
		for _, finding := range consolidation.Lint(poolsOf(pools), catalog, flags.options) {
			result.Findings = append(result.Findings, report.Finding{File: files[finding.NodePool], Finding: finding})
			failed = failed || flags.strict || finding.Severity == consolidation.SeverityError
		}
	}
	if format == formatJSON {
		err = a.json(result)
	} else {
		err = a.results().Lint(a.stdout, &result)
	}
	if err == nil && failed {
		return errReported
	}
	return err
}

func poolsOf(sourced []kube.SourcedNodePool) []nodepool.NodePool {
	return lo.Map(sourced, func(p kube.SourcedNodePool, _ int) nodepool.NodePool { return p.NodePool })
}
