package estimate_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/cloudprovider/estimate"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func ExampleCatalog() {
	catalog := estimate.Catalog(nil, nil).Filter(scheduling.Requirements{
		{Key: scheduling.LabelInstanceType, Operator: scheduling.In, Values: []string{"m6i.large"}},
		{Key: scheduling.LabelZone, Operator: scheduling.In, Values: []string{"us-east-1a"}},
	})
	for _, o := range catalog.InstanceTypes[0].Offerings {
		fmt.Println(o.CapacityType, o.Price)
	}
	fmt.Println("estimated:", catalog.Estimated)
	// Output:
	// on-demand 0.0976
	// spot 0.03904
	// estimated: true
}

func node(instanceType string, cpus, memoryMiB int64, labels ...string) scheduling.Node {
	n := scheduling.Node{
		Labels:      map[string]string{scheduling.LabelInstanceType: instanceType, scheduling.LabelZone: "z1"},
		Allocatable: scheduling.Resources{scheduling.CPU: cpus * scheduling.Core, scheduling.Memory: memoryMiB * scheduling.MiB, scheduling.Pods: 110},
	}
	for pair := range slices.Chunk(labels, 2) {
		n.Labels[pair[0]] = pair[1]
	}
	return n
}

func requiring(key string, values ...string) []nodepool.NodePool {
	return []nodepool.NodePool{{Name: "p", Template: nodepool.Template{Requirements: scheduling.Requirements{{Key: key, Operator: scheduling.In, Values: values}}}}}
}

func byName(types []cloudprovider.InstanceType) map[string]cloudprovider.InstanceType {
	return lo.KeyBy(types, func(t cloudprovider.InstanceType) string { return t.Name })
}

func offers(t cloudprovider.InstanceType) []string {
	return lo.Map(t.Offerings, func(o cloudprovider.Offering, _ int) string {
		return fmt.Sprint(o.Zone, " ", o.CapacityType, " ", o.Price, lo.Ternary(o.Unavailable, " unavailable", ""))
	})
}

func TestTheModelIsCloseToListPrices(t *testing.T) {
	types := byName(estimate.Catalog(nil, nil).InstanceTypes)
	for name, listed := range map[string]float64{
		"c5.large": 0.085, "m5.large": 0.096, "r5.large": 0.126, "m6a.4xlarge": 0.6912, "m7g.large": 0.0816, "t3.large": 0.0832, "g4dn.xlarge": 0.526, "g5.xlarge": 1.006,
	} {
		assert.InEpsilon(t, listed, types[name].Offerings[0].Price, 0.02, name)
	}
	assert.Equal(t, "cpu=1930m,ephemeral-storage=17Gi,memory=6903Mi,pods=29", types["m5.large"].Allocatable.String())
	assert.Equal(t, "arm64", types["m7g.large"].Labels[scheduling.LabelArch])
}

func TestMergingTwoMachinesShowsNoSavingFromRounding(t *testing.T) {
	nodes := []scheduling.Node{node("n2-standard-2", 2, 7440), node("n2-standard-4", 4, 15990), node("m5.large", 2, 7000)}
	types := byName(estimate.Catalog(nodes, nil).InstanceTypes)
	for small, large := range map[string]string{"n2-standard-2": "n2-standard-4", "m5.large": "m5.xlarge", "c8g.large": "c8g.xlarge"} {
		for i, o := range types[small].Offerings {
			assert.Equal(t, 2*o.Price, types[large].Offerings[i].Price, large)
		}
	}
}

func TestNodesCorrectAndExtendTheModel(t *testing.T) {
	gpu, starting := node("p9.huge", 8, 32000), node("p9.huge", 8, 32000)
	gpu.Allocatable["nvidia.com/gpu"], starting.NotReady = 2, true
	types := byName(estimate.Catalog([]scheduling.Node{
		node("m5.large", 2, 7000), node("m5.large", 2, 6000, "team", "shop"), gpu, starting, node("c6gd.large", 2, 3000),
	}, requiring("karpenter.k8s.aws/instance-family", "r7i", "m5n", "x9")).InstanceTypes)

	assert.Equal(t, "cpu=2,memory=6000Mi,pods=110", types["m5.large"].Allocatable.String())
	assert.Equal(t, []string{"z1 on-demand 0.0976", "z1 spot 0.03904"}, offers(types["m5.large"]))
	assert.NotContains(t, types["m5.large"].Labels, "team")
	assert.Equal(t, "p", types["p9.huge"].Labels["karpenter.k8s.aws/instance-category"])
	assert.InDelta(t, 8*0.0352+32*0.0034+2*0.8, types["p9.huge"].Offerings[0].Price, 1e-9)
	assert.Subset(t, lo.Keys(types), []string{"c6gd.4xlarge", "m5n.large"})
	assert.NotContains(t, types, "x9.large")
}

func TestElsewhereThanOnEC2OnlyTheNodesTypesAreOffered(t *testing.T) {
	nodes := []scheduling.Node{node("blade", 2, 8000, scheduling.LabelZone, "")}
	types := estimate.Catalog(nodes, nil).InstanceTypes
	require.Len(t, types, 1)
	assert.Equal(t, []string{" on-demand 0.0976"}, offers(types[0]))
}

func TestZonesComeFromNodesAndPools(t *testing.T) {
	reserved := node("m5.large", 2, 7000, nodepool.LabelCapacityType, "reserved", scheduling.LabelRegion, "north", "topology.k8s.aws/zone-id", "id1")
	large := byName(estimate.Catalog([]scheduling.Node{reserved}, requiring(scheduling.LabelZone, "z2")).InstanceTypes)["m5.large"]
	assert.Equal(t, []string{"z1 on-demand 0.0976", "z1 spot 0.03904", "z2 on-demand 0.0976", "z2 spot 0.03904", "z1 reserved 0 unavailable"}, offers(large))
	assert.Equal(t, map[string]string{scheduling.LabelRegion: "north", "topology.k8s.aws/zone-id": "id1"}, large.Offerings[0].Labels)
	assert.Equal(t, map[string]string{scheduling.LabelRegion: "north"}, large.Offerings[2].Labels)
}

func TestWindowsAndAutoModePoolsFindTypes(t *testing.T) {
	windows := byName(estimate.Catalog(nil, requiring(scheduling.LabelOS, "windows")).For("p"))
	assert.Equal(t, "windows", windows["m5.large"].Labels[scheduling.LabelOS])
	assert.Equal(t, 0.1896, windows["m5.large"].Offerings[0].Price)
	assert.NotContains(t, windows, "m6g.large")

	pools := requiring("eks.amazonaws.com/instance-category", "r")
	assert.Contains(t, byName(estimate.Catalog(nil, pools).Filter(pools[0].Template.Requirements).InstanceTypes), "r5.large")
}

func TestAnyNodesGiveOneValidCatalogThatPricesThem(t *testing.T) {
	anyNode := rapid.Custom(func(t *rapid.T) scheduling.Node {
		pick := func(values ...string) string { return rapid.SampledFrom(values).Draw(t, "label") }
		n := node(pick("m5.large", "m6i.32xlarge", "blade", "vm"), rapid.Int64Range(1, 1<<30).Draw(t, "cpus"), rapid.Int64Range(0, 1<<30).Draw(t, "memory"),
			scheduling.LabelZone, pick("", "z1", "z2"), scheduling.LabelArch, pick("amd64", "arm64"), scheduling.LabelRegion, pick("north", "south"),
			nodepool.LabelCapacityType, pick("on-demand", "spot", "reserved"), cloudprovider.LabelReservationID, pick("", "r-1"))
		n.NotReady = rapid.Bool().Draw(t, "not ready")
		return n
	})
	rapid.Check(t, func(t *rapid.T) {
		nodes := rapid.SliceOfN(anyNode, 0, 6).Draw(t, "nodes")
		catalog := estimate.Catalog(nodes, nil)
		require.NoError(t, catalog.Validate())
		require.Equal(t, catalog, estimate.Catalog(rapid.Permutation(nodes).Draw(t, "order"), nil))
		types := byName(catalog.InstanceTypes)
		for _, n := range nodes {
			require.True(t, slices.ContainsFunc(types[n.Labels[scheduling.LabelInstanceType]].Offerings, func(o cloudprovider.Offering) bool {
				return o.Zone == n.Labels[scheduling.LabelZone] && string(o.CapacityType) == n.Labels[nodepool.LabelCapacityType]
			}), "no price for %v", n.Labels)
		}
	})
}
