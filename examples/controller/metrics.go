package main

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
)

// outcomes name how a command ended.
var outcomes = map[execute.Phase]string{execute.Done: "completed", execute.Refused: "refused", execute.RolledBack: "rolled_back"}

type metrics struct {
	acting, paused, halted, steering prometheus.Gauge
	price, savings, inFlight         prometheus.Gauge
	// These two only add up, but a command for drift can save less than nothing.
	endedPlanned, endedMade prometheus.Gauge

	planned, kept                              *gaugeFamily
	planSeconds                                prometheus.Histogram
	incompletePlans, failedRounds, failedTurns prometheus.Counter
	evictions, asPlanned, elsewhere            prometheus.Counter
	commands                                   *prometheus.CounterVec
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
	endedSavings := factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "ended_hourly_savings", Help: "What the commands that this process has seen end were planned to save, and what they made.",
	}, []string{"saving"})
	steered := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "steered_pods_total", Help: "Pods of exact plans, by where they landed: as_planned or elsewhere.",
	}, []string{"landed"})
	return &metrics{
		paused:          gauge("paused", "1 if the namespace's annotation pauses the controller."),
		halted:          gauge("halted", "1 if it has stopped by itself, as a pod stays Pending or commands keep failing."),
		steering:        gauge("steering", "1 if the last plan placed pods exactly, 0 if it left them to kube-scheduler."),
		endedPlanned:    endedSavings.WithLabelValues("planned"),
		endedMade:       endedSavings.WithLabelValues("made"),
		asPlanned:       steered.WithLabelValues("as_planned"),
		elsewhere:       steered.WithLabelValues("elsewhere"),
		failedTurns:     counter("failed_turns_total", "Steps of the running commands that ended in an error."),
		acting:          gauge("acting", "1 if this replica carries commands out, 0 if it advises or stands by."),
		price:           gauge("cluster_hourly_price", "What the NodePools' nodes cost, with the commitments."),
		savings:         gauge("planned_hourly_savings", "What the last plan's commands would save."),
		inFlight:        gauge("commands_in_flight", "Commands that were running at the last plan."),
		planned:         family("planned_commands", "method", "Commands in the last plan."),
		kept:            family("kept_nodes", "code", "Nodes that the last plan keeps, by reason."),
		incompletePlans: counter("incomplete_plans_total", "Plans that --plan-timeout cut short."),
		failedRounds:    counter("failed_rounds_total", "Rounds of reading and planning that ended in an error."),
		evictions:       counter("evictions_total", "Pods evicted."),
		planSeconds: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "plan_duration_seconds", Help: "Time taken by a plan.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
		}),
		commands: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "commands_total", Help: "Commands that have ended: completed, refused or rolled_back.",
		}, []string{"method", "outcome"}),
	}
}

func oneIf(holds bool) float64 { return lo.Ternary(holds, 1.0, 0.0) }

func (m *metrics) observe(record execute.Record, seen execute.Observation, plan consolidation.Plan, acting bool) {
	m.acting.Set(oneIf(acting))
	m.paused.Set(oneIf(seen.Paused))
	m.steering.Set(oneIf(seen.Steering != execute.SteerNone))
	m.price.Set(seen.Cluster.Bill().Total)
	m.savings.Set(lo.SumBy(plan.Commands, func(c consolidation.Command) float64 { return c.Savings }))
	m.inFlight.Set(float64(len(record.Running())))
	m.planned.set(lo.CountValuesBy(plan.Commands, func(c consolidation.Command) string { return string(c.Method) }))
	m.kept.set(lo.CountValuesBy(plan.Kept, func(k consolidation.Kept) string { return string(k.Code) }))
	m.planSeconds.Observe(plan.PlanSeconds)
	if plan.Incomplete {
		m.incompletePlans.Inc()
	}
}

func (m *metrics) count(outcome execute.Outcome) {
	m.halted.Set(oneIf(outcome.Halted != ""))
	m.evictions.Add(float64(outcome.Evicted))
	m.asPlanned.Add(float64(outcome.AsPlanned))
	m.elsewhere.Add(float64(outcome.Elsewhere))
	for _, status := range outcome.Progress {
		if name, final := outcomes[status.Phase]; final {
			m.commands.WithLabelValues(string(status.Command.Method), name).Inc()
		}
		if ended(status) {
			m.endedPlanned.Add(status.Command.Savings)
			m.endedMade.Add(status.Saved)
		}
	}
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
