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

func (conn *connection) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	conn.requestTimeout = time.Minute
	flags.BoolVar(&conn.live, "live", false, "read the cluster although -f is given, and the files on top of it")
	flags.StringVar(&conn.kubeconfig, "kubeconfig", "", "kubeconfig `file` (default: kubectl's)")
	flags.StringVar(&conn.context, "context", "", "kubeconfig context `name` (default: the current one)")
	flags.Var(countValue(&conn.pageSize, 1), "chunk-size", "objects to list in one request (default 500)")
	flags.Var(durationValue(&conn.requestTimeout), "request-timeout", "deadline of one request")
	_ = cmd.RegisterFlagCompletionFunc("context", conn.completeContext) // fails only for an unknown flag
}

func (conn *connection) named() bool { return conn.kubeconfig != "" || conn.context != "" }

func (conn *connection) config() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = conn.kubeconfig
	rules.MigrationRules = nil // they would write to the user's home
	rules.WarnIfAllMissing = false
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: conn.context})
}

func (conn *connection) completeContext(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	raw, err := conn.config().RawConfig()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return slices.Sorted(maps.Keys(raw.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

func (conn *connection) read(ctx context.Context, c *console, reader *kube.Reader) error {
	config, err := conn.config().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("no cluster to read: there is no -f and no current kubeconfig context. To make a file for -f, run\n" +
			manifest.DumpCommand + " > cluster.json")
	}
	if err != nil {
		return fmt.Errorf("kubeconfig: %w", err)
	}
	config.Timeout, config.UserAgent = conn.requestTimeout, "dovetail/"+version()
	config.WarningHandler = rest.NoWarnings{} // about deprecated versions, which the user did not choose

	c.progress("Connecting to %s", config.Host)
	warnings, err := live.Read(ctx, config, reader, live.Options{
		PageSize: conn.pageSize,
		OnPage:   func(resource string, n int) { c.progress("Listing %s: %s", resource, report.Count(n, "object")) },
	})
	if ctx.Err() != nil {
		return errInterrupted
	}
	c.warnOfInput(warnings)
	return err
}
