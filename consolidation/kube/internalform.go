package kube

import (
	"encoding/json"
	"errors"
	"path"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail/dovetail/consolidation/kube/internal/stream"
)

// takeInternalList reads a list as old versions of `kubectl cluster-info dump` printed it: in Kubernetes'
// internal types, which have no kind, capitalize their fields, and have those of the metadata beside the others.
func (f *finder) takeInternalList(piece stream.Piece) error {
	var list struct {
		SelfLink string
		Items    []json.RawMessage
	}
	if err := json.Unmarshal(piece.JSON, &list); err != nil {
		return errorAt(piece, "%w", err)
	}
	head := typeOfResource("", path.Base(list.SelfLink))
	for i := 0; i < len(list.Items) && head.kind != ""; i++ {
		text, err := fromInternalForm(head.kind, list.Items[i])
		if err != nil {
			return errorAt(piece, "%s %d of the list: %w", head.kind, i+1, err)
		}
		if err := f.add(head, stream.Piece{Role: stream.Item, JSON: text, Line: piece.Line}); err != nil {
			return err
		}
	}
	f.closeList(endedList{listMeta{Kind: head.kind + "List"}, len(list.Items), false})
	return nil
}

// fromInternalForm rests on encoding/json, which matches names in any letter case.
func fromInternalForm(kind string, item []byte) ([]byte, error) {
	var object metav1.ObjectMetaAccessor
	var template struct{ Spec struct{ Template any } }
	switch kind {
	case kindNode:
		object = &corev1.Node{}
	case kindPod:
		object = &corev1.Pod{}
	case kindService:
		object = &corev1.Service{}
	case kindDaemonSet:
		set := &appsv1.DaemonSet{}
		object, template.Spec.Template = set, &set.Spec.Template.ObjectMeta
	default:
		return nil, errors.New("this kind cannot be read in Kubernetes' internal form")
	}
	if err := errors.Join(json.Unmarshal(item, object), json.Unmarshal(item, object.GetObjectMeta()), json.Unmarshal(item, &template)); err != nil {
		return nil, err
	}
	return json.Marshal(object)
}
