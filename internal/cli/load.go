package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/backtest"
	"github.com/dovetail/dovetail/internal/kubereplay"
)

// A loadSource holds the flags that say what a backtest plays.
type loadSource struct {
	file string
	span time.Duration
}

func (l *loadSource) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&l.file, "load", "", "CSV `file` of time, workload and replicas, or kubereplay's .json (default: a model, by --seed)")
	cmd.Flags().Var(value[time.Duration]{&l.span, "duration", parseSpan}, "for", "how long to play, such as 24h or 7d (default: 24h, or until an hour after the file's load)")
}

func parseSpan(text string) (time.Duration, error) {
	const day, year = 24 * time.Hour, 365
	span, err := time.ParseDuration(text)
	if days, notDays := strconv.Atoi(strings.TrimSuffix(text, "d")); notDays == nil && strings.HasSuffix(text, "d") {
		span, err = time.Duration(lo.Clamp(days, 0, year+1))*day, nil
	}
	if err != nil || span <= 0 || span > year*day {
		return 0, errors.New("must be a duration such as 90m, 24h or 7d, of at most a year")
	}
	return span, nil
}

// name is empty for the model.
func (l *loadSource) name() string { return displayName(l.file) }

func (l *loadSource) read(ctx context.Context, c *console, cluster *consolidation.Cluster, seed uint64) (backtest.Load, error) {
	if l.file == "" {
		return backtest.Model(*cluster, cmp.Or(l.span, 24*time.Hour), seed), nil
	}
	load, err := readFile(ctx, c.stdin, l.file, func(r io.Reader) (load backtest.Load, err error) {
		if filepath.Ext(strings.TrimSuffix(strings.ToLower(l.file), ".gz")) == ".json" {
			load, err = kubereplay.Read(r)
		} else {
			load, err = backtest.ReadLoad(r, cluster.Now)
		}
		if load.For, load.Seed = cmp.Or(l.span, load.For), seed; err != nil {
			return load, err
		}
		return load, load.Check(cluster.Pods)
	})
	if first := lo.MinBy(load.Changes, func(a, b backtest.Change) bool { return a.At < b.At }); err == nil && first.At >= min(load.For, 24*time.Hour) {
		c.warn(fmt.Sprintf("%s changes nothing in the first %s; --now sets when the backtest starts, which is %s", l.name(), first.At, cluster.Now.Format(time.RFC3339)))
	}
	return load, err
}
