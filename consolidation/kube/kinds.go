package kube

import (
	"cmp"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"

	"github.com/go-faster/jx"
	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/kube/internal/convert"
	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/nodepool"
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
	kindBuffer      = "CapacityBuffer"
	kindPodTemplate = "PodTemplate"
	kindConfigMap   = "ConfigMap"
)

type objectReader func(*worker, *job) commit

type knownKind struct {
	group string
	read  objectReader
}

var kinds = map[string]knownKind{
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
	kindBuffer:      {"autoscaling.x-k8s.io", readBuffer},
	kindPodTemplate: {"", readPodTemplate},
	kindConfigMap:   {"", readConfigMap},

	manifest.KindEC2NodeClass: nodeClassOf(manifest.GroupEC2),
	"AKSNodeClass":            nodeClassOf("karpenter.azure.com"),
	"NodeClass":               nodeClassOf("eks.amazonaws.com"),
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

var kindName = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)

// misspelled reports whether a kind cannot be one, or differs only in letter case from one that the planner uses.
func misspelled(kind string) bool {
	for known := range kinds {
		if kind != known && strings.EqualFold(kind, known) {
			return true
		}
	}
	return !kindName.MatchString(kind)
}

func readPod(w *worker, j *job) commit {
	var in manifest.Pod
	o := w.decode(j, &in, &in.Header)
	if in.Spec == nil {
		in.Spec = &manifest.PodSpec{}
		o.lacks("spec")
	} else if in.Spec.NodeName == "" && in.Status.Phase == string(scheduling.Running) {
		o.lacks("spec.nodeName")
	}
	r := newRow(j, w.pods.Pod(&in, o.faults))
	return func(s *store) error {
		s.warnIfUnplaced(o, "spec", "spec.nodeName")
		return s.pods.put(o, r)
	}
}

func readNode(w *worker, j *job) commit {
	var in manifest.Node
	o := w.decode(j, &in, &in.Header)
	r := newRow(j, convert.Node(&in, o.faults))
	return func(s *store) error {
		s.evidence.liveNodes = s.evidence.liveNodes || convert.FromLiveCluster(&in)
		s.evidence.nodeReplaced = s.evidence.nodeReplaced || s.nodes.earlier(o) != nil
		s.vouchFor(o.key.Name, in.Metadata.Annotations[manifest.AnnotationManaged] == "true")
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
	if j.OpenEnded && reflect.ValueOf(in.Spec).IsZero() {
		o.lacks("spec")
	}
	r := newRow(j, convert.PodDisruptionBudget(&in, o.faults))
	return func(s *store) error {
		s.evidence.notePods(o, in.Status.CurrentHealthy)
		s.warnIfUnplaced(o, "metadata", "metadata.namespace")
		dropOutdatedStatus(&r.value, s.budgets.earlier(o))
		return s.budgets.put(o, r)
	}
}

// dropOutdatedStatus lets an edited copy of a budget take effect: the status that
// was copied with it is that of the old spec, so it is worked out anew.
func dropOutdatedStatus(budget, old *scheduling.PodDisruptionBudget) {
	if old == nil || !reflect.DeepEqual(old.Status, budget.Status) {
		return
	}
	if old.MinAvailable != budget.MinAvailable || old.MaxUnavailable != budget.MaxUnavailable || !reflect.DeepEqual(old.Selector, budget.Selector) {
		budget.Status = nil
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

func nodeClassOf(group string) knownKind {
	return knownKind{group, func(w *worker, j *job) commit {
		var in manifest.NodeClass
		o := w.decode(j, &in, &in.Header)
		r := newRow(j, convert.NodeClass(&in, nodepool.NodeClassRef{Group: group, Kind: j.kind, Name: o.key.Name}, o.faults))
		o.key.Namespace = group // the kinds share a table
		return func(s *store) error { return s.nodeClasses.put(o, r) }
	}}
}

func readBuffer(w *worker, j *job) commit {
	var in manifest.CapacityBuffer
	o := w.decode(j, &in, &in.Header)
	r := newRow(j, convert.CapacityBuffer(&in, o.faults))
	return func(s *store) error { return s.buffers.put(o, r) }
}

func readPodTemplate(w *worker, j *job) commit {
	var in manifest.PodTemplate
	o := w.decode(j, &in, &in.Header)
	r := newRow(j, w.pods.PodTemplate(&in, o.faults))
	return func(s *store) error { return s.podTemplates.put(o, r) }
}

// readConfigMap passes over all but cluster-autoscaler's status.
func readConfigMap(w *worker, j *job) commit {
	var in manifest.ConfigMap
	o := w.decode(j, &in, &in.Header)
	if o.key.Name != convert.AutoscalerStatusName {
		return fail(lo.Ternary(jx.Valid(j.JSON), nil, o.err))
	}
	r := newRow(j, convert.Status(&in, o.faults))
	return func(s *store) error { return s.statuses.put(o, r) }
}

func readNodePool(w *worker, j *job) commit {
	var in manifest.NodePool
	o := w.decode(j, &in, &in.Header)
	if reflect.ValueOf(in.Spec).IsZero() {
		o.lacks("spec")
	}
	text, err := canonicalManifest(j)
	if err != nil {
		o.faults.Addf("manifest", "%v", err)
	}
	r := newRow(j, convert.NodePool(&in, o.faults))
	r.value.Manifest = text
	return func(s *store) error {
		if s.pools.earlier(o) != nil && reflect.ValueOf(in.Spec.Template).IsZero() {
			s.warnings = append(s.warnings, objectWarning(o.file, o.kind, o.key.Name,
				"spec.template: is missing, so any machine will do; a later object replaces the earlier one whole"))
		}
		return s.pools.put(o, r)
	}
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
