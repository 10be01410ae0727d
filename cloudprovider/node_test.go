package cloudprovider_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestNewNodeCarriesEveryLabelOfItsLaunch(t *testing.T) {
	pool := nodepool.NodePool{Name: "web", Template: nodepool.Template{
		Labels:        map[string]string{"team": "shop"},
		Requirements:  append(where("tier", "gold", "silver"), where("generation", "4", "5")...),
		NodeClass:     nodepool.NodeClassRef{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass", Name: "default"},
		Taints:        []scheduling.Taint{{Key: "shop", Effect: scheduling.NoSchedule}},
		StartupTaints: []scheduling.Taint{{Key: "starting", Effect: scheduling.NoSchedule}},
	}}
	small := &sample().InstanceTypes[0]
	node := cloudprovider.NewNode("n", &pool, small, &small.Offerings[2])
	assert.Equal(t, map[string]string{
		"team": "shop", "tier": "gold", "generation": "5",
		"karpenter.k8s.aws/ec2nodeclass": "default", "karpenter.k8s.aws/capacity-reservation-id": "r-1",
		"karpenter.sh/nodepool": "web", "karpenter.sh/capacity-type": "reserved", "karpenter.sh/registered": "true", "karpenter.sh/initialized": "true",
		"kubernetes.io/hostname": "n", "node.kubernetes.io/instance-type": "small", "beta.kubernetes.io/instance-type": "small",
		"topology.kubernetes.io/zone": "a", "failure-domain.beta.kubernetes.io/zone": "a",
		"topology.ebs.csi.aws.com/zone": "a", "topology.disk.csi.azure.com/zone": "a", "topology.gke.io/zone": "a",
	}, node.Labels)
	assert.Equal(t, pool.Template.Taints, node.Taints)
	assert.Equal(t, small.Capacity, node.Capacity)

	small.Capacity = nil
	assert.Equal(t, small.Allocatable, cloudprovider.NewNode("n", &pool, small, &small.Offerings[0]).Capacity)
}

func TestLabelKeysAreThoseThatAnOfferingDecides(t *testing.T) {
	keys := sample().LabelKeys()
	assert.True(t, keys["generation"])
	assert.True(t, keys[scheduling.LabelZone])
	assert.True(t, keys[cloudprovider.LabelReservationID])
	assert.False(t, keys[scheduling.LabelHostname])
}

func TestFilterKeepsTheOfferingsThatMatch(t *testing.T) {
	catalog := sample()
	catalog.Estimated, catalog.ByPool = true, map[string][]cloudprovider.InstanceType{"own": sample().InstanceTypes}
	catalog.Caveats = []string{"the prices are last year's"}

	inA := catalog.Filter(where("failure-domain.beta.kubernetes.io/zone", "a"))
	assert.Equal(t, []float64{0.1, 0}, prices(inA.InstanceTypes))
	assert.Equal(t, []float64{0.1, 0}, prices(inA.For("own")))
	assert.True(t, inA.Estimated)
	assert.Equal(t, catalog.Caveats, inA.Caveats)
	assert.Empty(t, catalog.Filter(where("generation", "6")).InstanceTypes)
	assert.Equal(t, sample().InstanceTypes, catalog.InstanceTypes)
}

func TestLaunchable(t *testing.T) {
	assert.True(t, (&cloudprovider.Offering{}).Launchable())
	assert.False(t, (&cloudprovider.Offering{Unavailable: true}).Launchable())
	assert.True(t, (&cloudprovider.Offering{CapacityType: cloudprovider.Reserved, Remaining: 1}).Launchable())
	assert.False(t, (&cloudprovider.Offering{CapacityType: cloudprovider.Reserved}).Launchable())
}
