package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/report"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// selectsOfferings makes cmd read a catalog, filter it by flags, and show what is left.
func selectsOfferings(c *console, cmd *cobra.Command, show func(cloudprovider.Catalog) error) {
	flags := cmd.Flags()
	var path string
	catalogFlag(cmd, &path)
	selectors := flags.StringArrayP("selector", "l", nil, "label `selector` as for kubectl: =, !=, in, notin, <, >")
	shorthands := map[string]*[]string{
		scheduling.LabelInstanceType: flags.StringSlice("instance-type", nil, "only these instance `types`"),
		scheduling.LabelArch:         flags.StringSlice("arch", nil, "only these `architectures`"),
		scheduling.LabelZone:         flags.StringSlice("zone", nil, "only these `zones`"),
		nodepool.LabelCapacityType:   flags.StringSlice("capacity-type", nil, "only these `types`: on-demand, spot, reserved"),
	}
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = runs(func(ctx context.Context, args []string) error {
		if len(args) > 0 {
			if path != "" {
				return usagef("name the catalog once, with or without --catalog")
			}
			path = args[0]
		}
		requirements, err := parseSelectors(*selectors)
		if err != nil {
			return err
		}
		for key, values := range shorthands {
			if len(*values) > 0 {
				requirements = append(requirements, scheduling.Requirement{Key: key, Operator: scheduling.In, Values: *values})
			}
		}
		catalog, err := catalogOrEstimate(ctx, c.stdin, path, nil)
		if err != nil {
			return err
		}
		matching := catalog.Filter(requirements)
		if len(matching.InstanceTypes) == 0 && len(matching.ByPool) == 0 {
			return fmt.Errorf("nothing matches among the catalog's %s", report.Count(len(catalog.InstanceTypes), "instance type"))
		}
		return show(matching)
	})
}

var operators = map[selection.Operator]scheduling.Operator{
	selection.Equals: scheduling.In, selection.DoubleEquals: scheduling.In, selection.In: scheduling.In,
	selection.NotEquals: scheduling.NotIn, selection.NotIn: scheduling.NotIn,
	selection.Exists: scheduling.Exists, selection.DoesNotExist: scheduling.DoesNotExist,
	selection.GreaterThan: scheduling.Gt, selection.LessThan: scheduling.Lt,
}

func parseSelectors(selectors []string) (requirements scheduling.Requirements, err error) {
	for _, selector := range selectors {
		parsed, err := labels.ParseToRequirements(selector)
		if err != nil {
			return nil, usagef("--selector %q: %w", selector, err)
		}
		for _, r := range parsed {
			requirements = append(requirements, scheduling.Requirement{Key: r.Key(), Operator: operators[r.Operator()], Values: r.ValuesUnsorted()})
		}
	}
	return requirements, nil
}
