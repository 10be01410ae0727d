package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/synth"
)

type config struct {
	subjects  []subject
	planners  []planner
	deadline  time.Duration
	savePath  string
	reusePath string
	sweepPath string
	exportDir string
}

// parseFlags reports its own errors on stderr, as package flag does.
func parseFlags(args []string, stderr io.Writer) (config, error) {
	var (
		c         config
		common    subject
		snapshots []string
	)
	flags := flag.NewFlagSet("benchmark", flag.ContinueOnError)
	flags.SetOutput(stderr)
	shapes := flags.String("shapes", joined(synth.Realistic()), "clusters to generate; there are also "+joined(synth.Awkward()))
	planners := flags.String("planners", joined(allPlanners()), "planners to run")
	flags.IntVar(&common.Nodes, "nodes", 200, "nodes in each generated cluster")
	flags.Uint64Var(&common.Seed, "seed", 0, "seed of the generated clusters, and of Dovetail")
	flags.Func("f", "a `snapshot` to run in place of generated clusters; repeat it for more clusters", func(path string) error {
		snapshots = append(snapshots, path)
		return nil
	})
	flags.StringVar(&common.Catalog, "catalog", "", "the catalog `file` of the snapshots")
	flags.TextVar(&common.Now, "now", time.Time{}, "the `time` of the snapshots, in RFC 3339")
	flags.BoolVar(&common.SpotToSpot, "spot-to-spot", false, "let spot nodes be replaced by spot in every pool")
	flags.DurationVar(&common.Span, "for", 0, "backtest over this much modelled load, such as 24h, after a quarter as much to warm up")
	flags.DurationVar(&c.deadline, "deadline", 30*time.Minute, "longest run of one planner on one cluster")
	flags.StringVar(&c.savePath, "save", "", "also write the results to this JSON `file`")
	flags.StringVar(&c.reusePath, "reuse", "", "take Karpenter's results from this saved `file`")
	flags.StringVar(&c.sweepPath, "sweep", "", "also try a range of caps on evictions, and plot them in this SVG `file`")
	flags.StringVar(&c.exportDir, "export", "", "run nothing, but write the generated clusters and their catalog to this `folder`")
	if err := flags.Parse(args); err != nil {
		return config{}, err
	}

	var shapesErr, plannersErr error
	c.planners, plannersErr = choose("-planners", *planners, allPlanners())
	c.subjects, shapesErr = subjectsOf(common, *shapes, snapshots)
	err := errors.Join(plannersErr, shapesErr, c.check(flags, len(snapshots) > 0))
	if err != nil {
		fmt.Fprintln(stderr, err)
	}
	return c, err
}

func subjectsOf(common subject, shapeList string, snapshots []string) ([]subject, error) {
	if len(snapshots) > 0 {
		return lo.Map(snapshots, func(path string, _ int) subject {
			s := common
			s.Snapshot = path
			return s
		}), nil
	}
	shapes, err := choose("-shapes", shapeList, append(synth.Realistic(), synth.Awkward()...))
	return lo.Map(shapes, func(shape synth.Shape, _ int) subject {
		s := common
		s.Shape = shape
		return s
	}), err
}

// check refuses flags that would else be ignored.
func (c config) check(flags *flag.FlagSet, fromFiles bool) error {
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case c.deadline <= 0:
		return errors.New("-deadline must be positive")
	case given["for"] && (given["sweep"] || lo.FirstOrEmpty(c.subjects).Span < time.Hour):
		return errors.New("-for must be an hour or more, and does not go with -sweep")
	case fromFiles && (!given["catalog"] || !given["now"]):
		return errors.New("-f needs -catalog and -now")
	case fromFiles && (given["shapes"] || given["nodes"]):
		return errors.New("-shapes and -nodes do not go with -f")
	case !fromFiles && (given["catalog"] || given["now"]):
		return errors.New("-catalog and -now need -f")
	case c.exportDir != "" && len(lo.Without(lo.Keys(given), "export", "shapes", "nodes", "seed")) > 0:
		return errors.New("-export goes only with -shapes, -nodes and -seed")
	case c.reusePath != "" && !slices.Contains(c.planners, plannerKarpenter):
		return errors.New("-reuse needs karpenter among -planners")
	case c.sweepPath != "" && !slices.ContainsFunc(c.planners, planner.swept):
		return errors.New("-sweep needs default or exact among -planners")
	}
	return nil
}

func choose[T ~string](flagName, list string, known []T) ([]T, error) {
	chosen := lo.Uniq(lo.Map(strings.Split(list, ","), func(name string, _ int) T { return T(name) }))
	if unknown := lo.Without(chosen, known...); len(unknown) > 0 {
		return nil, fmt.Errorf("%s: %q is not one of %s", flagName, unknown[0], joined(known))
	}
	return chosen, nil
}

func joined[T ~string](names []T) string {
	return strings.Join(lo.Map(names, func(name T, _ int) string { return string(name) }), ",")
}
