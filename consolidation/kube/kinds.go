package kube

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/dovetail/dovetail/consolidation/kube/internal/convert"
	"github.com/dovetail/dovetail/consolidation/kube/internal/stream"
	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/scheduling"
)

// The kinds that the planner uses.
const (
	kindNode        = "Node"
	kindPod         = "Pod"
	kindDaemonSet   = "DaemonSet"
	kindBudget      = "PodDisruptionBudget"
	kindNamespace   = "Namespace"
	kindService     = "Service"
	kindVolume      = "PersistentVolume"
	kindVolumeClaim = "PersistentVolumeClaim"
	kindClass       = "StorageClass"
	kindCSINode     = "CSINode"
	kindNodePool    = "NodePool"
	kindNodeClaim   = "NodeClaim"
	kindOverlay     = "NodeOverlay"
)

type objectReader func(*worker, *job) commit

var kinds = map[string]struct {
	group string
	read  objectReader
}{
	kindNode:        {"", readNode},
	kindPod:         {"", readPod},
	kindNamespace:   {"", readNamespace},
	kindService:     {"", readService},
	kindVolume:      {"", readVolume},
	kindVolumeClaim: {"", readVolumeClaim},
	kindDaemonSet:   {"apps", readDaemonSet},
	kindBudget:      {"policy", readBudget},
	kindClass:       {"storage.k8s.io", readClass},
	kindCSINode:     {"storage.k8s.io", readCSINode},
	kindNodePool:    {"karpenter.sh", readNodePool},
	kindNodeClaim:   {"karpenter.sh", readNodeClaim},
	kindOverlay:     {"karpenter.sh", readOverlay},
}

// readerFor returns nil for a kind that the planner has no use for. Other projects
// have a Node, Service or NodePool too, always in a group with a dot in its name.
func readerFor(head typeMeta) objectReader {
	kind := kinds[head.kind]
	group, _, _ := strings.Cut(head.apiVersion, "/")
	if group != kind.group && strings.Contains(group, ".") {
		return nil
	}
	return kind.read
}

// object is what decoding has found out about a job.
type object struct {
	*job
	key    convert.Key
	faults convert.Faults
	err    error // it cannot be stored
}

// decode fills into, whose header is given too. A fault in the object's name, or in
// one of the vital fields, is an error: nobody could tell which nodes it touches.
func (w *worker) decode(j *job, into any, header *manifest.Header, vital ...string) object {
	faults, err := w.decoder.Decode(j.JSON, into)
	header.APIVersion = j.apiVersion
	o := object{job: j, key: convert.Key{Name: header.Metadata.Name}}
	if slices.Contains([]string{kindPod, kindDaemonSet, kindBudget, kindService, kindVolumeClaim}, j.kind) {
		o.key.Namespace = convert.Namespace(&header.Metadata)
	}
	for _, fault := range faults {
		if fault.Path == "metadata.namespace" || slices.Contains(vital, fault.Path) {
			o.err = o.errorFor(fault)
		}
		o.faults.Addf(fault.Path, "%s", fault.Problem)
	}
	if err != nil {
		o.err = j.SyntaxError()
	} else if o.key.Name == "" {
		o.err = errorAt(j.Piece, "a %s has no metadata.name", j.kind)
	}
	return o
}

func (o object) errorFor(err error) error { return errorAt(o.Piece, "%s %s: %w", o.kind, o.key, err) }

// warnOfFaults is for the kinds that the model cannot mark as Invalid.
func (s *store) warnOfFaults(o object) {
	if len(o.faults) > 0 {
		s.warnings = append(s.warnings, objectWarning(o.file, o.kind, o.key.String(), o.faults.String()))
	}
}

func readPod(w *worker, j *job) commit {
	var in manifest.Pod
	o := w.decode(j, &in, &in.Header, "spec", "spec.nodeName")
	if in.Spec == nil {
		return fail(cmp.Or(o.err, errorAt(j.Piece, "Pod %s has no spec; perhaps %w", o.key, stream.ErrCutOff)))
	}
	r := newRow(j, w.pods.Pod(&in, o.faults))
	return func(s *store) error { return s.pods.put(o, r) }
}

func readNode(w *worker, j *job) commit {
	var in manifest.Node
	o := w.decode(j, &in, &in.Header)
	r := newRow(j, convert.Node(&in, o.faults))
	return func(s *store) error {
		s.evidence.liveNodes = s.evidence.liveNodes || convert.FromLiveCluster(&in)
		return s.nodes.put(o, r)
	}
}

func readDaemonSet(w *worker, j *job) commit {
	var in manifest.DaemonSet
	o := w.decode(j, &in, &in.Header)
	r := newRow(j, w.pods.DaemonSet(&in, o.faults))
	return func(s *store) error {
		s.evidence.notePods(o, in.Status.Scheduled)
		return s.daemonSets.put(o, r)
	}
}

func readBudget(w *worker, j *job) commit {
	var in manifest.PodDisruptionBudget
	o := w.decode(j, &in, &in.Header)
	r := newRow(j, convert.PodDisruptionBudget(&in, o.faults))
	return func(s *store) error {
		s.evidence.notePods(o, in.Status.CurrentHealthy)
		return s.budgets.put(o, r)
	}
}

func readNamespace(w *worker, j *job) commit {
	var in manifest.Namespace
	o := w.decode(j, &in, &in.Header)
	r := newRow(j, convert.NamespaceLabels(&in))
	return func(s *store) error {
		s.warnOfFaults(o)
		return s.namespaces.put(o, r)
	}
}

func readService(w *worker, j *job) commit {
	var in manifest.Service
	o := w.decode(j, &in, &in.Header)
	r := newRow(j, scheduling.Service{Namespace: o.key.Namespace, Name: o.key.Name, Selector: in.Spec.Selector})
	return func(s *store) error {
		s.warnOfFaults(o)
		return s.services.put(o, r)
	}
}

func readVolume(w *worker, j *job) commit {
	var in manifest.PersistentVolume
	o := w.decode(j, &in, &in.Header)
	r := newRow(j, convert.PersistentVolume(&in, o.faults))
	return func(s *store) error { return s.volumes.put(o, r) }
}

func readVolumeClaim(w *worker, j *job) commit {
	var in manifest.PersistentVolumeClaim
	o := w.decode(j, &in, &in.Header)
	r := newRow(j, convert.PersistentVolumeClaim(&in, o.faults))
	return func(s *store) error { return s.volumeClaims.put(o, r) }
}

func readClass(w *worker, j *job) commit {
	var in manifest.StorageClass
	o := w.decode(j, &in, &in.Header)
	r := newRow(j, convert.StorageClass(&in, o.faults))
	return func(s *store) error { return s.classes.put(o, r) }
}

func readCSINode(w *worker, j *job) commit {
	var in manifest.CSINode
	o := w.decode(j, &in, &in.Header)
	r := newRow(j, convert.VolumeLimits(&in, o.faults))
	return func(s *store) error { return s.attachLimits.put(o, r) }
}

func readNodeClaim(w *worker, j *job) commit {
	var in manifest.NodeClaim
	o := w.decode(j, &in, &in.Header)
	r := newRow(j, nodeClaim{convert.NodeClaim(&in, o.faults), j.apiVersion == manifest.KarpenterV1Beta1})
	return func(s *store) error { return s.nodeClaims.put(o, r) }
}

func readOverlay(w *worker, j *job) commit {
	var in manifest.NodeOverlay
	o := w.decode(j, &in, &in.Header)
	r := newRow(j, convert.NodeOverlay(&in, o.faults))
	return func(s *store) error { return s.overlays.put(o, r) }
}

func readNodePool(w *worker, j *job) commit {
	var in manifest.NodePool
	o := w.decode(j, &in, &in.Header)
	r := newRow(j, convert.NodePool(&in, o.faults))
	var err error
	if r.value.Manifest, err = canonicalManifest(j); err != nil {
		return fail(cmp.Or(o.err, o.errorFor(err)))
	}
	return func(s *store) error { return s.pools.put(o, r) }
}

// canonicalManifest gives equal objects equal text, and the items of a typed list their type.
func canonicalManifest(j *job) ([]byte, error) {
	object, err := parseObject(j.JSON)
	if err != nil {
		return nil, err
	}
	object["apiVersion"], object["kind"] = cmp.Or(j.apiVersion, manifest.KarpenterV1), j.kind
	return json.Marshal(object)
}
