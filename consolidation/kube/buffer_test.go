package kube_test

import (
	"fmt"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
)

func TestABufferIsSizedByItsTemplateOrItsWorkload(t *testing.T) {
	others := documents(
		"{kind: PodTemplate, metadata: {name: room, namespace: shop}, template: {spec: {containers: [{resources: {requests: {cpu: 2}}}]}}}",
		`{kind: Pod, metadata: {name: web-1, namespace: shop, labels: {pod-template-hash: 5d}, ownerReferences: [{kind: ReplicaSet, name: web-5d, controller: true}]},
spec: {containers: [{resources: {requests: {cpu: 3}}}]}}`)
	for rest, want := range map[string]string{
		"spec: {replicas: 2, podTemplateRef: {name: room}}":                                                                        "2 of cpu=2",
		"spec: {percentage: 50, scalableRef: {kind: Deployment, name: web}}, status: {replicas: 4}":                                "4 of cpu=3",
		"spec: {replicas: 2, podTemplateRef: {name: lost}}":                                                                        "2 of ",
		"spec: {percentage: 50, scalableRef: {kind: Deployment, name: web}}":                                                       "1 of ",
		"spec: {replicas: 2, podTemplateRef: {name: room}}, status: {conditions: [{type: ReadyForProvisioning, status: 'False'}]}": "0 of ",
	} {
		c, _ := mustRead(t, sample(), others, "{apiVersion: autoscaling.x-k8s.io/v1beta1, kind: CapacityBuffer, metadata: {name: spare, namespace: shop}, "+rest+"}")
		for _, c := range []consolidation.Cluster{c, throughSnapshot(t, c)} {
			require.Len(t, c.CapacityBuffers, 1)
			buffer := c.CapacityBuffers[0]
			assert.Equal(t, want, fmt.Sprint(buffer.Replicas, " of ", lo.FromPtr(buffer.Template).Requests), rest)
		}
	}
}
