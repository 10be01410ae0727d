package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/cloudprovider/aws"
	"github.com/dovetail/dovetail/cloudprovider/csv"
)

func catalogCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "catalog",
		Short: "Build, list or filter a catalog of instance types and prices",
		Example: `  dovetail catalog aws types.json products.json spot.json > prices.json
  dovetail catalog csv machines.csv > prices.json
  dovetail catalog list prices.json --arch arm64`,
	}
	cmd.AddCommand(catalogAWSCommand(c), catalogCSVCommand(c), catalogListCommand(c), catalogFilterCommand(c))
	return cmd
}

func catalogAWSCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "aws FILE...",
		Short: "Build a catalog from the AWS CLI's output",
		Long: `Aws builds a catalog from the JSON that these AWS CLI commands print, in any order:

  ec2 describe-instance-types            shapes and labels
  pricing get-products                   on-demand prices
  ec2 describe-spot-price-history        spot prices and zones
  ec2 describe-instance-type-offerings   optional: which zones have which types
  ec2 describe-availability-zones        optional: zone IDs`,
		Example: `  aws ec2 describe-instance-types --output json > types.json
  aws ec2 describe-spot-price-history --output json --product-descriptions Linux/UNIX \
    --start-time "$(date -u +%FT%TZ)" > spot.json
  aws pricing get-products --output json --region us-east-1 --service-code AmazonEC2 --filters \
    Type=TERM_MATCH,Field=regionCode,Value=eu-west-1 \
    Type=TERM_MATCH,Field=operatingSystem,Value=Linux > products.json
  dovetail catalog aws types.json spot.json products.json > prices.json`,
		Args: cobra.MinimumNArgs(1),
	}
	var importer aws.Importer
	cmd.Flags().StringSliceVar(&importer.Zones, "zones", nil, "`zones` to offer the types in (default: those in the files)")
	cmd.Flags().Var(countValue(&importer.MaxPods, 1), "max-pods", "pods on a node (default: what its network interfaces allow)")
	cmd.Flags().Var(countValue(&importer.DiskGiB, 1), "disk-gib", "size of a node's root volume (default 20)")
	cmd.RunE = runs(func(ctx context.Context, paths []string) error {
		if err := stdinOnce(paths); err != nil {
			return err
		}
		for _, path := range paths {
			c.progress("Reading %s", displayName(path))
			if _, err := readFile(ctx, c.stdin, path, func(r io.Reader) (struct{}, error) { return struct{}{}, importer.Read(r) }); err != nil {
				return err
			}
		}
		catalog, warnings, err := importer.Catalog()
		for _, warning := range warnings {
			c.warn(warning)
		}
		if err != nil {
			return err
		}
		return c.writeCatalog(catalog)
	})
	return cmd
}

func catalogCSVCommand(c *console) *cobra.Command {
	return &cobra.Command{
		Use:   "csv FILE",
		Short: "Build a catalog from a table, for any cloud or a data centre",
		Long: `Csv builds a catalog from a table with a header and one row for each offering:

  name,cpu,memory,zone,price
  small,4,16Gi,rack-a,0.11
  large,32,128Gi,rack-a,0.80`,
		Example: `  dovetail catalog csv machines.csv > prices.json`,
		Args:    oneArg("a CSV file"),
		RunE: runs(func(ctx context.Context, args []string) error {
			catalog, err := readFile(ctx, c.stdin, args[0], csv.Read)
			if err != nil {
				return err
			}
			return c.writeCatalog(catalog)
		}),
	}
}

func catalogListCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [FILE]",
		Short: "Show a catalog, or without a file the built-in estimate",
		Example: `  dovetail catalog list prices.json --all
  dovetail catalog list -l 'karpenter.k8s.aws/instance-category in (c,m),karpenter.k8s.aws/instance-generation>5'`,
	}
	format := outputFlag(cmd, formatText, formatJSON)
	selectsOfferings(c, cmd, func(catalog cloudprovider.Catalog) error {
		if *format == formatJSON {
			return c.writeCatalog(catalog)
		}
		return c.results().Catalog(c.stdout, catalog)
	})
	return cmd
}

func catalogFilterCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "filter [FILE]",
		Short: "Write the part of a catalog that matches",
		Long: `Filter writes the offerings that match as a new catalog. A node whose offering is
left out has no price, and so is not consolidated.`,
		Example: `  dovetail catalog filter prices.json --capacity-type on-demand --zone eu-west-1a,eu-west-1b > fewer.json`,
	}
	selectsOfferings(c, cmd, c.writeCatalog)
	return cmd
}
