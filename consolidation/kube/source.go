package kube

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/dovetail/dovetail/consolidation/kube/internal/decode"
	"github.com/dovetail/dovetail/consolidation/kube/internal/stream"
)

var errEmpty = errors.New("there is no Kubernetes object in it")

// source finds the kind of each object in one file, folder or set of Objects, and submits it to a pipeline.
type source struct {
	pipeline *pipeline
	number   int
	folder   bool // which may hold other JSON and YAML too
	file     string

	decoder decode.Decoder
	sniffer jx.Decoder

	documents   int
	objects     int
	fromKubectl bool
	warnings    []Warning
	// lastPage says, for each kind that came as a typed list, whether its last page came.
	lastPage map[string]bool

	// Of the current list:
	itemType   typeMeta       // if its kind came before its items, and says what they are
	untyped    []stream.Piece // items that wait for it to say so
	guessedPod bool
}

type typeMeta struct{ apiVersion, kind string }

// listMeta is what a list, or the Status that an API server sends in its place, says beside its items.
type listMeta struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Continue        string  `json:"continue"`
		ResourceVersion *string `json:"resourceVersion"`
	} `json:"metadata"`
	Message string `json:"message"`
}

func newSource(store *store) *source {
	store.sources++
	return &source{pipeline: startPipeline(store), number: store.sources, lastPage: map[string]bool{}}
}

func (s *source) readFile(name string, in io.Reader) error {
	s.file = name
	return inFile(name, stream.Split(in, s.take))
}

// finish must be called, with the error that ended the reading, if any.
func (s *source) finish(name string, readErr error) error {
	if err := cmp.Or(s.pipeline.finish(), readErr); err != nil {
		return err
	}
	store := s.pipeline.store
	store.warnings = append(store.warnings, s.warnings...)
	store.evidence.fromKubectl = store.evidence.fromKubectl || s.fromKubectl
	for _, kind := range slices.Sorted(maps.Keys(s.lastPage)) {
		if !s.lastPage[kind] {
			return fmt.Errorf("%s: %w: its %sList continues on a page that is missing", name, stream.ErrCutOff, kind)
		}
		store.evidence.noteList(kind)
	}
	if s.documents == 0 {
		return inFile(name, errEmpty)
	}
	return nil
}

func (s *source) take(piece stream.Piece) error {
	switch piece.Role {
	case stream.ListStart:
		s.itemType = s.listMeta(piece).itemType()
		return nil
	case stream.ListEnd:
		return s.endList(piece)
	case stream.Item:
		return s.takeItem(piece)
	default:
		return s.takeObject(piece)
	}
}

func (s *source) takeObject(piece stream.Piece) error {
	head, err := s.sniff(piece)
	switch {
	case err != nil:
		return err
	case head.kind == "Table":
		return stream.ErrTable
	case head.kind == "Status":
		return errorAt(piece, "this is an API server's refusal, and not its objects: %s", s.listMeta(piece).Message)
	case head.kind == "List":
		return errorAt(piece, "the List has no items field: %w", stream.ErrCutOff)
	case head.kind != "":
		s.documents++
		return s.add(head, piece)
	case string(piece.JSON) == "{}":
		return nil
	case head.apiVersion != "":
		return errorAt(piece, "an object has no kind; perhaps %w", stream.ErrCutOff)
	case s.folder:
		s.warnings = append(s.warnings, Warning{File: s.file, Message: "skipped what is not a Kubernetes object"})
		return nil
	}
	return errorAt(piece, "this is not a Kubernetes object: it has no kind")
}

func (s *source) takeItem(piece stream.Piece) error {
	if string(piece.JSON) == "null" {
		return nil
	}
	head, err := s.sniff(piece)
	switch {
	case err != nil:
		return err
	case strings.HasSuffix(head.kind, "List"):
		return s.takeNestedList(piece)
	case head.kind != "" || s.itemType.kind != "":
		return s.add(typeMeta{cmp.Or(head.apiVersion, s.itemType.apiVersion), cmp.Or(head.kind, s.itemType.kind)}, piece)
	case s.hasContainers(piece): // pods are too many to hold back until the list names its kind
		s.guessedPod = true
		return s.add(typeMeta{kind: kindPod}, piece)
	}
	piece.JSON = bytes.Clone(piece.JSON)
	s.untyped = append(s.untyped, piece)
	return nil
}

func (s *source) takeNestedList(piece stream.Piece) error {
	itemType, untyped, guessedPod := s.itemType, s.untyped, s.guessedPod
	s.untyped, s.guessedPod = nil, false
	defer func() { s.itemType, s.untyped, s.guessedPod = itemType, untyped, guessedPod }()
	if err := stream.Split(bytes.NewReader(piece.JSON), s.take); err != nil {
		return errorAt(piece, "in a list within the list: %w", err)
	}
	return nil
}

func (s *source) endList(piece stream.Piece) error {
	list := s.listMeta(piece)
	itemType, untyped, guessedPod := list.itemType(), s.untyped, s.guessedPod
	s.itemType, s.untyped, s.guessedPod = typeMeta{}, nil, false
	switch {
	case !strings.HasSuffix(list.Kind, "List") && strings.Contains(list.APIVersion, "/") && list.Kind != "":
		return nil // a custom resource that happens to have items
	case !strings.HasSuffix(list.Kind, "List"):
		return errorAt(piece, "the list does not end with its kind, so %w", stream.ErrCutOff)
	case guessedPod && itemType.kind != kindPod:
		return errorAt(piece, "a pod among the items of this %s has no kind", list.Kind)
	case len(untyped) > 0 && itemType.kind == "":
		return errorAt(untyped[0], "an item of the List has no kind")
	}
	s.documents++
	if itemType.kind == "" {
		s.fromKubectl = s.fromKubectl || list.Metadata.ResourceVersion != nil
	} else if readerFor(itemType) != nil {
		s.lastPage[itemType.kind] = s.lastPage[itemType.kind] || list.Metadata.Continue == ""
	}
	for _, item := range untyped {
		if err := s.add(itemType, item); err != nil {
			return err
		}
	}
	return nil
}

// listMeta reads what it can. The splitter has checked the syntax, and a kind that is not text counts as missing.
func (s *source) listMeta(piece stream.Piece) listMeta {
	var list listMeta
	_, _ = s.decoder.Decode(piece.JSON, &list)
	return list
}

// itemType returns the type of a typed list's items, such as Pod for a PodList.
func (l listMeta) itemType() typeMeta {
	if kind, isList := strings.CutSuffix(l.Kind, "List"); isList && kind != "" {
		return typeMeta{l.APIVersion, kind}
	}
	return typeMeta{}
}

// sniff reads an object as far as its apiVersion and kind, which are nearly always its first fields.
func (s *source) sniff(piece stream.Piece) (typeMeta, error) {
	s.sniffer.ResetBytes(piece.JSON)
	fields, err := s.sniffer.ObjIter()
	if err != nil {
		return typeMeta{}, errorAt(piece, "found %.40q in place of a Kubernetes object", piece.JSON)
	}
	var head typeMeta
	for err == nil && (head.apiVersion == "" || head.kind == "") && fields.Next() {
		switch isText := s.sniffer.Next() == jx.String; {
		case isText && string(fields.Key()) == "apiVersion":
			head.apiVersion, err = s.sniffer.Str()
		case isText && string(fields.Key()) == "kind":
			head.kind, err = s.sniffer.Str()
		default:
			err = s.sniffer.Skip()
		}
	}
	if err != nil || fields.Err() != nil {
		return typeMeta{}, piece.SyntaxError()
	}
	return head, nil
}

func (s *source) hasContainers(piece stream.Piece) bool {
	var object struct {
		Spec struct {
			Containers []struct{} `json:"containers"`
		} `json:"spec"`
	}
	_, err := s.decoder.Decode(piece.JSON, &object)
	return err == nil && len(object.Spec.Containers) > 0
}

func (s *source) add(head typeMeta, piece stream.Piece) error {
	return s.submit(job{typeMeta: head, Piece: piece})
}

func (s *source) submit(j job) error {
	s.objects++
	j.file, j.source, j.number = s.file, s.number, s.objects
	return s.pipeline.submit(j)
}

func errorAt(piece stream.Piece, format string, args ...any) error {
	if piece.Line == 0 {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("line %d: %w", piece.Line, fmt.Errorf(format, args...))
}
