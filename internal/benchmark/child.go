package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
)

// childVariable, in the environment, makes this program serve one job.
//
// Each run has a process to itself, so that its peak memory is its own and it inherits
// no garbage. The parent never loads a cluster: Linux starts a child's peak at its parent's.
const childVariable = "DOVETAIL_BENCHMARK_CHILD"

// job is one planner's run on one cluster. Without a planner, it is to describe the cluster.
type job struct {
	Subject     subject
	Planner     planner
	EvictionCap int
	Deadline    time.Duration
}

type answer struct {
	Description description
	Result      result
	Warnings    []string
}

// result is where a run ended, and what it took.
type result struct {
	Planner planner `json:"planner"`
	// EvictionCap is set in the runs of a sweep.
	EvictionCap int     `json:"evictionCap,omitempty"`
	Cost        float64 `json:"cost"`
	LowerBound  float64 `json:"lowerBound,omitempty"`
	Evictions   int     `json:"evictions"`
	PodsMoved   int     `json:"podsMoved"`
	Rounds      int     `json:"rounds"`
	Converged   bool    `json:"converged"`
	PlanSeconds float64 `json:"planSeconds"`
	PeakBytes   int64   `json:"peakBytes"`
	// These are set over changing load, where Cost is the mean.
	Launches          int     `json:"launches,omitempty"`
	PendingPodMinutes float64 `json:"pendingPodMinutes,omitempty"`
	// Reused means that the figures are from an earlier run, so that times are not to be compared.
	Reused bool `json:"reused,omitempty"`
}

func runInChild(ctx context.Context, j job, stderr io.Writer) (answer, error) {
	self, err := os.Executable()
	if err != nil {
		return answer{}, err
	}
	request, err := json.Marshal(j)
	if err != nil {
		return answer{}, err
	}
	child := exec.CommandContext(ctx, self)
	child.Env = append(os.Environ(), childVariable+"=1")
	child.Stdin, child.Stderr = bytes.NewReader(request), stderr
	response, err := child.Output()
	if err != nil {
		return answer{}, err
	}
	var a answer
	if err := json.Unmarshal(response, &a); err != nil {
		return answer{}, fmt.Errorf("reading the child's answer: %w", err)
	}
	if usage, ok := child.ProcessState.SysUsage().(*syscall.Rusage); ok {
		a.Result.PeakBytes = usage.Maxrss * lo.Ternary[int64](runtime.GOOS == "darwin", 1, 1024)
	}
	for _, warning := range a.Warnings {
		fmt.Fprintf(stderr, "warning: %q\n", warning)
	}
	return a, nil
}

func serveJob(in io.Reader, out io.Writer) error {
	var j job
	if err := json.NewDecoder(in).Decode(&j); err != nil {
		return fmt.Errorf("reading the job: %w", err)
	}
	a, err := j.do()
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(a)
}

func (j job) do() (answer, error) {
	cluster, warnings, err := j.Subject.load()
	if err != nil {
		return answer{}, err
	}
	if j.Planner == "" {
		d, err := j.Subject.describe(cluster)
		return answer{Description: d, Warnings: lo.Map(warnings, func(w kube.Warning, _ int) string { return w.String() })}, err
	}
	if j.Subject.Span > 0 {
		return j.backtest(cluster)
	}
	runtime.GC() // or the planner would pay for collecting what loading left
	s, err := j.simulate(cluster)
	return answer{Warnings: s.Warnings, Result: result{
		Planner: j.Planner, EvictionCap: j.EvictionCap, Cost: s.CostAfter, LowerBound: s.LowerBound,
		Evictions: s.Evictions, PodsMoved: podsMoved(s), Rounds: len(s.Rounds), Converged: s.Converged, PlanSeconds: s.PlanSeconds,
	}}, err
}

// podsMoved counts a pod once, however often it moves.
func podsMoved(s consolidation.Simulation) int {
	moved := map[string]bool{}
	for _, round := range s.Rounds {
		for _, command := range round.Commands {
			for _, move := range command.Moves {
				moved[move.Pod] = true
			}
		}
	}
	return len(moved)
}
