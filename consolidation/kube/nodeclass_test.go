package kube_test

import (
	"fmt"
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func ec2Class(rest string) string {
	return "{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, " + rest + "}"
}

func TestWhatIsReadOfANodeClass(t *testing.T) {
	const devices = "blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 4Gi}}, {deviceName: /dev/xvdb, ebs: {volumeSize: 50Gi}}]"
	for object, want := range map[string]nodepool.NodeClass{
		ec2Class("status: {subnets: [{zone: a}, {zone: b}, {zone: a}], amis: [{requirements: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]}]}"): {
			Zones: []string{"a", "b"}, Images: []scheduling.Requirements{{in(scheduling.LabelArch, "arm64")}}, Reservations: map[string]time.Time{},
		},
		ec2Class(`status: {capacityReservations: [{id: r1}, {id: r2, reservationType: capacity-block, endTime: "2026-06-02T11:30:00Z"}]}`): {
			Reservations: map[string]time.Time{"r1": {}, "r2": at("2026-06-02T11:30:00Z").Add(-manifest.CapacityBlockNotice)},
		},
		ec2Class("spec: {amiSelectorTerms: [{alias: al2023@latest}], " + devices + "}"):       {Disk: 4 * scheduling.GiB},
		ec2Class("spec: {amiSelectorTerms: [{alias: bottlerocket@latest}], " + devices + "}"): {Disk: 50 * scheduling.GiB},
		ec2Class("spec: {instanceStorePolicy: RAID0}"):                                        {InstanceStore: true},
		ec2Class("spec: {kubelet: {maxPods: 20, podsPerCore: 4, kubeReserved: {cpu: 200m}, systemReserved: {memory: 1Gi}, evictionHard: {memory.available: 5%}}}"): {
			Kubelet: nodepool.Kubelet{
				MaxPods: 20, PodsPerCore: 4, KubeReserved: scheduling.Resources{scheduling.CPU: 200},
				SystemReserved: scheduling.Resources{scheduling.Memory: scheduling.GiB}, EvictionHard: map[string]string{"memory.available": "5%"},
			},
		},
		ec2Class("spec: {kubelet: {maxPods: 'min(110, vcpus * 10)'}}"): {Kubelet: nodepool.Kubelet{Computed: true}},
		"{apiVersion: karpenter.azure.com/v1beta1, kind: AKSNodeClass, metadata: {name: default}, spec: {osDiskSizeGB: 64, maxPods: 30}}": {
			Disk: 64e9, Kubelet: nodepool.Kubelet{MaxPods: 30},
		},
		"{apiVersion: eks.amazonaws.com/v1, kind: NodeClass, metadata: {name: default}, spec: {ephemeralStorage: {size: 80Gi}}}": {Disk: 80 * scheduling.GiB},
	} {
		c, warnings := mustRead(t, sample(), object)
		require.Empty(t, warnings, object)
		head := parse(object)
		want.NodeClassRef = nodepool.NodeClassRef{Group: path.Dir(fmt.Sprint(head["apiVersion"])), Kind: fmt.Sprint(head["kind"]), Name: "default"}
		assert.Equal(t, withoutEmpties([]nodepool.NodeClass{want}), withoutEmpties(c.NodeClasses), object)
		assert.Equal(t, want.Reservations == nil, c.NodeClasses[0].Reservations == nil, object)
		assert.Equal(t, withoutEmpties(c.NodeClasses), withoutEmpties(throughSnapshot(t, c).NodeClasses), object)
	}
}

func TestAFaultyNodeClassIsNamed(t *testing.T) {
	c, warnings := mustRead(t, sample(), ec2Class("spec: {blockDeviceMappings: [{rootVolume: true, ebs: {volumeSize: big}}]}"))
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], `2.yaml: EC2NodeClass default: spec.blockDeviceMappings[0].ebs.volumeSize: "big" is not a quantity`)
	assert.Error(t, throughSnapshot(t, c).NodeClasses[0].Validate())
}

func TestAnotherProjectsNodeClassIsSkipped(t *testing.T) {
	c, _ := mustRead(t, sample(), "{apiVersion: example.com/v1, kind: NodeClass, metadata: {name: default}}")
	assert.Empty(t, c.NodeClasses)
}

func TestASnapshotKeepsWhetherAClassLimitsReservations(t *testing.T) {
	c, _ := mustRead(t, sample())
	c.NodeClasses = []nodepool.NodeClass{
		{NodeClassRef: nodepool.NodeClassRef{Name: "any"}, Zones: []string{"a"}},
		{NodeClassRef: nodepool.NodeClassRef{Name: "none"}, Reservations: map[string]time.Time{}},
	}
	again := throughSnapshot(t, c).NodeClasses
	assert.Nil(t, again[0].Reservations)
	assert.NotNil(t, again[1].Reservations)
}
