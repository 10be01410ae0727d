package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/cloudprovider/csv"
	"github.com/dovetail/dovetail/cloudprovider/estimate"
	"github.com/dovetail/dovetail/nodepool"
)

// stdinPath stands for standard input wherever a file is named.
const stdinPath = "-"

var errInterrupted = errors.New("interrupted")

func stdinOnce(paths []string) error {
	if lo.Count(paths, stdinPath) > 1 {
		return usagef("standard input (-) can be read only once")
	}
	return nil
}

// An objectReader collects Kubernetes objects, as kube.Reader and kube.Manifests do.
type objectReader interface {
	Read(name string, r io.Reader) error
	ReadPath(path string) error
}

func readObjects(ctx context.Context, c *console, reader objectReader, paths []string) error {
	for _, path := range paths {
		c.progress("Reading %s", displayName(path))
		_, err := unlessInterrupted(ctx, func() (struct{}, error) {
			if path == stdinPath {
				return struct{}{}, reader.Read(displayName(path), c.stdin)
			}
			return struct{}{}, reader.ReadPath(path)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func catalogOrEstimate(ctx context.Context, stdin io.Reader, path string, pools []nodepool.NodePool) (cloudprovider.Catalog, error) {
	if path == "" {
		return estimate.Catalog(nil, pools), nil
	}
	return readCatalog(ctx, stdin, path)
}

func readCatalog(ctx context.Context, stdin io.Reader, path string) (cloudprovider.Catalog, error) {
	if kind := strings.ToLower(filepath.Ext(path)); kind == ".csv" || kind == ".tsv" {
		return readFile(ctx, stdin, path, csv.Read)
	}
	return readFile(ctx, stdin, path, cloudprovider.ReadCatalog)
}

// readFile parses a file or standard input, and names it in any error.
func readFile[T any](ctx context.Context, stdin io.Reader, path string, parse func(io.Reader) (T, error)) (T, error) {
	return unlessInterrupted(ctx, func() (parsed T, err error) {
		in := stdin
		if path != stdinPath {
			file, err := os.Open(path)
			if err != nil {
				return parsed, err
			}
			defer file.Close()
			in = file
		}
		if parsed, err = parse(in); err != nil {
			return parsed, fmt.Errorf("%s: %w", displayName(path), err)
		}
		return parsed, nil
	})
}

// unlessInterrupted stops waiting for a read when the context ends. A read from
// a pipe or a terminal cannot be cancelled, so it is left to end with the program.
func unlessInterrupted[T any](ctx context.Context, read func() (T, error)) (T, error) {
	done := make(chan lo.Tuple2[T, error], 1)
	go func() { done <- lo.T2(read()) }()
	select {
	case result := <-done:
		return result.Unpack()
	case <-ctx.Done():
		return lo.Empty[T](), errInterrupted
	}
}

func displayName(path string) string {
	if path == stdinPath {
		return "standard input"
	}
	return path
}
