package karpenter

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"sync"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/samber/lo"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// configured returns a context with what Karpenter runs with when it is given no flags, and as many cores as Dovetail.
func configured(ctx context.Context, cluster consolidation.Cluster, spotToSpot bool) (context.Context, *errorLog, error) {
	settings, flags := &options.Options{}, &options.FlagSet{FlagSet: flag.NewFlagSet("karpenter", flag.ContinueOnError)}
	settings.AddFlags(flags)
	if err := settings.Parse(flags); err != nil {
		return nil, nil, fmt.Errorf("setting Karpenter's defaults: %w", err)
	}
	settings.CPURequests = int64(runtime.GOMAXPROCS(0)) * scheduling.Core
	settings.FeatureGates.SpotToSpotConsolidation = lo.SomeBy(cluster.NodePools, func(p nodepool.NodePool) bool { return p.SpotToSpot(spotToSpot) })
	logged := &errorLog{}
	return log.IntoContext(options.ToContext(ctx, settings), logged.logger(ctx)), logged, nil
}

// errorLog keeps Karpenter's errors and drops the rest of its log. Karpenter logs some
// failures and goes on, so a fault in this harness would else pass for a poor result.
type errorLog struct {
	mu    sync.Mutex
	lines []string
}

func (l *errorLog) logger(ctx context.Context) logr.Logger {
	return funcr.New(func(_, line string) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if ctx.Err() == nil { // past the deadline, everything fails
			l.lines = append(l.lines, line)
		}
	}, funcr.Options{Verbosity: -1})
}
