package kube_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/scheduling"
)

const ebs = "ebs.csi.aws.com"

func inZone(zone string) scheduling.NodeAffinity {
	return scheduling.NodeAffinity{{MatchExpressions: scheduling.Requirements{in(scheduling.LabelZone, zone)}}}
}

func claim(name, spec string) string {
	return "{kind: PersistentVolumeClaim, metadata: {name: " + name + ", namespace: shop}, spec: {" + spec + "}}"
}

func TestVolumes(t *testing.T) {
	const (
		claimed   = "{persistentVolumeClaim: {claimName: data}}"
		ephemeral = "{name: tmp, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: gp3}}}}"
		immediate = "{kind: StorageClass, metadata: {name: gp3}, provisioner: ebs.csi.aws.com}"
		byDefault = `{kind: StorageClass, metadata: {name: usual, annotations: {storageclass.kubernetes.io/is-default-class: "true"}},
provisioner: kubernetes.io/aws-ebs, volumeBindingMode: WaitForFirstConsumer,
allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [zone-b]}]}]}`
	)
	for name, test := range map[string]struct {
		volumes     string
		objects     []string
		want        []scheduling.Volume
		unsupported string
	}{
		"no say in placement": {volumes: "{emptyDir: {}}, {hostPath: {path: /}}, {secret: {}}, {csi: {driver: secrets}}"},
		"mounted twice":       {claimed + "," + claimed, []string{claim("data", "volumeName: pv-1")}, []scheduling.Volume{{Name: "pv-1", Driver: ebs, NodeAffinity: inZone("zone-a")}}, ""},
		"no claim":            {claimed, nil, nil, "the PersistentVolumeClaim shop/data, which is not in the snapshot"},
		"no class":            {claimed, []string{claim("data", "storageClassName: gone")}, nil, "the StorageClass gone, which is not in the snapshot"},
		"no default class":    {claimed, []string{claim("data", "")}, nil, "the claim shop/data, for which no storage class makes a volume"},
		"to be made":          {claimed, []string{claim("data", ""), byDefault}, []scheduling.Volume{{Name: "shop/data", Driver: ebs, NodeAffinity: inZone("zone-b")}}, ""},
		"not bound yet": {
			claimed, []string{claim("data", "storageClassName: gp3"), immediate},
			[]scheduling.Volume{{Name: "shop/data", Driver: ebs}}, "the claim shop/data, which is not bound yet",
		},
		"being deleted": {
			claimed, []string{strings.Replace(claim("data", "volumeName: pv-1"), "shop", "shop, deletionTimestamp: now", 1)},
			[]scheduling.Volume{{Name: "pv-1", Driver: ebs, NodeAffinity: inZone("zone-a")}}, "the claim shop/data, which is being deleted",
		},
		"faulty, and still attached": {
			claimed, []string{claim("data", "volumeName: bad"), "{kind: PersistentVolume, metadata: {name: bad}, spec: {csi: {driver: d}, nodeAffinity: []}}"},
			[]scheduling.Volume{{Name: "bad", Driver: "d"}}, "the volume bad, which is faulty (spec.nodeAffinity: must be an object)",
		},
		"ephemeral is made anew": {ephemeral, []string{claim("a-tmp", "volumeName: pv-1")}, []scheduling.Volume{{Name: "shop/a-tmp", Driver: ebs}}, ""},
		"ephemeral in any zone": {
			ephemeral, []string{claim("a-tmp", "volumeName: pv-1"), immediate}, []scheduling.Volume{{Name: "shop/a-tmp", Driver: ebs}},
			"the ephemeral volume shop/a-tmp, whose storage class chooses a zone without waiting for the pod",
		},
		"inline disk": {
			"{awsElasticBlockStore: {volumeID: vol-2}}", nil,
			[]scheduling.Volume{{Name: "kubernetes.io/aws-ebs/vol-2", Driver: ebs, NodeAffinity: inZone("zone-a")}}, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := readPod(t, append(test.objects, pod("a", "volumes: ["+test.volumes+"]"))...)
			assert.Equal(t, test.want, got.Volumes)
			assert.Equal(t, test.unsupported, got.Unsupported)
		})
	}
}

func TestAPendingPodWhoseClaimIsOfNoUseIsNotScheduled(t *testing.T) {
	const mounts = "volumes: [{persistentVolumeClaim: {claimName: data}}]"
	pending, sound := "{kind: Pod, metadata: {name: a, namespace: shop}, spec: {containers: [{name: c}], "+mounts+"}}", claim("data", "volumeName: pv-1")

	assert.True(t, readPod(t, pending).Gated, "missing")
	assert.True(t, readPod(t, pending, strings.Replace(sound, "shop", "shop, deletionTimestamp: now", 1)).Gated, "being deleted")
	assert.True(t, readPod(t, pending, strings.Replace(sound, "spec:", "status: {phase: Lost}, spec:", 1)).Gated, "lost")
	assert.False(t, readPod(t, pending, sound).Gated)
	assert.False(t, readPod(t, pending, claim("data", "storageClassName: gone")).Gated, "the snapshot may only lack the class")
	assert.False(t, readPod(t, pod("a", mounts)).Gated, "it has a node already")
}

func TestAVolumesZoneLabelLimitsItsNodes(t *testing.T) {
	const betaZone = "failure-domain.beta.kubernetes.io/zone"
	got := readPod(t, pod("a", "volumes: [{persistentVolumeClaim: {claimName: data}}]"), claim("data", "volumeName: old"),
		"{kind: PersistentVolume, metadata: {name: old, labels: {"+betaZone+": a__b}}, spec: {gcePersistentDisk: {pdName: disk}}}")
	require.Len(t, got.Volumes, 1)
	assert.Equal(t, "pd.csi.storage.gke.io", got.Volumes[0].Driver)
	reaches := func(key, zone string) bool {
		return got.Volumes[0].NodeAffinity.Matches(&scheduling.Node{Labels: map[string]string{key: zone}})
	}
	assert.True(t, reaches(betaZone, "a"))
	assert.True(t, reaches(scheduling.LabelZone, "b"))
	assert.True(t, reaches("no zone", ""))
	assert.False(t, reaches(scheduling.LabelZone, "c"))
}

func TestAnInTreeVolumeNeedsItsDriversZoneLabelOnceThatIsInUse(t *testing.T) {
	const driverZone = "topology.ebs.csi.aws.com/zone"
	plain := &scheduling.Node{Labels: map[string]string{scheduling.LabelZone: "a"}}
	withDriver := &scheduling.Node{Labels: map[string]string{scheduling.LabelZone: "a", driverZone: "a"}}
	for _, volume := range []string{
		"metadata: {name: old, labels: {topology.kubernetes.io/zone: a}}, spec: {",
		"metadata: {name: old}, spec: {nodeAffinity: {required: {nodeSelectorTerms: " +
			"[{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}]}}, ",
	} {
		objects := []string{
			pod("a", "volumes: [{persistentVolumeClaim: {claimName: data}}]"), claim("data", "volumeName: old"),
			"{kind: PersistentVolume, " + volume + "awsElasticBlockStore: {volumeID: vol-2}}}",
		}
		assert.True(t, readPod(t, objects...).Volumes[0].NodeAffinity.Matches(plain))

		affinity := readPod(t, append(objects, groupNode("node-b", driverZone+": b", ""))...).Volumes[0].NodeAffinity
		assert.True(t, affinity.Matches(withDriver))
		assert.False(t, affinity.Matches(plain))
	}
}
