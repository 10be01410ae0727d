package karpenter

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestCache(t *testing.T) {
	pod := func(namespace, name, app, node string) client.Object {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"app": app}},
			Spec:       corev1.PodSpec{NodeName: node},
		}
	}
	c := newCache([]client.Object{
		pod("shop", "a", "web", "n1"), pod("shop", "b", "db", "n2"), pod("blog", "c", "web", "n1"), pod("blog", "d", "web", ""),
		&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "disk"}},
	})
	names := func(opts ...client.ListOption) []string {
		var list corev1.PodList
		require.NoError(t, c.List(t.Context(), &list, opts...))
		return lo.Map(list.Items, func(p corev1.Pod, _ int) string {
			p.Labels["app"] = "scribbled" // on a copy, or later lists would miss the pod
			return p.Name
		})
	}
	assert.Equal(t, []string{"a", "b", "c", "d"}, names())
	assert.Equal(t, []string{"a", "c"}, names(client.MatchingFields{"spec.nodeName": "n1"}))
	assert.Equal(t, []string{"d"}, names(client.MatchingFields{"spec.nodeName": ""}))
	assert.Equal(t, []string{"a"}, names(client.InNamespace("shop"), client.MatchingLabels{"app": "web"}))
	require.ErrorContains(t, c.List(t.Context(), &corev1.NodeList{}, client.MatchingFields{"spec.providerID": "x"}), "no index of Node objects")

	var volume corev1.PersistentVolume
	require.NoError(t, c.Get(t.Context(), client.ObjectKey{Namespace: "shop", Name: "disk"}, &volume))
	assert.Equal(t, "disk", volume.Name)
	assert.True(t, apierrors.IsNotFound(c.Get(t.Context(), client.ObjectKey{Namespace: "blog", Name: "a"}, &corev1.Pod{})))
}
