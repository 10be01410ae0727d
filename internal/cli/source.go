package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/cloudprovider/estimate"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
)

// stdinPath stands for standard input wherever a file is named.
const stdinPath = "-"

var errInterrupted = errors.New("interrupted")

// A source holds the flags that say where the cluster and its prices come from.
type source struct {
	files      []string
	catalog    string
	connection connection
	inferPools bool
	poolLabel  string
	groupSizes groupSizes
	groupTypes string
	now        time.Time
}

func (s *source) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	inSection(cmd, "Input", func() {
		filesFlag(cmd, &s.files)
		catalogFlag(cmd, &s.catalog)
		flags.BoolVar(&s.inferPools, "infer-pools", false, "treat the clouds' node groups as pools, even beside NodePools")
		flags.StringVar(&s.poolLabel, "pool-label", "", "infer pools from this node `label`")
		choiceFlag(cmd, flags, &s.groupTypes, "group-types", "", "what a node group may launch: its own types (default), or any, as if Karpenter ran it", "own", "any")
		flags.Var(&s.groupSizes, "group-size", "the fewest and most nodes of a node group; repeatable")
		s.connection.register(cmd)
	})
}

func filesFlag(cmd *cobra.Command, files *[]string) {
	cmd.Flags().StringArrayVarP(files, "filename", "f", nil, "`path` of a file or folder of Kubernetes objects, or -; later ones replace earlier objects")
}

func catalogFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "catalog", "", "`file` of instance types and prices, JSON or .csv (default: a built-in estimate)")
}

// load reads the cluster with its prices, and gives the reader's warnings.
func (a *app) load(ctx context.Context, s *source) (cluster consolidation.Cluster, err error) {
	if err := stdinOnce(append([]string{s.catalog}, s.files...)); err != nil {
		return cluster, err
	}
	if s.connection.named() && len(s.files) > 0 && !s.connection.live {
		return cluster, usagef("-f replaces the cluster that --kubeconfig and --context name; add --live to read both")
	}
	var catalog cloudprovider.Catalog
	if s.catalog != "" {
		if catalog, err = a.readCatalog(ctx, s.catalog); err != nil {
			return cluster, err
		}
	}
	reader := &kube.Reader{InferPools: s.inferPools, PoolLabel: s.poolLabel, GroupSizes: s.groupSizes}
	if s.groupTypes != "" {
		reader.AnyGroupType = lo.ToPtr(s.groupTypes == "any")
	}
	if len(s.files) == 0 || s.connection.live {
		if err := a.readLive(ctx, &s.connection, reader); err != nil {
			return cluster, err
		}
	}
	if err := a.readObjects(ctx, reader, s.files); err != nil {
		return cluster, err
	}
	cluster, warnings, err := reader.Cluster()
	a.warnOfInput(warnings)
	if err != nil {
		return cluster, err
	}
	if s.catalog == "" {
		catalog = estimate.Catalog(cluster.Nodes, cluster.NodePools)
	}
	cluster.Catalog, cluster.Now = catalog, lo.CoalesceOrEmpty(s.now, time.Now().UTC())
	return cluster, nil
}

func stdinOnce(paths []string) error {
	if lo.Count(paths, stdinPath) > 1 {
		return usagef("standard input (-) can be read only once")
	}
	return nil
}

func (a *app) readObjects(ctx context.Context, reader *kube.Reader, paths []string) error {
	for _, path := range paths {
		a.progress("Reading %s", displayName(path))
		_, err := unlessInterrupted(ctx, func() (struct{}, error) {
			if path == stdinPath {
				return struct{}{}, reader.Read(displayName(path), a.stdin)
			}
			return struct{}{}, reader.ReadPath(path)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// readFile parses a file or standard input, and names it in any error.
func readFile[T any](ctx context.Context, a *app, path string, parse func(io.Reader) (T, error)) (T, error) {
	return unlessInterrupted(ctx, func() (parsed T, err error) {
		in := a.stdin
		if path != stdinPath {
			file, err := os.Open(path)
			if err != nil {
				return parsed, err
			}
			defer file.Close()
			in = file
		}
		if parsed, err = parse(in); err != nil {
			return parsed, fmt.Errorf("%s: %w", displayName(path), err)
		}
		return parsed, nil
	})
}

// unlessInterrupted stops waiting for a read when the context ends. A read from
// a pipe or a terminal cannot be cancelled, so it is left to end with the program.
func unlessInterrupted[T any](ctx context.Context, read func() (T, error)) (T, error) {
	done := make(chan lo.Tuple2[T, error], 1)
	go func() { done <- lo.T2(read()) }()
	select {
	case result := <-done:
		return result.Unpack()
	case <-ctx.Done():
		return lo.Empty[T](), errInterrupted
	}
}

func displayName(path string) string {
	if path == stdinPath {
		return "standard input"
	}
	return path
}
