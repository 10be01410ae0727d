package backtest

import (
	"math"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
)

// Result is what a backtest has come to. Costs are as [consolidation.Bill.Total].
type Result struct {
	// Cost is the mean for an hour, over the Seconds that were played.
	Cost    float64 `json:"cost"`
	Seconds float64 `json:"seconds"`
	Counts
	// PendingPodSeconds adds up how long pods waited for a node.
	PendingPodSeconds float64 `json:"pendingPodSeconds"`
	// Samples divide the time into at most 300 equal spans; the last may be shorter.
	Samples []Sample `json:"samples"`
	// Incomplete means that the context ended first.
	Incomplete bool `json:"incomplete,omitempty"`
	// Warnings are those of the load and the first plan, and what was left waiting in the end.
	Warnings []string `json:"warnings,omitempty"`
	// Final is the cluster in the end.
	Final consolidation.Cluster `json:"-"`
}

// Counts say how often things happened.
type Counts struct {
	// Evictions counts the pods that the autoscaler evicted, but for those that live and die with their node.
	Evictions int `json:"evictions"`
	Launches  int `json:"launches"`
	// Interruptions counts the nodes that expired, or that the cloud took back. Their pods are no Evictions.
	Interruptions int `json:"interruptions"`
	// Rollbacks counts the commands that the executor gave up.
	Rollbacks int `json:"rollbacks"`
}

// Sample describes the span that ends at Time. Cost and PendingPods are its means, Nodes and Pods
// are as it ends, and the counts are from the start of the backtest.
type Sample struct {
	Time        time.Time `json:"time"`
	Cost        float64   `json:"cost"`
	PendingPods float64   `json:"pendingPods"`
	Nodes       int       `json:"nodes"`
	Pods        int       `json:"pods"`
	Counts
}

const maxSamples = 300

// sampleSpan is a multiple of five minutes.
func sampleSpan(whole time.Duration) time.Duration {
	const unit = 5 * time.Minute
	return max((whole/maxSamples + unit - 1).Truncate(unit), unit)
}

// A reading adds up cost and waiting pods over some seconds.
type reading struct{ seconds, cost, pending float64 }

func (r *reading) add(seconds, cost float64, pending int) {
	// The conversions keep a fused multiply-add from changing the last digit on some processors.
	r.seconds, r.cost, r.pending = r.seconds+seconds, r.cost+float64(cost*seconds), r.pending+float64(float64(pending)*seconds)
}

// mean rounds to the planner's unit of money.
func (r *reading) mean(sum float64) float64 { return math.Round(sum/max(r.seconds, 1e-9)*1e9) / 1e9 }

// meter keeps the books.
type meter struct {
	every       time.Duration
	onSample    func(Sample)
	whole, span reading
	samples     []Sample
}

// advance moves the fleet's clock on, and charges for the time.
func (m *meter) advance(f *fleet, by time.Duration) {
	cost := f.cost()
	m.whole.add(by.Seconds(), cost, len(f.waiting))
	m.span.add(by.Seconds(), cost, len(f.waiting))
	if f.Now = f.Now.Add(by); f.elapsed()%m.every == 0 {
		m.sample(f)
	}
}

func (m *meter) sample(f *fleet) {
	s := Sample{f.Now, m.span.mean(m.span.cost), m.span.mean(m.span.pending), len(f.Nodes), len(f.Pods), f.counts}
	m.samples, m.span = append(m.samples, s), reading{}
	if m.onSample != nil {
		m.onSample(s)
	}
}

func (m *meter) result(f *fleet) Result {
	if m.span.seconds > 0 {
		m.sample(f)
	}
	return Result{
		Cost: m.whole.mean(m.whole.cost), Seconds: m.whole.seconds, Counts: f.counts, PendingPodSeconds: m.whole.pending,
		Samples: lo.CoalesceSliceOrEmpty(m.samples), Incomplete: f.elapsed() < f.load.For,
		Warnings: append(f.warnings, f.longWaits()...), Final: f.Cluster,
	}
}
