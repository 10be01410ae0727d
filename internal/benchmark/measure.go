package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/samber/lo"
)

// report is all that was measured on one cluster. A saved file is a list of them.
type report struct {
	description
	Results []result `json:"results"`
}

// plain returns the planner's result with its own eviction price.
func (r report) plain(p planner) (result, bool) {
	return lo.Find(r.Results, func(res result) bool { return res.Planner == p && res.EvictionPrice == nil })
}

// swept returns the planner's results at the prices of a sweep.
func (r report) swept(p planner) []result {
	return lo.Filter(r.Results, func(res result, _ int) bool { return res.Planner == p && res.EvictionPrice != nil })
}

// lowerBound is the least that any of Dovetail's runs reported, or 0 if there was none.
func (r report) lowerBound() float64 {
	return lo.Min(lo.FilterMap(r.Results, func(res result, _ int) (float64, bool) { return res.LowerBound, res.LowerBound > 0 }))
}

// sweptPrices spans from no brake to one that stops most commands, in shares of what a pod costs to run.
func (d description) sweptPrices() []float64 {
	perPod := d.Cost / float64(max(1, d.MovablePods))
	return lo.Map([]float64{0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 0.8, 1.2, 2}, func(share float64, _ int) float64 { return share * perPod })
}

// measureAll runs one job at a time, so that none slows another.
func measureAll(ctx context.Context, c config, progress io.Writer) ([]report, error) {
	// Bad input shows here, before the minutes that Karpenter takes.
	reports := make([]report, len(c.subjects))
	for i, s := range c.subjects {
		a, err := runInChild(ctx, job{Subject: s}, progress)
		if err != nil {
			return nil, fmt.Errorf("loading %s: %w", s.name(), err)
		}
		reports[i].description = a.Description
	}
	if c.reusePath != "" {
		if err := reuse(c.reusePath, reports); err != nil {
			return nil, fmt.Errorf("-reuse %s: %w", c.reusePath, err)
		}
	}
	for i, s := range c.subjects {
		r := &reports[i]
		for j := range c.jobs(s, r) {
			a, err := runInChild(ctx, j, progress)
			if err != nil {
				return nil, fmt.Errorf("running %s on %s: %w", j.Planner, r.Name, err)
			}
			fmt.Fprintf(progress, "%s: %s: cost %.3f after %s\n", r.Name, a.Result.title(), a.Result.Cost, seconds(a.Result.PlanSeconds))
			r.Results = append(r.Results, a.Result)
			if err := save(c.savePath, reports); err != nil {
				return nil, err
			}
		}
	}
	return reports, nil
}

// jobs yields what is still to run on a cluster. The last prices of a sweep depend on the results before them.
func (c config) jobs(s subject, r *report) iter.Seq[job] {
	return func(yield func(job) bool) {
		for _, p := range c.planners {
			if _, done := r.plain(p); !done && !yield(job{Subject: s, Planner: p, Deadline: c.deadline}) {
				return
			}
		}
		for _, p := range c.planners {
			if c.sweepPath == "" || !p.swept() {
				continue
			}
			at := func(price float64) job {
				return job{Subject: s, Planner: p, Deadline: c.deadline, EvictionPrice: &price}
			}
			for _, price := range r.sweptPrices() {
				if !yield(at(price)) {
					return
				}
			}
			for range bisections {
				if price, ok := r.crossing(p); ok && !yield(at(price)) {
					return
				}
			}
		}
	}
}

// bisections is how often a sweep halves the gap in which its evictions fall below Karpenter's.
const bisections = 5

// crossing returns the price halfway between the lowest that gave fewer evictions than Karpenter, and the next below it.
func (r report) crossing(p planner) (price float64, ok bool) {
	peer, ok := r.plain(plannerKarpenter)
	runs := r.swept(p)
	slices.SortFunc(runs, func(a, b result) int { return cmp.Compare(*a.EvictionPrice, *b.EvictionPrice) })
	i := slices.IndexFunc(runs, func(res result) bool { return res.Evictions < peer.Evictions })
	if !ok || i < 1 {
		return 0, false
	}
	return (*runs[i-1].EvictionPrice + *runs[i].EvictionPrice) / 2, true
}

// reuse gives each report the result that Karpenter had on the very same cluster.
func reuse(path string, reports []report) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var saved []report
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	byFingerprint := lo.KeyBy(saved, func(r report) string { return r.Fingerprint })
	for i := range reports {
		res, ok := byFingerprint[reports[i].Fingerprint].plain(plannerKarpenter)
		if !ok {
			return fmt.Errorf("it has no result of Karpenter's on %s as that cluster is now", reports[i].Name)
		}
		res.Reused = true
		reports[i].Results = []result{res}
	}
	return nil
}

// save is called after each run, so that an interrupted benchmark keeps what it has.
func save(path string, reports []report) error {
	if path == "" {
		return nil
	}
	data, err := json.MarshalIndent(reports, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o644)
}
