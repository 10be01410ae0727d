package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/samber/lo"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
)

// minLeaseDuration is above one second, because a Lease counts in whole seconds.
const minLeaseDuration = 2 * time.Second

// concurrentActions makes up for evictions, each of which can wait half a second for its PodDisruptionBudget.
const concurrentActions = 16

// settings are the command line's. parseSettings describes each.
type settings struct {
	kubeconfig string
	namespace  string
	catalog    string

	act      bool
	beside   driver.Autoscaler
	pools    []string
	steering execute.Steering
	executor execute.Options
	timing   timing

	deletionCosts bool

	// With cleanUp or janitor, the program does that instead of planning.
	cleanUp string
	janitor bool

	metricsAddress, probeAddress string
	webhook                      webhook.Options
	canaryImage                  string
	logLevel                     slog.Level
}

type timing struct {
	interval, planTimeout, validationDelay, poll, gateTimeout, leaseDuration time.Duration
}

const (
	cleanUpAll   = "all"
	cleanUpGates = "gates"
)

// parseSettings explains any error that it returns on stderr.
func parseSettings(args []string, stderr io.Writer) (settings, error) {
	s := settings{executor: execute.Options{Concurrency: concurrentActions}}
	planner := &s.executor.Planner
	planner.Policies, planner.Policy = namedPolicies(), policyForAllPools()
	flags := flag.NewFlagSet("controller", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&s.kubeconfig, "kubeconfig", "", "`file` that names the cluster (default: the one that the pod runs in)")
	flags.BoolVar(&s.act, "act", false, "carry commands out; without it the controller only advises")
	flags.StringVar(&s.namespace, "namespace", "dovetail", "where the leader's Lease and the running commands are kept")
	flags.StringVar(&s.catalog, "catalog", "", "`file` of instance types and prices, read before each plan (default: the built-in estimates)")
	flags.StringVar(&s.metricsAddress, "metrics-address", ":8080", "where to serve /metrics; 0 turns it off")
	flags.StringVar(&s.probeAddress, "probe-address", ":8081", "where to serve /healthz and /readyz; 0 turns it off")
	flags.TextVar(&s.logLevel, "log-level", slog.LevelInfo, "debug, info, warn or error")

	flags.Func("beside", "the `autoscaler` that runs the cluster: karpenter, cluster-autoscaler or none (default none)", oneOf(&s.beside, map[string]driver.Autoscaler{
		"none": driver.Alone, "karpenter": driver.Karpenter, "cluster-autoscaler": driver.ClusterAutoscaler,
	}))
	flags.Func("pools", "act only on the pools of these comma-separated `names`", func(names string) error {
		s.pools = append(s.pools, strings.FieldsFunc(names, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })...)
		if len(s.pools) == 0 { // an unset variable must not widen it to all
			return errors.New("it names no pool")
		}
		return nil
	})
	flags.Func("steering", "`how` evicted pods find their node: none, taints, or pods, which needs the webhook (default none)", oneOf(&s.steering, map[string]execute.Steering{
		"none": execute.SteerNone, "taints": execute.SteerTaints, "pods": execute.SteerPods,
	}))
	flags.BoolVar(&planner.Provision, "provision", false, "also launch nodes for Pending pods; only beside none")
	flags.BoolVar(&s.deletionCosts, "deletion-costs", false, "set pod-deletion-cost, so that scale-ins empty the nodes that should go")
	flags.IntVar(&s.executor.MaxNodesPerHour, "max-nodes-per-hour", 0, "the most nodes to remove in any hour; 0 is no cap")
	flags.IntVar(&s.executor.MaxEvictionsPerHour, "max-evictions-per-hour", 0, "the most pods to evict in any hour; 0 is no cap")
	flags.StringVar(&s.webhook.Host, "webhook-host", "", "the `address` on which to serve the webhook (default: all)")
	flags.IntVar(&s.webhook.Port, "webhook-port", webhook.DefaultPort, "the webhook's port")
	flags.StringVar(&s.webhook.CertDir, "webhook-certificates", "/etc/dovetail-webhook", "`folder` with the webhook's tls.crt and tls.key")
	flags.StringVar(&s.canaryImage, "canary-image", "", "`image` of the pod that tests steering; it need not run")
	flags.BoolVar(&s.janitor, "janitor", false, "do nothing but release the pods that are gated for longer than --gate-timeout")
	flags.Func("clean-up", "take off `what` a stopped controller has left, and exit: all, or gates", oneOf(&s.cleanUp, map[string]string{
		cleanUpAll: cleanUpAll, cleanUpGates: cleanUpGates,
	}))

	flags.BoolVar(&planner.SpotToSpot, "spot-to-spot", false, "replace spot nodes by spot in pools that do not say")
	flags.BoolVar(&planner.ForbidOutages, "forbid-outages", false, "never evict all of a workload's ready replicas at once")
	flags.Float64Var(&planner.Brakes.MinSavings, "min-savings", 0, "the least that a command must save per hour")
	flags.Float64Var(&planner.Brakes.MinSavingsPercent, "min-savings-percent", 0, "the same, as a share of its nodes' price")
	flags.StringVar((*string)(&planner.Scoring), "scoring", string(consolidation.LeastAllocated),
		"kube-scheduler's scoring strategy: LeastAllocated or MostAllocated")
	flags.Func("preferences", "`how` to treat soft constraints: ignore or respect (default: keep workloads spread and balanced)",
		oneOf(&planner.Preferences, map[string]consolidation.Preferences{
			"ignore": consolidation.PreferencesIgnore, "respect": consolidation.PreferencesRespect,
		}))

	for _, d := range s.durationFlags() {
		flags.DurationVar(d.value, d.name, d.initial, d.usage)
	}
	if err := flags.Parse(args); err != nil {
		return settings{}, err
	}

	if err := s.check(flags.Args()); err != nil {
		_, _ = fmt.Fprintln(stderr, err)
		return settings{}, err
	}
	planner.DeleteOnly = s.beside == driver.ClusterAutoscaler
	if s.steering != execute.SteerNone {
		planner.Placement = consolidation.PlacementExact
	}
	// To the executor, zero means its default.
	s.executor.ConfirmTimeout, s.executor.RetryAfter = max(s.executor.ConfirmTimeout, 1), max(s.executor.RetryAfter, 1)
	return s, nil
}

func oneOf[T ~string](into *T, choices map[string]T) func(string) error {
	return func(name string) error {
		value, known := choices[name]
		if *into = value; !known {
			return fmt.Errorf("it is none of %s", strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
		}
		return nil
	}
}

func (s *settings) servesWebhook() bool { return s.act && s.steering == execute.SteerPods }

func (s *settings) check(arguments []string) error {
	var faults []error
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			faults = append(faults, fmt.Errorf(format, args...))
		}
	}
	for _, d := range s.durationFlags() {
		refuse(*d.value < d.least, "--%s must be at least %s", d.name, d.least)
	}
	refuse(len(arguments) > 0, "unexpected argument %q", lo.FirstOrEmpty(arguments))
	refuse(s.namespace == "", "--namespace must not be empty")
	refuse(s.executor.MaxNodesPerHour < 0, "--max-nodes-per-hour must not be negative")
	refuse(s.executor.MaxEvictionsPerHour < 0, "--max-evictions-per-hour must not be negative")
	refuse(lo.Count([]bool{s.act, s.janitor, s.cleanUp != ""}, true) > 1, "--act, --janitor and --clean-up exclude each other")
	refuse(s.act && s.catalog == "", "--act needs --catalog: the built-in prices are estimates")
	refuse(s.act && s.beside == driver.ClusterAutoscaler && len(s.pools) == 0, "--act beside cluster-autoscaler needs --pools: the node groups to drain")
	refuse(s.executor.Planner.Provision && s.beside != driver.Alone, "--provision needs --beside=none: %s launches nodes for Pending pods itself", s.beside)
	refuse(s.servesWebhook() && s.canaryImage == "", "--act with --steering=pods needs --canary-image")
	return errors.Join(faults...)
}

type durationFlag struct {
	value          *time.Duration
	name           string
	initial, least time.Duration
	usage          string
}

func (s *settings) durationFlags() []durationFlag {
	const instant = time.Millisecond
	t, e := &s.timing, &s.executor
	return []durationFlag{
		{&t.interval, "interval", 10 * time.Second, instant, "pause between plans"},
		{&t.planTimeout, "plan-timeout", time.Minute, instant, "deadline of one plan; what was found by then is used"},
		{&t.validationDelay, "validation-delay", 15 * time.Second, 0, "how long after its plan a command is validated and started"},
		{&t.poll, "poll", 2 * time.Second, instant, "pause between the steps of a command"},
		{&e.LaunchTimeout, "launch-timeout", 15 * time.Minute, instant, "roll back if the replacements are not ready by then"},
		{&e.ConfirmTimeout, "confirm-timeout", 2 * time.Minute, 0, "roll back if the validation before the drain still refuses by then"},
		{&e.DrainTimeout, "drain-timeout", time.Hour, instant, "roll back if the nodes are not empty by then"},
		{&e.RetryAfter, "retry-after", 5 * time.Minute, 0, "how long the nodes of a command that failed are left alone; it doubles with each failure"},
		{&e.PendingTimeout, "pending-timeout", time.Minute, instant, "halt if an evicted pod's successor has no node by then"},
		{&e.ReadyTimeout, "ready-timeout", 10 * time.Minute, instant, "roll back if it is not ready by then"},
		{&e.Lag, "lag", 15 * time.Second, time.Second, "at least twice what it takes to read the cluster, decide, and see a write come back"},
		{&t.gateTimeout, "gate-timeout", 30 * time.Second, time.Second, "how long --janitor lets a pod wait for its nomination"},
		{&t.leaseDuration, "lease-duration", 15 * time.Second, minLeaseDuration, "how soon a standby takes over from a dead leader"},
	}
}
