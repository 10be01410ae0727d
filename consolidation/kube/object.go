package kube

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"

	"github.com/dovetail/dovetail/consolidation/kube/internal/convert"
	"github.com/dovetail/dovetail/consolidation/kube/internal/decode"
	"github.com/dovetail/dovetail/consolidation/kube/internal/stream"
	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/scheduling"
)

// object is what decoding has found out about a job.
type object struct {
	*job
	capture
	key    convert.Key
	faults convert.Faults
	err    error // it cannot be stored
}

// capture tells which object of an API server was read, and when. What is not known is 0.
type capture struct {
	uid     uint64 // hashed, as every pod keeps one
	version uint64
}

var uidSeed = maphash.MakeSeed()

func captureOf(metadata *manifest.Metadata) capture {
	var c capture
	if metadata.UID != "" {
		c.uid = maphash.String(uidSeed, metadata.UID)
	}
	if metadata.ResourceVersion != "" {
		c.version, _ = strconv.ParseUint(metadata.ResourceVersion, 10, 64)
	}
	return c
}

func (c capture) otherUID(other capture) bool {
	return c.uid != 0 && other.uid != 0 && c.uid != other.uid
}

// recaptures reports whether both are one object at two moments, as a tool gets it that lists it twice.
func (c capture) recaptures(other capture) bool {
	return c.uid != 0 && c.uid == other.uid && c.version != 0 && other.version != 0 && c.version != other.version
}

// decode fills into, whose header is given too.
func (w *worker) decode(j *job, into any, header *manifest.Header) object {
	o := object{job: j}
	faults, err := w.fill(j, into)
	if err != nil {
		o.err = about(j.kind, "", "", err)
	}
	for _, fault := range faults {
		o.faults.Addf(fault.Path, "%s", fault.Problem)
	}
	header.APIVersion, o.capture = j.apiVersion, captureOf(&header.Metadata)
	if header.Metadata.Name == "" {
		o.lacks("metadata.name")
		header.Metadata.Name = fmt.Sprintf("(unnamed %d.%d)", j.source, j.number)
		if !slices.Contains([]string{kindPod, kindBudget, kindNodePool}, j.kind) {
			o.err = cmp.Or(o.err, about(j.kind, "", "metadata.name", errorAt(j.Piece, "a %s has no metadata.name", j.kind)))
		}
	}
	o.key.Name = header.Metadata.Name
	if slices.Contains([]string{kindPod, kindDaemonSet, kindBudget, kindService, kindVolumeClaim, kindBuffer, kindPodTemplate, kindConfigMap}, j.kind) {
		o.key.Namespace = convert.Namespace(&header.Metadata)
	}
	return o
}

func (w *worker) fill(j *job, into any) ([]decode.Fault, error) {
	if j.typed != nil {
		faults, err := w.decoder.Copy(j.typed, into)
		if err != nil {
			err = fmt.Errorf("a %s: %w", j.kind, err)
		}
		return faults, err
	}
	faults, err := w.decoder.Decode(j.JSON, into)
	if err != nil {
		err = j.SyntaxError()
	}
	return faults, err
}

// lacks notes a field that every such object has. At the end of a YAML file, the likely cause is a cut.
func (o *object) lacks(path string) {
	if o.OpenEnded {
		err := errorAt(o.Piece, "the last %s has no %s; perhaps %w", o.kind, path, stream.ErrCutOff)
		o.err = cmp.Or(o.err, about(o.kind, o.key.String(), path, err))
	}
	if !o.faultyAt(path) {
		o.faults.Addf(path, "is missing")
	}
}

func (o *object) faultyAt(path string) bool {
	return slices.ContainsFunc(o.faults, func(fault string) bool { return strings.HasPrefix(fault, path+": ") })
}

func (o *object) errorFor(err error) error {
	fault := &scheduling.InputError{Kind: o.kind, Name: o.key.String(), Err: err}
	return errorAt(o.Piece, "%w", fault)
}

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
