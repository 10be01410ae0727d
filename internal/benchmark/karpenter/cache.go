package karpenter

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// cache answers reads as the informer cache of a running Karpenter does: from
// memory, by index, with a deep copy of what matches. It only lacks the locks.
// controller-runtime's fake client would encode every object on every read.
type cache struct {
	client.Client // nil: deciding writes nothing

	byKey       map[cacheKey]client.Object
	byNamespace map[cacheKey][]client.Object // the empty namespace lists all
	podsByNode  map[string][]client.Object
}

type cacheKey struct {
	kind string
	client.ObjectKey
}

func kindOf(object runtime.Object) string { return reflect.TypeOf(object).Elem().Name() }

func namespaceKey(kind, namespace string) cacheKey {
	return cacheKey{kind, client.ObjectKey{Namespace: namespace}}
}

func newCache(objects []client.Object) *cache {
	c := &cache{byKey: map[cacheKey]client.Object{}, byNamespace: map[cacheKey][]client.Object{}, podsByNode: map[string][]client.Object{}}
	for _, object := range objects {
		kind := kindOf(object)
		c.byKey[cacheKey{kind, client.ObjectKeyFromObject(object)}] = object
		for _, namespace := range lo.Uniq([]string{"", object.GetNamespace()}) {
			key := namespaceKey(kind, namespace)
			c.byNamespace[key] = append(c.byNamespace[key], object)
		}
		if pod, ok := object.(*corev1.Pod); ok {
			c.podsByNode[pod.Spec.NodeName] = append(c.podsByNode[pod.Spec.NodeName], pod)
		}
	}
	return c
}

// Get implements client.Reader.
func (c *cache) Get(_ context.Context, key client.ObjectKey, out client.Object, _ ...client.GetOption) error {
	kind := kindOf(out)
	object, ok := c.byKey[cacheKey{kind, key}]
	if !ok {
		// Karpenter asks for volumes with their pod's namespace, which a cache ignores for a kind that has none.
		object, ok = c.byKey[cacheKey{kind, client.ObjectKey{Name: key.Name}}]
	}
	if !ok {
		return apierrors.NewNotFound(schema.GroupResource{Resource: kind}, key.Name)
	}
	reflect.ValueOf(out).Elem().Set(reflect.ValueOf(object.DeepCopyObject()).Elem())
	return nil
}

// List implements client.Reader.
func (c *cache) List(_ context.Context, out client.ObjectList, opts ...client.ListOption) error {
	kind := strings.TrimSuffix(kindOf(out), "List")
	query := (&client.ListOptions{}).ApplyOptions(opts)
	objects := c.byNamespace[namespaceKey(kind, query.Namespace)]
	if query.FieldSelector != nil {
		node, ok := query.FieldSelector.RequiresExactMatch("spec.nodeName")
		if !ok || kind != "Pod" || query.Namespace != "" {
			return fmt.Errorf("no index of %s objects for %q", kind, query.FieldSelector)
		}
		objects = c.podsByNode[node]
	}
	var items []runtime.Object
	for _, object := range objects {
		switch {
		case query.LabelSelector != nil && !query.LabelSelector.Matches(labels.Set(object.GetLabels())):
		case lo.FromPtr(query.UnsafeDisableDeepCopy):
			items = append(items, object)
		default:
			items = append(items, object.DeepCopyObject())
		}
	}
	return meta.SetList(out, items)
}
