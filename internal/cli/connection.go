package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // the one kind of login in a kubeconfig that is not built in
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/consolidation/kube/live"
	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/internal/report"
)

// A connection holds the flags that name a live cluster.
type connection struct {
	live           bool
	kubeconfig     string
	context        string
	pageSize       int
	requestTimeout time.Duration
}

func (c *connection) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	c.requestTimeout = time.Minute
	flags.BoolVar(&c.live, "live", false, "read the cluster although -f is given, and the files on top of it")
	flags.StringVar(&c.kubeconfig, "kubeconfig", "", "kubeconfig `file` (default: kubectl's)")
	flags.StringVar(&c.context, "context", "", "kubeconfig context `name` (default: the current one)")
	flags.Var(countValue(&c.pageSize, 1), "chunk-size", "objects to list in one request (default 500)")
	flags.Var(durationValue(&c.requestTimeout), "request-timeout", "deadline of one request")
	_ = cmd.RegisterFlagCompletionFunc("context", c.completeContext) // fails only for an unknown flag
}

func (c *connection) named() bool { return c.kubeconfig != "" || c.context != "" }

func (c *connection) config() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.kubeconfig
	rules.MigrationRules = nil // they would write to the user's home
	rules.WarnIfAllMissing = false
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: c.context})
}

func (c *connection) completeContext(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	raw, err := c.config().RawConfig()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return slices.Sorted(maps.Keys(raw.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) readLive(ctx context.Context, c *connection, reader *kube.Reader) error {
	config, err := c.config().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("no cluster to read: there is no -f and no current kubeconfig context. To make a file for -f, run\n" +
			manifest.DumpCommand + " > cluster.json")
	}
	if err != nil {
		return fmt.Errorf("kubeconfig: %w", err)
	}
	config.Timeout, config.UserAgent = c.requestTimeout, "dovetail/"+version()
	config.WarningHandler = rest.NoWarnings{} // about deprecated versions, which the user did not choose

	a.progress("Connecting to %s", config.Host)
	warnings, err := live.Read(ctx, config, reader, live.Options{
		PageSize: c.pageSize,
		OnPage:   func(resource string, n int) { a.progress("Listing %s: %s", resource, report.Count(n, "object")) },
	})
	if ctx.Err() != nil {
		return errInterrupted
	}
	a.warnOfInput(warnings)
	return err
}
