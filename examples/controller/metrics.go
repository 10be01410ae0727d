package main

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
)

// outcome is how a command ended.
type outcome string

const (
	outcomeCompleted  outcome = "completed"
	outcomeRefused    outcome = "refused" // before it started
	outcomeRolledBack outcome = "rolled_back"
)

type metrics struct {
	acting, price, savings, inFlight         prometheus.Gauge
	planned, kept                            *gaugeFamily
	planSeconds                              prometheus.Histogram
	incompletePlans, failedRounds, evictions prometheus.Counter
	commands                                 *prometheus.CounterVec
}

func newMetrics(registry prometheus.Registerer) *metrics {
	factory := promauto.With(prometheus.WrapRegistererWithPrefix(controllerName+"_", registry))
	gauge := func(name, help string) prometheus.Gauge {
		return factory.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	family := func(name, label, help string) *gaugeFamily {
		return &gaugeFamily{gauges: factory.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{label})}
	}
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return &metrics{
		acting:          gauge("acting", "1 if this replica carries commands out, 0 if it advises or stands by."),
		price:           gauge("cluster_hourly_price", "Price of the NodePools' nodes."),
		savings:         gauge("planned_hourly_savings", "What the last plan's commands would save."),
		inFlight:        gauge("commands_in_flight", "Commands that were running at the last plan."),
		planned:         family("planned_commands", "method", "Commands in the last plan."),
		kept:            family("kept_nodes", "code", "Nodes that the last plan keeps, by reason."),
		incompletePlans: counter("incomplete_plans_total", "Plans that --plan-timeout cut short."),
		failedRounds:    counter("failed_rounds_total", "Rounds of reading, planning and starting commands that ended in an error."),
		evictions:       counter("evictions_total", "Pods evicted."),
		planSeconds: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "plan_duration_seconds", Help: "Time taken by a plan.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
		}),
		commands: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "commands_total", Help: "Commands that have ended: completed, refused or rolled_back.",
		}, []string{"method", "outcome"}),
	}
}

func (m *metrics) observe(cluster consolidation.Cluster, plan consolidation.Plan, acting bool) {
	m.acting.Set(lo.Ternary(acting, 1.0, 0.0))
	m.price.Set(lo.Sum(lo.Values(cluster.NodePrices())))
	m.savings.Set(lo.SumBy(plan.Commands, func(c consolidation.Command) float64 { return c.Savings }))
	m.inFlight.Set(float64(len(cluster.InFlight)))
	m.planned.set(lo.CountValuesBy(plan.Commands, func(c consolidation.Command) string { return string(c.Method) }))
	m.kept.set(lo.CountValuesBy(plan.Kept, func(k consolidation.Kept) string { return string(k.Code) }))
	m.planSeconds.Observe(plan.PlanSeconds)
	if plan.Incomplete {
		m.incompletePlans.Inc()
	}
}

func (m *metrics) count(command consolidation.Command, o outcome) {
	m.commands.WithLabelValues(string(command.Method), string(o)).Inc()
}

// gaugeFamily sets a series to 0 when its count is gone. Resetting the vector would let a scrape find it empty.
type gaugeFamily struct {
	gauges *prometheus.GaugeVec
	last   map[string]int
}

func (f *gaugeFamily) set(counts map[string]int) {
	for _, label := range lo.UniqKeys(f.last, counts) {
		f.gauges.WithLabelValues(label).Set(float64(counts[label]))
	}
	f.last = counts
}
