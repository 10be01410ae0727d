// Package kubereplay reads, as a load for a backtest, the log that Karpenter's tool kubereplay captures from an audit log.
//
// The log has the Deployments and Jobs that were created during the capture, with their pod templates. They come on top of a cluster's own.
package kubereplay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail/dovetail/consolidation/backtest"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/internal/textfile"
	"github.com/dovetail/dovetail/scheduling"
)

const maxBytes = 1 << 30

type event struct {
	Type, Kind, Key string
	Timestamp       time.Time
	Deployment, Job *workload
	Replicas        *int
	// Duration is how long a Job ran. Without it, the Job outlasted the capture.
	Duration *time.Duration

	line int
}

type workload struct {
	Spec struct {
		Replicas, Parallelism, Completions *int
		Template                           corev1.PodTemplateSpec
	}
}

// Read returns a load that starts with the log's first event, and lasts until an hour after its last. An error names the line.
func Read(r io.Reader) (backtest.Load, error) {
	data, _, err := textfile.Read(r, maxBytes)
	if err != nil {
		return backtest.Load{}, err
	}
	events, err := decode(data)
	if err != nil {
		return backtest.Load{}, err
	}
	var load backtest.Load
	start := lo.EarliestBy(events, func(e event) time.Time { return e.Timestamp }).Timestamp
	for _, e := range events {
		changes, err := e.changes(start)
		if err != nil {
			return backtest.Load{}, fmt.Errorf("line %d: %w", e.line, err)
		}
		load.Changes, load.For = append(load.Changes, changes...), max(load.For, lo.LastOrEmpty(changes).At+time.Hour)
	}
	return load, nil
}

func decode(data []byte) (events []event, err error) {
	var log struct{ Events []json.RawMessage }
	if err := json.Unmarshal(data, &log); err != nil {
		if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
			return nil, fmt.Errorf("line %d: not valid JSON: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
	}
	if len(log.Events) == 0 {
		return nil, errors.New(`it has no list of "events", as a log of kubereplay does`)
	}
	line := 1
	for _, text := range log.Events {
		before, after, _ := bytes.Cut(data, text)
		e := event{line: line + bytes.Count(before, []byte("\n"))}
		if err := json.Unmarshal(text, &e); err != nil {
			return nil, fmt.Errorf("line %d: %w", e.line, err)
		} else if e.Timestamp.IsZero() {
			return nil, fmt.Errorf("line %d: timestamp: is missing", e.line)
		}
		events, data, line = append(events, e), after, e.line+bytes.Count(text, []byte("\n"))
	}
	return events, nil
}

func (e *event) changes(start time.Time) (_ []backtest.Change, err error) {
	namespace, name, _ := strings.Cut(e.Key, "/")
	end := backtest.Change{At: e.Timestamp.Sub(start), Workload: namespace + "/" + e.Kind + "/" + name, Line: e.line}
	c := end
	switch {
	case name == "":
		err = fmt.Errorf("key: %q is not namespace/name", e.Key)
	case e.Type == "delete":
	case e.Type == "scale" && e.Replicas != nil:
		c.Replicas = *e.Replicas
	case e.Type == "create" && e.Kind == "Deployment" && e.Deployment != nil:
		c.Replicas = lo.FromPtrOr(e.Deployment.Spec.Replicas, 1)
		c.Template, err = podOf(e.Deployment.Spec.Template, namespace, scheduling.KindReplicaSet, name)
	case e.Type == "create" && e.Kind == "Job" && e.Job != nil:
		parallelism := lo.FromPtrOr(e.Job.Spec.Parallelism, 1)
		c.Replicas = min(parallelism, lo.FromPtrOr(e.Job.Spec.Completions, parallelism))
		if c.Template, err = podOf(e.Job.Spec.Template, namespace, e.Kind, name); e.Duration != nil {
			end.At += *e.Duration
			return []backtest.Change{c, end}, err
		}
	default:
		err = fmt.Errorf("%s %s: an event of the type %q is unknown, or lacks its replicas or its object", e.Kind, e.Key, e.Type)
	}
	return []backtest.Change{c}, err
}

func podOf(template corev1.PodTemplateSpec, namespace, kind, name string) (*scheduling.Pod, error) {
	pod := corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name, pod.Spec.NodeName = namespace, name, ""
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Name: name, Controller: lo.ToPtr(true)}}
	cluster, _, err := kube.Objects{Pods: []corev1.Pod{pod}}.Cluster()
	if err != nil {
		return nil, err
	}
	if p := &cluster.Pods[0]; p.Invalid != "" {
		return nil, fmt.Errorf("the pods of %s/%s: %s", namespace, name, p.Invalid)
	}
	return &cluster.Pods[0], nil
}
