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
	"github.com/dovetail/dovetail/internal/nodelabel"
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

func withGPUs(count int64, n scheduling.Node) scheduling.Node {
	n.Allocatable["nvidia.com/gpu"] = count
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

func TestNodesCorrectAndExtendTheModel(t *testing.T) {
	gpu, starting := node("p9.2xlarge", 8, 32000), node("p9.2xlarge", 8, 32000)
	gpu.Allocatable["nvidia.com/gpu"], starting.NotReady = 2, true
	types := byName(estimate.Catalog([]scheduling.Node{
		node("m5.large", 2, 7000), node("m5.large", 2, 6000, "team", "shop"), gpu, starting, node("c6gd.large", 2, 3000),
	}, requiring("karpenter.k8s.aws/instance-family", "r7i", "m5n", "x9")).InstanceTypes)

	assert.Equal(t, "cpu=2,memory=6000Mi,pods=110", types["m5.large"].Allocatable.String())
	assert.Equal(t, []string{"z1 on-demand 0.0976", "z1 spot 0.03904"}, offers(types["m5.large"]))
	assert.NotContains(t, types["m5.large"].Labels, "team")
	assert.Equal(t, "p", types["p9.2xlarge"].Labels["karpenter.k8s.aws/instance-category"])
	assert.InDelta(t, 8*0.0352+32*0.0034+2*0.8, types["p9.2xlarge"].Offerings[0].Price, 1e-9)
	assert.Subset(t, lo.Keys(types), []string{"c6gd.4xlarge", "m5n.large"})
	assert.NotContains(t, types, "x9.large")
}

func TestElsewhereThanOnEC2OnlyTheNodesTypesAreOffered(t *testing.T) {
	nodes := []scheduling.Node{node("blade", 2, 8000, scheduling.LabelZone, "")}
	types := estimate.Catalog(nodes, nil).InstanceTypes
	require.Len(t, types, 1)
	assert.Equal(t, []string{" on-demand 0.0976"}, offers(types[0]))
	assert.Len(t, estimate.Catalog([]scheduling.Node{node("bx2.4x16", 4, 16000)}, nil).InstanceTypes, 1)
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

func inPool(pool string, n scheduling.Node) scheduling.Node {
	n.Labels[nodepool.LabelNodePool] = pool
	return n
}

func poolsNamed(names ...string) []nodepool.NodePool {
	return lo.Map(names, func(name string, _ int) nodepool.NodePool { return nodepool.NodePool{Name: name} })
}

func TestAMachineWithoutATypeIsKnownByItsSize(t *testing.T) {
	catalog := estimate.Catalog([]scheduling.Node{node("", 4, 16000, scheduling.LabelZone, ""), node("k3s", 2, 8000, scheduling.LabelZone, "")}, nil)
	types := byName(catalog.InstanceTypes)
	require.Len(t, types, 2)
	assert.Equal(t, []string{" on-demand 0.1952"}, offers(types["4cpu-16gi"]))
	assert.Equal(t, []string{
		"for known families, nine in ten prices are within 10% of the US list price",
		"the price is a poor guess where the machine is known only by its size: 2cpu-8gi, 4cpu-16gi",
	}, catalog.Caveats)
}

func TestAFargateNodeIsPricedButNotOnSale(t *testing.T) {
	catalog := estimate.Catalog([]scheduling.Node{node("", 2, 8000), node("m5.large", 2, 7000)}, nil)
	assert.Equal(t, []string{"z1 on-demand 0.0976 unavailable", "z1 spot 0.03904 unavailable"}, offers(byName(catalog.InstanceTypes)["2cpu-8gi"]))
	assert.Equal(t, []string{"for known families, nine in ten prices are within 10% of the US list price; spot is a flat 40% of on-demand"}, catalog.Caveats)
}

func TestBetaLabelsCount(t *testing.T) {
	old := node("", 2, 8000)
	old.Labels = map[string]string{
		"beta.kubernetes.io/instance-type": "blade", "beta.kubernetes.io/arch": "arm64",
		"failure-domain.beta.kubernetes.io/zone": "z2", "failure-domain.beta.kubernetes.io/region": "north",
	}
	blade := estimate.Catalog([]scheduling.Node{old}, nil).InstanceTypes[0]
	assert.Equal(t, "arm64", blade.Labels[scheduling.LabelArch])
	assert.Equal(t, []string{"z2 on-demand 0.07808"}, offers(blade))
	assert.Equal(t, map[string]string{scheduling.LabelRegion: "north"}, blade.Offerings[0].Labels)
}

func TestANodeThatReportsLittleIsPricedButNotOnSale(t *testing.T) {
	sized, blank := node("n2-standard-2", 2, 7900), inPool("p", node("n2-standard-8", 0, 0))
	sized.Capacity, sized.Allocatable = sized.Allocatable, nil
	catalog := estimate.Catalog([]scheduling.Node{sized, blank}, nil)
	assert.Equal(t, []string{"z1 on-demand 0.09716 unavailable"}, offers(catalog.InstanceTypes[0]))
	assert.Equal(t, []string{"z1 on-demand 0.04858 unavailable"}, offers(catalog.InstanceTypes[1]))
	assert.Equal(t, []string{"the price is a poor guess where no node reports its size: n2-standard-8"}, catalog.Caveats[1:])
}

func TestOpenStackIsNotTakenForEC2(t *testing.T) {
	flavour := node("m5.large", 4, 8000)
	flavour.ProviderID = "openstack:///1"
	catalog := estimate.Catalog([]scheduling.Node{flavour}, nil)
	require.Len(t, catalog.InstanceTypes, 1)
	assert.Equal(t, []string{"the price is a poor guess where the cloud or family is unknown: m5.large"}, catalog.Caveats[1:])
}

func TestWindowsNodesAmongLinuxOnes(t *testing.T) {
	windows := func(name string, cpus int64) scheduling.Node {
		return node(name, cpus, cpus*4000, scheduling.LabelOS, "windows")
	}
	catalog := estimate.Catalog([]scheduling.Node{
		inPool("mixed", node("m5.large", 2, 7000)), inPool("mixed", windows("m5.large", 2)), inPool("mixed", windows("m5.xlarge", 4)),
		inPool("windows", windows("m5.large", 2)),
	}, poolsNamed("mixed", "windows"))

	assert.Equal(t, "z1 on-demand 0.0976", offers(byName(catalog.For("mixed"))["m5.large"])[0])
	assert.Equal(t, "z1 on-demand 0.3792 unavailable", offers(byName(catalog.For("mixed"))["m5.xlarge"])[0])
	assert.Equal(t, "z1 on-demand 0.1896", offers(byName(catalog.For("windows"))["m5.large"])[0])
	assert.Equal(t, "z1 on-demand 0.1952", offers(byName(catalog.InstanceTypes)["m5.xlarge"])[0])
	assert.Equal(t, []string{"the price is a poor guess where a pool's nodes differ in OS or accelerators: m5.large"}, catalog.Caveats[1:])
}

func TestEachPoolPaysForTheGPUsAttachedToItsOwnNodes(t *testing.T) {
	catalog := estimate.Catalog([]scheduling.Node{
		inPool("plain", node("n1-standard-4", 4, 15000)),
		inPool("t4", withGPUs(1, node("n1-standard-4", 4, 15000, "cloud.google.com/gke-accelerator", "nvidia-tesla-t4"))),
		inPool("v100", withGPUs(2, node("n1-standard-4", 4, 15000, "cloud.google.com/gke-accelerator", "nvidia-tesla-v100"))),
	}, poolsNamed("plain", "t4", "v100"))
	for pool, listed := range map[string]float64{"plain": 0.19, "t4": 0.54, "v100": 5.15} {
		assert.InEpsilon(t, listed, catalog.For(pool)[0].Offerings[0].Price, tolerance, pool)
	}
	assert.NotContains(t, catalog.For("plain")[0].Labels, "cloud.google.com/gke-accelerator")
	assert.EqualValues(t, 2, catalog.For("v100")[0].Allocatable["nvidia.com/gpu"])
}

func TestTypesHaveTheLabelsThatFollowFromTheirNames(t *testing.T) {
	types := byName(estimate.Catalog([]scheduling.Node{node("Standard_NC4as_T4_v3", 4, 28000)}, requiring("karpenter.k8s.aws/instance-family", "c5n", "m5d")).InstanceTypes)
	for _, c := range [][3]string{
		{"m7g.medium", "kubernetes.io/arch", "arm64"},
		{"t3.micro", "karpenter.k8s.aws/instance-memory", "1024"},
		{"c5n.large", "karpenter.k8s.aws/instance-memory", "5376"},
		{"m5d.xlarge", "karpenter.k8s.aws/instance-local-nvme", "150"},
		{"m6id.xlarge", "karpenter.k8s.aws/instance-local-nvme", "237"},
		{"m6i.xlarge", "karpenter.k8s.aws/instance-local-nvme", ""},
		{"m6i.xlarge", "karpenter.k8s.aws/instance-encryption-in-transit-supported", "true"},
		{"m6g.xlarge", "karpenter.k8s.aws/instance-encryption-in-transit-supported", "false"},
		{"g4dn.xlarge", "karpenter.k8s.aws/instance-gpu-memory", "16384"},
		{"Standard_NC4as_T4_v3", "karpenter.azure.com/sku-family", "N"},
		{"Standard_NC4as_T4_v3", "karpenter.azure.com/sku-version", "3"},
	} {
		assert.Equal(t, c[2], types[c[0]].Labels[c[1]], c)
	}
	assert.NotContains(t, types, "m6i.medium")
	assert.Equal(t, "cpu=1930m,ephemeral-storage=17Gi,memory=6903Mi,pods=29", types["m5.large"].Allocatable.String())
}

func TestAnyNodesGiveOneValidCatalogThatPricesThem(t *testing.T) {
	anyNode := rapid.Custom(func(t *rapid.T) scheduling.Node {
		pick := func(values ...string) string { return rapid.SampledFrom(values).Draw(t, "label") }
		amount := func(name string) int64 { return rapid.Int64Range(-1, 1<<31).Draw(t, name) }
		n := node(pick("m5.large", "m6g.large", "m6i.32xlarge", "g6f.large", "Standard_B2s", "n1-standard-8", "blade", "k3s", ""), amount("cpus"), amount("memory"),
			scheduling.LabelZone, pick("", "z1", "z2"), scheduling.LabelArch, pick("amd64", "arm64"), scheduling.LabelRegion, pick("north", "south"),
			scheduling.LabelOS, pick("linux", "windows", ""), nodepool.LabelNodePool, pick("p", "q", ""), "nvidia.com/gpu.product", pick("", "Tesla-T4", "x-MIG-7g.1gb"),
			nodepool.LabelCapacityType, pick("on-demand", "spot", "reserved"), cloudprovider.LabelReservationID, pick("", "r-1"))
		n.NotReady, n.Invalid = rapid.Bool().Draw(t, "not ready"), pick("", "unreadable")
		return withGPUs(amount("gpus"), n)
	})
	pools := append(requiring(scheduling.LabelOS, "windows"), poolsNamed("q")...)
	rapid.Check(t, func(t *rapid.T) {
		nodes := rapid.SliceOfN(anyNode, 0, 6).Draw(t, "nodes")
		catalog := estimate.Catalog(nodes, pools)
		require.NoError(t, catalog.Validate())
		require.Equal(t, catalog, estimate.Catalog(rapid.Permutation(nodes).Draw(t, "order"), []nodepool.NodePool{pools[1], pools[0]}))
		for _, n := range nodes {
			offerings := byName(catalog.For(n.Labels[nodepool.LabelNodePool]))[nodelabel.InstanceType(&n)].Offerings
			require.True(t, slices.ContainsFunc(offerings, func(o cloudprovider.Offering) bool {
				return o.Zone == n.Labels[scheduling.LabelZone] && string(o.CapacityType) == n.Labels[nodepool.LabelCapacityType] &&
					(o.Price > 0 || o.CapacityType == cloudprovider.Reserved)
			}), "no price for %v", n.Labels)
		}
	})
}
