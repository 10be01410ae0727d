package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail/dovetail/consolidation/kube"
)

func TestFieldsThatTheLibrarysOwnKubernetesLacksAreRead(t *testing.T) {
	cluster, _, err := kube.Objects{
		Nodes: []corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Status: corev1.NodeStatus{DeclaredFeatures: []string{"New"}}}},
		Pods:  []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "job"}, Spec: corev1.PodSpec{WorkloadRef: &corev1.WorkloadReference{Name: "gang"}}}},
	}.Cluster()
	require.NoError(t, err)
	assert.Equal(t, []string{"New"}, cluster.Nodes[0].Features)
	assert.True(t, cluster.Nodes[0].Created.IsZero())
	assert.Equal(t, "gang scheduling", cluster.Pods[0].Unsupported)
}
