package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dovetail/dovetail/consolidation/kube/internal/convert"
	"github.com/dovetail/dovetail/consolidation/kube/internal/stream"
	"github.com/dovetail/dovetail/internal/manifest"
)

// object is what decoding has found out about a job.
type object struct {
	*job
	key    convert.Key
	faults convert.Faults
	err    error // it cannot be stored
}

// decode fills into, whose header is given too.
func (w *worker) decode(j *job, into any, header *manifest.Header) object {
	o := object{job: j}
	faults, err := w.decoder.Decode(j.JSON, into)
	if err != nil {
		o.err = j.SyntaxError()
	}
	for _, fault := range faults {
		o.faults.Addf(fault.Path, "%s", fault.Problem)
	}
	header.APIVersion = j.apiVersion
	if header.Metadata.Name == "" {
		o.lacks("metadata.name")
		header.Metadata.Name = fmt.Sprintf("(unnamed %d.%d)", j.source, j.number)
		if !slices.Contains([]string{kindPod, kindBudget, kindNodePool}, j.kind) {
			o.err = cmp.Or(o.err, errorAt(j.Piece, "a %s has no metadata.name", j.kind))
		}
	}
	o.key.Name = header.Metadata.Name
	if slices.Contains([]string{kindPod, kindDaemonSet, kindBudget, kindService, kindVolumeClaim, kindBuffer, kindPodTemplate, kindConfigMap}, j.kind) {
		o.key.Namespace = convert.Namespace(&header.Metadata)
	}
	return o
}

// lacks notes a field that every such object has. At the end of a YAML file, the likely cause is a cut.
func (o *object) lacks(path string) {
	if o.OpenEnded {
		o.err = cmp.Or(o.err, errorAt(o.Piece, "the last %s has no %s; perhaps %w", o.kind, path, stream.ErrCutOff))
	}
	if !o.faultyAt(path) {
		o.faults.Addf(path, "is missing")
	}
}

func (o *object) faultyAt(path string) bool {
	return slices.ContainsFunc(o.faults, func(fault string) bool { return strings.HasPrefix(fault, path+": ") })
}

func (o *object) errorFor(err error) error { return errorAt(o.Piece, "%s %s: %w", o.kind, o.key, err) }

// warnOfFaults is for the kinds that the model cannot mark as Invalid.
func (s *store) warnOfFaults(o object) {
	if len(o.faults) > 0 {
		s.warnings = append(s.warnings, objectWarning(o.file, o.kind, o.key.String(), o.faults.String()))
	}
}

// warnIfUnplaced is for a fault in one of the fields that say which nodes an object touches.
func (s *store) warnIfUnplaced(o object, paths ...string) {
	if slices.ContainsFunc(paths, o.faultyAt) {
		warning := objectWarning(o.file, o.kind, o.key.String(), "the nodes that it touches are not known, so none is kept for it")
		warning.Incomplete = true
		s.warnings = append(s.warnings, warning)
	}
}
