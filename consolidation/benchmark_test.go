package consolidation_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/synth"
	"github.com/dovetail/dovetail/scheduling"
)

// docs/benchmarks.md says how to run these, and what they measured.

type benchmarkPlanner struct {
	name    string
	options consolidation.Options
}

func benchmarkPlanners() []benchmarkPlanner {
	return []benchmarkPlanner{
		{"default", consolidation.Options{}},
		{"exact", consolidation.Options{Placement: consolidation.PlacementExact}},
		{"prefix", consolidation.Options{Search: consolidation.Prefix()}},
	}
}

func BenchmarkPlan(b *testing.B) {
	for _, nodes := range []int{200, 5000, 50_000} {
		benchmarkEachPlanner(b, synth.Web, nodes, benchmarkOnePlan)
	}
}

// BenchmarkPlanAwkward has each shape at two sizes. If planning is linear, ns/pod is the same at both.
func BenchmarkPlanAwkward(b *testing.B) {
	for _, shape := range synth.Awkward() {
		large := 5000
		if shape == synth.AntiAffinity {
			large = 50_000
		}
		benchmarkEachPlanner(b, shape, large/10, benchmarkOnePlan)
		benchmarkEachPlanner(b, shape, large, benchmarkOnePlan)
	}
}

func BenchmarkSimulate(b *testing.B) {
	for _, shape := range synth.Realistic() {
		benchmarkEachPlanner(b, shape, 200, benchmarkOneSimulation)
	}
	benchmarkEachPlanner(b, synth.Web, 5000, benchmarkOneSimulation)
}

func benchmarkOneSimulation(b *testing.B, planner *consolidation.Planner, cluster consolidation.Cluster) {
	var sim consolidation.Simulation
	for b.Loop() {
		sim = converge(b, planner, cluster)
	}
	b.ReportMetric(sim.CostAfter, "cost")
	b.ReportMetric(float64(sim.Evictions), "evictions")
	b.ReportMetric(float64(len(sim.Rounds)), "rounds")
}

// BenchmarkSettled is what a controller does in most turns: it tries every node, and finds nothing.
func BenchmarkSettled(b *testing.B) {
	benchmarkEachPlanner(b, synth.Web, 5000, func(b *testing.B, planner *consolidation.Planner, cluster consolidation.Cluster) {
		settled := converge(b, planner, cluster).Final
		for b.Loop() {
			_, err := planner.Plan(b.Context(), settled)
			require.NoError(b, err)
		}
		b.ReportMetric(float64(len(settled.Nodes)), "nodes")
	})
}

// BenchmarkPriceJitter converges a spot cluster, moves every spot price by up to 1%, and converges it again.
func BenchmarkPriceJitter(b *testing.B) {
	benchmarkEachPlanner(b, synth.Spot, 200, func(b *testing.B, planner *consolidation.Planner, cluster consolidation.Cluster) {
		settled := converge(b, planner, cluster).Final
		movable := lo.CountBy(settled.Pods, func(p scheduling.Pod) bool { return p.NeedsHome() })
		random, worst := rand.New(rand.NewPCG(0, 0)), 0
		for b.Loop() {
			for range 10 {
				worst = max(worst, converge(b, planner, withJitteredSpotPrices(settled, random)).Evictions)
			}
		}
		b.ReportMetric(100*float64(worst)/float64(movable), "worst-%-evicted")
	})
}

func withJitteredSpotPrices(cluster consolidation.Cluster, random *rand.Rand) consolidation.Cluster {
	cluster.Catalog.InstanceTypes = lo.Map(cluster.Catalog.InstanceTypes, func(t cloudprovider.InstanceType, _ int) cloudprovider.InstanceType {
		t.Offerings = lo.Map(t.Offerings, func(o cloudprovider.Offering, _ int) cloudprovider.Offering {
			if o.CapacityType == cloudprovider.Spot {
				o.Price *= 0.99 + 0.02*random.Float64()
			}
			return o
		})
		return t
	})
	return cluster
}

func converge(b *testing.B, planner *consolidation.Planner, cluster consolidation.Cluster) consolidation.Simulation {
	sim, err := consolidation.Simulate(b.Context(), planner, cluster, consolidation.SimulateOptions{})
	require.NoError(b, err)
	require.True(b, sim.Converged)
	return sim
}

// BenchmarkBesideBusyGoroutines plans with a distant deadline, in a program that keeps every core at work.
// Compare it with BenchmarkPlan: a planner that yields its turn too soon falls far below its share of the cores.
func BenchmarkBesideBusyGoroutines(b *testing.B) {
	benchmarkEachPlanner(b, synth.Web, 5000, func(b *testing.B, planner *consolidation.Planner, cluster consolidation.Cluster) {
		ctx, cancel := context.WithTimeout(b.Context(), time.Hour)
		defer cancel()
		for range runtime.GOMAXPROCS(0) {
			go func() {
				for ctx.Err() == nil {
					rand.Shuffle(1000, func(int, int) {})
				}
			}()
		}
		for b.Loop() {
			_, err := planner.Plan(ctx, cluster)
			require.NoError(b, err)
		}
	})
}

// BenchmarkCancel ends the context at moments spread evenly over a plan, so that every long phase is hit.
func BenchmarkCancel(b *testing.B) {
	const moments = 20
	for _, nodes := range []int{200, 5000} {
		benchmarkEachPlanner(b, synth.Web, nodes, func(b *testing.B, planner *consolidation.Planner, cluster consolidation.Cluster) {
			whole, err := planner.Plan(b.Context(), cluster)
			require.NoError(b, err)
			step := time.Duration(whole.PlanSeconds * float64(time.Second) / moments)
			var waits []time.Duration
			for b.Loop() {
				for delay := time.Duration(0); delay < moments*step; delay += step {
					if wait, cutShort := waitAfterCancelling(b, planner, cluster, delay); cutShort {
						waits = append(waits, wait)
					}
				}
			}
			require.NotEmpty(b, waits)
			slices.Sort(waits)
			b.ReportMetric(0, "ns/op") // the time of twenty partial plans means nothing
			b.ReportMetric(waits[len(waits)/2].Seconds()*1000, "median-ms")
			b.ReportMetric(waits[len(waits)-1].Seconds()*1000, "worst-ms")
		})
	}
}

// waitAfterCancelling reports false if the plan was done before the context ended.
func waitAfterCancelling(b *testing.B, planner *consolidation.Planner, cluster consolidation.Cluster, delay time.Duration) (time.Duration, bool) {
	deadline := time.Now().Add(delay)
	ctx, cancel := context.WithDeadline(b.Context(), deadline)
	defer cancel()
	plan, err := planner.Plan(ctx, cluster)
	wait := time.Since(deadline)
	require.NoError(b, err)
	accounted := len(plan.Kept)
	for _, command := range plan.Commands {
		accounted += len(command.Nodes)
	}
	require.Equal(b, len(cluster.Nodes), accounted, "each node is either kept or removed")
	return wait, wait > 0
}

// benchmarkEachPlanner generates the cluster only if -bench selects it.
func benchmarkEachPlanner(b *testing.B, shape synth.Shape, nodes int, measure func(*testing.B, *consolidation.Planner, consolidation.Cluster)) {
	b.Run(fmt.Sprintf("%s-%d", shape, nodes), func(b *testing.B) {
		cluster, err := synth.Generate(shape, nodes, 0)
		require.NoError(b, err)
		for _, p := range benchmarkPlanners() {
			b.Run(p.name, func(b *testing.B) {
				planner, err := consolidation.NewPlanner(p.options)
				require.NoError(b, err)
				measure(b, planner, cluster)
			})
		}
	})
}

func benchmarkOnePlan(b *testing.B, planner *consolidation.Planner, cluster consolidation.Cluster) {
	var plan consolidation.Plan
	input, peak := heapDuring(func() {
		for b.Loop() {
			var err error
			plan, err = planner.Plan(b.Context(), cluster)
			require.NoError(b, err)
		}
	})
	require.NotEmpty(b, plan.Commands, "a plan that finds nothing measures too little")
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(cluster.Pods)), "ns/pod")
	b.ReportMetric(float64(len(cluster.Pods)), "pods")
	b.ReportMetric(float64(len(plan.Commands)), "commands")
	b.ReportMetric(float64(input)/(1<<20), "input-MiB")
	b.ReportMetric(float64(peak)/(1<<20), "peak-MiB")
}

// heapDuring returns the live heap before the work, and the largest heap, garbage included, seen during it.
func heapDuring(work func()) (before, peak uint64) {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	heap := func() uint64 {
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	runtime.GC()
	before = heap()
	done, largest := make(chan struct{}), make(chan uint64, 1)
	go func() {
		ticker := time.NewTicker(5 * time.Millisecond)
		defer ticker.Stop()
		for seen := before; ; {
			select {
			case <-ticker.C:
				seen = max(seen, heap())
			case <-done:
				largest <- max(seen, heap())
				return
			}
		}
	}()
	func() {
		defer close(done) // also if the work fails the benchmark
		work()
	}()
	return before, <-largest
}
