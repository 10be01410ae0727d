package kube

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/dovetail/dovetail/consolidation/kube/internal/convert"
	"github.com/dovetail/dovetail/consolidation/kube/internal/decode"
	"github.com/dovetail/dovetail/consolidation/kube/internal/stream"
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
)

type objectReader func(*source, typeMeta, stream.Piece) error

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

// object is a decoded object on its way into a table.
type object struct {
	source *source
	piece  stream.Piece
	kind   string
	key    convert.Key
	faults convert.Faults
}

// decode fills into, whose header is given too. A fault in the object's name, or in
// one of the vital fields, is an error: nobody could tell which nodes it touches.
func (s *source) decode(head typeMeta, piece stream.Piece, into any, header *manifest.Header, vital ...string) (object, error) {
	faults, err := s.decoder.Decode(piece.JSON, into)
	if err != nil {
		return object{}, piece.SyntaxError()
	}
	header.APIVersion = head.apiVersion
	o := object{source: s, piece: piece, kind: head.kind, key: convert.Key{Name: header.Metadata.Name}}
	if slices.Contains([]string{kindPod, kindDaemonSet, kindBudget, kindService, kindVolumeClaim}, head.kind) {
		o.key.Namespace = convert.Namespace(&header.Metadata)
	}
	if o.key.Name == "" {
		return o, errorAt(piece, "a %s has no metadata.name", head.kind)
	}
	for _, fault := range faults {
		if fault.Path == "metadata.namespace" || slices.Contains(vital, fault.Path) {
			return o, o.errorFor(fault)
		}
		o.faults.Addf(fault.Path, "%s", fault.Problem)
	}
	return o, nil
}

func (o object) errorFor(err error) error { return errorAt(o.piece, "%s %s: %w", o.kind, o.key, err) }

func put[T any](t *table[T], o object, value T) error {
	if err := t.put(o.key, value, origin{o.source.number, o.source.file, o.piece.Line}); err != nil {
		return o.errorFor(err)
	}
	return nil
}

// warnOfFaults is for the kinds that the model cannot mark as Invalid.
func (o object) warnOfFaults() {
	if len(o.faults) > 0 {
		o.source.store.warnings = append(o.source.store.warnings, objectWarning(o.source.file, o.kind, o.key.String(), o.faults.String()))
	}
}

func readNode(s *source, head typeMeta, piece stream.Piece) error {
	var in manifest.Node
	o, err := s.decode(head, piece, &in, &in.Header)
	if err != nil {
		return err
	}
	s.store.evidence.liveNodes = s.store.evidence.liveNodes || convert.FromLiveCluster(&in)
	return put(&s.store.nodes, o, convert.Node(&in, o.faults))
}

func readPod(s *source, head typeMeta, piece stream.Piece) error {
	var in manifest.Pod
	o, err := s.decode(head, piece, &in, &in.Header, "spec", "spec.nodeName")
	if err != nil {
		return err
	}
	if in.Spec == nil {
		return errorAt(piece, "Pod %s has no spec; perhaps %w", o.key, stream.ErrCutOff)
	}
	return put(&s.store.pods, o, s.pods.Pod(&in, o.faults))
}

func readDaemonSet(s *source, head typeMeta, piece stream.Piece) error {
	var in manifest.DaemonSet
	o, err := s.decode(head, piece, &in, &in.Header)
	if err != nil {
		return err
	}
	s.store.evidence.notePods(o, in.Status.Scheduled)
	return put(&s.store.daemonSets, o, s.pods.DaemonSet(&in, o.faults))
}

func readBudget(s *source, head typeMeta, piece stream.Piece) error {
	var in manifest.PodDisruptionBudget
	o, err := s.decode(head, piece, &in, &in.Header)
	if err != nil {
		return err
	}
	s.store.evidence.notePods(o, in.Status.CurrentHealthy)
	return put(&s.store.budgets, o, convert.PodDisruptionBudget(&in, o.faults))
}

func readNamespace(s *source, head typeMeta, piece stream.Piece) error {
	var in manifest.Namespace
	o, err := s.decode(head, piece, &in, &in.Header)
	if err != nil {
		return err
	}
	o.warnOfFaults()
	return put(&s.store.namespaces, o, convert.NamespaceLabels(&in))
}

func readService(s *source, head typeMeta, piece stream.Piece) error {
	var in manifest.Service
	o, err := s.decode(head, piece, &in, &in.Header)
	if err != nil {
		return err
	}
	o.warnOfFaults()
	return put(&s.store.services, o, scheduling.Service{Namespace: o.key.Namespace, Name: o.key.Name, Selector: in.Spec.Selector})
}

func readVolume(s *source, head typeMeta, piece stream.Piece) error {
	var in manifest.PersistentVolume
	o, err := s.decode(head, piece, &in, &in.Header)
	if err != nil {
		return err
	}
	return put(&s.store.volumes, o, convert.PersistentVolume(&in, o.faults))
}

func readVolumeClaim(s *source, head typeMeta, piece stream.Piece) error {
	var in manifest.PersistentVolumeClaim
	o, err := s.decode(head, piece, &in, &in.Header)
	if err != nil {
		return err
	}
	return put(&s.store.volumeClaims, o, convert.PersistentVolumeClaim(&in, o.faults))
}

func readClass(s *source, head typeMeta, piece stream.Piece) error {
	var in manifest.StorageClass
	o, err := s.decode(head, piece, &in, &in.Header)
	if err != nil {
		return err
	}
	return put(&s.store.classes, o, convert.StorageClass(&in, o.faults))
}

func readCSINode(s *source, head typeMeta, piece stream.Piece) error {
	var in manifest.CSINode
	o, err := s.decode(head, piece, &in, &in.Header)
	if err != nil {
		return err
	}
	return put(&s.store.attachLimits, o, convert.VolumeLimits(&in, o.faults))
}

func readNodePool(s *source, head typeMeta, piece stream.Piece) error {
	var in manifest.NodePool
	o, err := s.decode(head, piece, &in, &in.Header)
	if err != nil {
		return err
	}
	pool := convert.NodePool(&in, o.faults)
	if pool.Manifest, err = canonicalManifest(head, piece.JSON); err != nil {
		return o.errorFor(err)
	}
	return put(&s.store.pools, o, pool)
}

// canonicalManifest gives equal objects equal text, and the items of a typed list their type.
func canonicalManifest(head typeMeta, text []byte) ([]byte, error) {
	fields, err := parseObject(text)
	if err != nil {
		return nil, err
	}
	fields["apiVersion"], fields["kind"] = head.apiVersion, head.kind
	if head.apiVersion == "" {
		fields["apiVersion"] = manifest.KarpenterV1
	}
	return json.Marshal(fields)
}

// poolOf converts a pool's manifest again.
func poolOf(text []byte) (pool nodepool.NodePool, apiVersion string, err error) {
	var in manifest.NodePool
	if _, err := new(decode.Decoder).Decode(text, &in); err != nil {
		return nodepool.NodePool{}, "", err
	}
	return convert.NodePool(&in, nil), in.APIVersion, nil
}

func readNodeClaim(s *source, head typeMeta, piece stream.Piece) error {
	var in manifest.NodeClaim
	o, err := s.decode(head, piece, &in, &in.Header)
	if err != nil {
		return err
	}
	return put(&s.store.nodeClaims, o, nodeClaim{convert.NodeClaim(&in, o.faults), head.apiVersion == manifest.KarpenterV1Beta1})
}

func readOverlay(s *source, head typeMeta, piece stream.Piece) error {
	var in manifest.NodeOverlay
	o, err := s.decode(head, piece, &in, &in.Header)
	if err != nil {
		return err
	}
	return put(&s.store.overlays, o, convert.NodeOverlay(&in, o.faults))
}
