package main

import (
	"context"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dovetail/dovetail/consolidation/kube/driver"
)

const sweepsPerTimeout = 3

// sweepGates is the janitor. It keeps no cache and makes no plan, so that what kills a controller spares it.
func sweepGates(ctx context.Context, cluster *driver.Driver, timeout time.Duration, log *slog.Logger) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		switch found, err := cluster.ReleaseGates(ctx, timeout); {
		case err != nil && ctx.Err() == nil:
			log.Error("the sweep failed", "error", err)
		case found > 0:
			log.Warn("released pods that no controller had steered", "pods", found)
		}
	}, timeout/sweepsPerTimeout)
}

func cleanUp(ctx context.Context, cluster *driver.Driver, what string) error {
	if what == cleanUpAll {
		return cluster.Withdraw(ctx)
	}
	return wait.PollUntilContextCancel(ctx, time.Second, false, func(ctx context.Context) (bool, error) {
		found, err := cluster.ReleaseGates(ctx, 0)
		return found == 0, err
	})
}
