package cli

import (
	"context"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/cloudprovider/estimate"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
)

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
func (s *source) load(ctx context.Context, c *console) (cluster consolidation.Cluster, err error) {
	if err := stdinOnce(append([]string{s.catalog}, s.files...)); err != nil {
		return cluster, err
	}
	if s.connection.named() && len(s.files) > 0 && !s.connection.live {
		return cluster, usagef("-f replaces the cluster that --kubeconfig and --context name; add --live to read both")
	}
	var catalog cloudprovider.Catalog
	if s.catalog != "" {
		if catalog, err = readCatalog(ctx, c.stdin, s.catalog); err != nil {
			return cluster, err
		}
	}
	reader := &kube.Reader{InferPools: s.inferPools, PoolLabel: s.poolLabel, GroupSizes: s.groupSizes}
	if s.groupTypes != "" {
		reader.AnyGroupType = lo.ToPtr(s.groupTypes == "any")
	}
	if len(s.files) == 0 || s.connection.live {
		if err := s.connection.read(ctx, c, reader); err != nil {
			return cluster, err
		}
	}
	if err := readObjects(ctx, c, reader, s.files); err != nil {
		return cluster, err
	}
	cluster, warnings, err := reader.Cluster()
	c.warnOfInput(warnings)
	if err != nil {
		return cluster, err
	}
	if s.catalog == "" {
		catalog = estimate.Catalog(cluster.Nodes, cluster.NodePools)
	}
	cluster.Catalog, cluster.Now = catalog, lo.CoalesceOrEmpty(s.now, time.Now().UTC())
	return cluster, nil
}

// undated reports whether the cluster is from files, and nothing says when those were saved.
func (s *source) undated() bool { return s.now.IsZero() && len(s.files) > 0 && !s.connection.live }

// lastSeen returns the full hour after the newest node or pod started, or zero if none says.
func lastSeen(cluster *consolidation.Cluster) time.Time {
	var newest time.Time
	for i := range cluster.Nodes {
		newest = lo.Latest(newest, cluster.Nodes[i].Created)
	}
	for i := range cluster.Pods {
		newest = lo.Latest(newest, cluster.Pods[i].Started)
	}
	return lo.Ternary(newest.IsZero(), newest, newest.UTC().Truncate(time.Hour).Add(time.Hour))
}
