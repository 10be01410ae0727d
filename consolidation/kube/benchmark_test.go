//go:build unix

package kube_test

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation/kube"
)

const (
	podsPerNode     = 30
	podsPerWorkload = 20
)

// fullPod returns the text of a modelled pod, with all that an API server and a kubelet add to one.
func fullPod() string { return string(lo.Must(os.ReadFile("testdata/fullpod.yaml"))) }

// numbered fills in what differs between pods.
func numbered(template string, i int) string {
	workload := i / podsPerWorkload
	for word, value := range map[string]string{
		"POD": fmt.Sprintf("%08x", uint32(i)*2654435761), "WORKLOAD": fmt.Sprint(workload), "TEAM": fmt.Sprint(workload / 100),
		"NODE": fmt.Sprint(i * 7919 % (1 + i/podsPerNode)), "REQUEST": fmt.Sprint(100+workload%900, "m"),
	} {
		template = strings.ReplaceAll(template, word, value)
	}
	return template
}

// A layout is a way to print a List.
type layout struct {
	start, between, end string
	item                func(object fields) string
}

var (
	kubectlJSON = layout{
		"{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n        ", ",\n        ", "\n    ],\n    \"kind\": \"List\"\n}\n",
		func(object fields) string { return string(lo.Must(json.MarshalIndent(object, "        ", "    "))) },
	}
	compactJSON = layout{
		`{"apiVersion":"v1","items":[`, ",", `],"kind":"List"}`,
		func(object fields) string { return string(lo.Must(json.Marshal(object))) },
	}
	kubectlYAML = layout{"apiVersion: v1\nitems:\n", "", "kind: List\n", func(object fields) string { return toYAML([]fields{object}) }}
)

// writeDump writes the sample, nodes and full pods, up to about size bytes.
func (l layout) writeDump(w io.Writer, size int) (written, pods int, err error) {
	out, objects := bufio.NewWriter(w), sampleObjects()
	write := func(text string) {
		n, _ := out.WriteString(text) // Flush has the error
		written += n
	}
	write(l.start + strings.Join(lo.Map(objects, func(object fields, _ int) string { return l.item(object) }), l.between))
	pod, node := l.item(parse(fullPod())), l.item(objects[2])+l.between+l.item(objects[3])
	for ; written < size; pods++ {
		if pods%podsPerNode == 0 {
			write(l.between + strings.NewReplacer("node-a", fmt.Sprint("node-", pods/podsPerNode), "default-a", fmt.Sprint("default-", pods/podsPerNode)).Replace(node))
		}
		write(l.between + numbered(pod, pods))
	}
	write(l.end)
	return written, pods, out.Flush()
}

// BenchmarkRead reads a file into a Cluster. MB/s are of the unpacked text.
func BenchmarkRead(b *testing.B) {
	for _, test := range []struct {
		name   string
		layout layout
		size   int
	}{
		{"kubectl-1GB.json", kubectlJSON, 1e9},
		{"compact-1GB.json", compactJSON, 1e9},
		{"kubectl-1GB.json.gz", kubectlJSON, 1e9},
		{"kubectl-100MB.yaml", kubectlYAML, 100e6},
	} {
		b.Run(test.name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), test.name)
			file := lo.Must(os.Create(path))
			var w io.WriteCloser = file
			if filepath.Ext(path) == ".gz" {
				w = lo.Must(gzip.NewWriterLevel(file, gzip.BestSpeed))
				defer file.Close()
			}
			size, pods, err := test.layout.writeDump(w, test.size)
			require.NoError(b, errors.Join(err, w.Close()))

			b.SetBytes(int64(size))
			peak, start := watchMemory(), cpuTime()
			for b.Loop() {
				var reader kube.Reader
				require.NoError(b, reader.ReadPath(path))
				c, _, err := reader.Cluster()
				require.NoError(b, err)
				require.Len(b, c.Pods, pods+1)
			}
			b.ReportMetric(float64(size)/1e6*float64(b.N)/(cpuTime()-start).Seconds(), "MB/cpu-s")
			b.ReportMetric(peak(), "peak-MiB")
			b.ReportMetric(float64(pods), "pods")
		})
	}
}

// cpuTime is that of all threads. Unlike the time on the clock, it hardly depends on what else the machine does.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	lo.Must0(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// watchMemory samples what the process holds of the system's memory, until the result is called for the peak.
func watchMemory() func() float64 {
	debug.FreeOSMemory()
	stop, result := make(chan struct{}), make(chan float64)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		var peak uint64
		for tick := time.Tick(5 * time.Millisecond); ; {
			metrics.Read(samples)
			peak = max(peak, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			select {
			case <-stop:
				result <- float64(peak >> 20)
				return
			case <-tick:
			}
		}
	}()
	return func() float64 {
		close(stop)
		return <-result
	}
}

func TestTheBenchmarksDumpsAreValid(t *testing.T) {
	for _, l := range []layout{kubectlJSON, compactJSON, kubectlYAML} {
		var dump strings.Builder
		_, pods, err := l.writeDump(&dump, 600e3)
		require.NoError(t, err)
		c, warnings := mustRead(t, dump.String())
		require.Len(t, c.Pods, pods+1)
		require.Empty(t, warnings)
		require.Equal(t, "cpu=150m,memory=576Mi", c.Pods[1].Requests.String())
	}
}
