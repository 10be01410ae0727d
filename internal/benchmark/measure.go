package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/samber/lo"
)

// report is all that was measured on one cluster. A saved file is a list of them.
type report struct {
	description
	Results []result `json:"results"`
}

// plain returns the planner's result without a cap.
func (r report) plain(p planner) (result, bool) {
	return lo.Find(r.Results, func(res result) bool { return res.Planner == p && res.EvictionCap == 0 })
}

// swept returns the planner's results at the caps of a sweep.
func (r report) swept(p planner) []result {
	return lo.Filter(r.Results, func(res result, _ int) bool { return res.Planner == p && res.EvictionCap > 0 })
}

// lowerBound is the least that any of Dovetail's runs reported, or 0 if there was none.
func (r report) lowerBound() float64 {
	return lo.Min(lo.FilterMap(r.Results, func(res result, _ int) (float64, bool) { return res.LowerBound, res.LowerBound > 0 }))
}

// sweepSteps is into how many parts a sweep divides the evictions that a planner takes without a cap.
const sweepSteps = 8

// caps returns those of a planner's sweep, Karpenter's own number of evictions among them.
func (r report) caps(p planner) []int {
	free, _ := r.plain(p)
	peer, _ := r.plain(plannerKarpenter)
	return lo.Uniq(lo.Compact(append(lo.Times(sweepSteps, func(i int) int { return i * free.Evictions / sweepSteps }), peer.Evictions)))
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
			fmt.Fprintf(progress, "%s: %s: cost %.3f, %d evictions\n", r.Name, a.Result.title(), a.Result.Cost, a.Result.Evictions)
			r.Results = append(r.Results, a.Result)
			if err := save(c.savePath, reports); err != nil {
				return nil, err
			}
		}
	}
	return reports, nil
}

// jobs yields what is still to run on a cluster. The caps of a sweep depend on the results before them.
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
			for _, most := range r.caps(p) {
				if !yield(job{Subject: s, Planner: p, Deadline: c.deadline, EvictionCap: most}) {
					return
				}
			}
		}
	}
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
