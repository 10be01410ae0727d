// Command benchmark runs Karpenter's consolidation and Dovetail's to convergence
// on the same clusters, or over the same changing load, and prints the results as Markdown.
//
//	go run -C internal/benchmark . -shapes web -nodes 30
//
// docs/benchmarks.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/samber/lo"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var status int
	if os.Getenv(childVariable) != "" {
		stop() // a signal should end a child at once, not make it report half a run
		status = exitStatus(serveJob(os.Stdin, os.Stdout), os.Stderr)
	} else {
		status = run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	}
	stop()
	os.Exit(status)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	config, err := parseFlags(args, stderr)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	}
	return exitStatus(benchmark(ctx, config, stdout, stderr), stderr)
}

func exitStatus(err error, stderr io.Writer) int {
	if err != nil {
		fmt.Fprintln(stderr, "benchmark:", err)
		return 1
	}
	return 0
}

func benchmark(ctx context.Context, config config, stdout, progress io.Writer) error {
	if config.exportDir != "" {
		return export(config.exportDir, config.subjects)
	}
	for _, path := range lo.Compact([]string{config.savePath, config.sweepPath}) {
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("cannot write %s: %w", path, err) // better now than after the run
		}
	}
	reports, err := measureAll(ctx, config, progress)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(stdout, lo.Ternary(config.subjects[0].Span > 0, dayTable, tables)(reports)+"\n"+environment()+"\n"); err != nil {
		return err
	}
	if config.sweepPath == "" {
		return nil
	}
	return os.WriteFile(config.sweepPath, []byte(plot(reports)), 0o644)
}

// environment is what a reader needs to place the figures, the processor aside.
func environment() string {
	text := fmt.Sprintf("Measured on %s/%s with GOMAXPROCS=%d, %s", runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), runtime.Version())
	if build, ok := debug.ReadBuildInfo(); ok {
		if peer, ok := lo.Find(build.Deps, func(m *debug.Module) bool { return m.Path == "sigs.k8s.io/karpenter" }); ok {
			text += " and Karpenter " + peer.Version
		}
	}
	return text + "."
}
