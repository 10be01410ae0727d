package manifest_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"regexp"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/nodepool"
)

func TestMain(m *testing.M) {
	// The same clusters on every run, unless the command line says otherwise: -rapid.seed=0 draws new ones.
	lo.Must0(flag.Set("rapid.seed", "1"))
	lo.Must0(flag.Set("rapid.nofailfile", "true"))
	m.Run()
}

func items(t require.TestingT, c consolidation.Cluster) []json.RawMessage {
	var text bytes.Buffer
	require.NoError(t, manifest.Write(&text, c))
	var list struct{ Items []json.RawMessage }
	require.NoError(t, json.Unmarshal(text.Bytes(), &list))
	return list.Items
}

var customResource = regexp.MustCompile(`^{"apiVersion":"(karpenter\.|autoscaling\.x-k8s\.io)`)

// That the objects read back to the same plan is tested in package kube, whose reader shares these structs.
func TestKubernetesOwnTypesTakeEveryFieldAndFindWhatAPodNeedsBeforeIt(t *testing.T) {
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), policyv1.AddToScheme(scheme), storagev1.AddToScheme(scheme)))
	strict := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	rapid.Check(t, func(t *rapid.T) {
		c := plantest.Clusters(plantest.Shape{MaxNodes: 4}).Draw(t, "cluster")
		for i := range c.Nodes {
			c.Nodes[i].Features = nil // the field is newer than these types
		}
		seen, pods := map[string]bool{}, 0
		for _, item := range items(t, c) {
			if customResource.Match(item) {
				continue
			}
			object, _, err := strict.Decode(item, nil, nil)
			require.NoError(t, err, "%s", item)
			switch object := object.(type) {
			case *corev1.Namespace:
				seen[object.Name] = true
			case *corev1.PersistentVolumeClaim:
				seen[object.Namespace+"/"+object.Name] = true
			case *corev1.Pod:
				pods++
				assert.True(t, seen[object.Namespace])
				for _, volume := range object.Spec.Volumes {
					assert.True(t, volume.EmptyDir != nil || seen[object.Namespace+"/"+volume.PersistentVolumeClaim.ClaimName])
				}
			}
		}
		assert.Len(t, c.Pods, pods)
	})
}

func TestWhatKarpentersCRDRefusesGoesIntoAnnotations(t *testing.T) {
	pool := nodepool.NodePool{Name: "a", Disruption: nodepool.Disruption{
		Policy: nodepool.WhenCheaper, SpotToSpot: lo.ToPtr(false), ConsolidateAfter: 90 * time.Minute, Budgets: []nodepool.Budget{},
	}}
	assert.JSONEq(t, `{"apiVersion": "karpenter.sh/v1", "kind": "NodePool",
		"metadata": {"name": "a", "annotations": {"dovetail/consolidation-policy": "WhenCheaper", "dovetail/spot-to-spot": "false"}},
		"spec": {"template": {"spec": {"requirements": []}}, "disruption": {"consolidateAfter": "1h30m", "budgets": []}}}`,
		string(items(t, consolidation.Cluster{NodePools: []nodepool.NodePool{pool}})[0]))
}

func TestWriteReturnsItsWritersError(t *testing.T) {
	r, w := io.Pipe()
	require.NoError(t, r.Close())
	require.ErrorIs(t, manifest.Write(w, consolidation.Cluster{}), io.ErrClosedPipe)
}
