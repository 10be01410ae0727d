package decode_test

import (
	"encoding/json"
	"reflect"
	"testing"

	fuzz "github.com/google/gofuzz"
	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/dovetail/dovetail/consolidation/kube/internal/decode"
	"github.com/dovetail/dovetail/internal/manifest"
)

// newFuzzer draws from few values, so that objects often differ in little, and a value that is wrongly shared shows.
func newFuzzer() *fuzz.Fuzzer {
	oneOf := func(c fuzz.Continue, texts ...string) string { return texts[c.Intn(len(texts))] }
	return fuzz.NewWithSeed(1).NilChance(0.4).NumElements(0, 2).Funcs(
		func(text *string, c fuzz.Continue) {
			*text = oneOf(c, "", "", "a", "\x00", "\x01\x01a", `<é">`, "status")
		},
		func(n *int32, c fuzz.Continue) { *n = int32(c.Intn(3) - 1) },
		func(q *resource.Quantity, c fuzz.Continue) {
			*q = resource.MustParse(oneOf(c, "0", "1000m", "0.1Gi", "129e6", "1n", "99999999999999999999"))
		},
		func(f *metav1.FieldsV1, _ fuzz.Continue) { f.Raw = []byte("{}") },
	)
}

func copiesAsItDecodes[From, To any](t *testing.T) {
	t.Run(reflect.TypeFor[To]().Name(), func(t *testing.T) {
		var copier decode.Decoder
		var got, want [300]To
		fuzzer := newFuzzer()
		for i := range got {
			var from From
			fuzzer.Fuzz(&from)
			wantFaults, err := new(decode.Decoder).Decode(lo.Must(json.Marshal(&from)), &want[i])
			require.NoError(t, err)
			faults, err := copier.Copy(&from, &got[i])
			require.NoError(t, err)
			require.ElementsMatch(t, wantFaults, faults)
		}
		for i := range got { // only now, as a later copy must not change an earlier one
			require.Equal(t, want[i], got[i])
		}
	})
}

// misfit has fields of a Pod with types that do not suit them.
type misfit struct {
	Spec struct {
		NodeName   []string `json:"nodeName"`
		Priority   string   `json:"priority"`
		Containers []struct {
			Name int `json:"name"`
		} `json:"containers"`
	} `json:"spec"`
}

func TestCopyGivesWhatDecodingTheJSONGives(t *testing.T) {
	copiesAsItDecodes[corev1.Pod, manifest.Pod](t)
	copiesAsItDecodes[corev1.Node, manifest.Node](t)
	copiesAsItDecodes[corev1.Namespace, manifest.Namespace](t)
	copiesAsItDecodes[corev1.Service, manifest.Service](t)
	copiesAsItDecodes[corev1.PersistentVolume, manifest.PersistentVolume](t)
	copiesAsItDecodes[corev1.PersistentVolumeClaim, manifest.PersistentVolumeClaim](t)
	copiesAsItDecodes[corev1.PodTemplate, manifest.PodTemplate](t)
	copiesAsItDecodes[corev1.ConfigMap, manifest.ConfigMap](t)
	copiesAsItDecodes[appsv1.DaemonSet, manifest.DaemonSet](t)
	copiesAsItDecodes[policyv1.PodDisruptionBudget, manifest.PodDisruptionBudget](t)
	copiesAsItDecodes[storagev1.StorageClass, manifest.StorageClass](t)
	copiesAsItDecodes[storagev1.CSINode, manifest.CSINode](t)
	copiesAsItDecodes[corev1.Pod, misfit](t)
}

func TestCopiesShareWithEachOtherAndNotWithTheirSource(t *testing.T) {
	var d decode.Decoder
	copyOf := func(app string) (pod manifest.Pod) {
		from := corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app, "tier": "front"}},
			Spec:       corev1.PodSpec{Tolerations: []corev1.Toleration{{Key: app}}},
		}
		lo.Must(d.Copy(&from, &pod))
		from.Labels["app"], from.Spec.Tolerations[0].Key = "edited", "edited"
		return pod
	}
	first, other, second := copyOf("web"), copyOf("db"), copyOf("web")
	assert.Equal(t, reflect.ValueOf(first.Metadata.Labels).UnsafePointer(), reflect.ValueOf(second.Metadata.Labels).UnsafePointer())
	assert.Same(t, &first.Spec.Tolerations[0], &second.Spec.Tolerations[0])
	assert.Equal(t, []string{"web", "web", "db"}, []string{first.Metadata.Labels["app"], first.Spec.Tolerations[0].Key, other.Metadata.Labels["app"]})
}

func TestCopyFailsForAnObjectThatHasNoJSON(t *testing.T) {
	from := policyv1.PodDisruptionBudget{Spec: policyv1.PodDisruptionBudgetSpec{MinAvailable: &intstr.IntOrString{Type: 7}}}
	_, err := new(decode.Decoder).Copy(&from, new(manifest.PodDisruptionBudget))
	assert.ErrorContains(t, err, "impossible IntOrString.Type")
}
