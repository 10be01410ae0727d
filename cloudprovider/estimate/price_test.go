package estimate_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/cloudprovider/estimate"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/scheduling"
)

// tolerance is how far from its list price a well-known type may be.
const tolerance = 0.05

// sold returns a node that reports a little less memory than it is sold with.
func sold(name string, cpus int64, gib float64, labels ...string) scheduling.Node {
	return node(name, cpus, int64(gib*1024*0.98)-100, labels...)
}

// priced returns the offerings for a node, and what the catalog says about poor guesses.
func priced(n scheduling.Node) (offerings []cloudprovider.Offering, guesses string) {
	catalog := estimate.Catalog([]scheduling.Node{n}, nil)
	return byName(catalog.InstanceTypes)[nodelabel.InstanceType(&n)].Offerings, strings.Join(catalog.Caveats[1:], "\n")
}

func TestTheModelIsCloseToListPrices(t *testing.T) {
	for _, c := range []struct {
		name        string
		cpus        int64
		gib, listed float64
	}{
		{"c5.large", 2, 4, 0.085},
		{"r5.large", 2, 16, 0.126},
		{"m7g.medium", 1, 4, 0.0408},
		{"m6idn.large", 2, 8, 0.1591},
		{"m3.medium", 1, 3.75, 0.067},
		{"t3.small", 2, 2, 0.0208},
		{"t2.medium", 2, 4, 0.0464},
		{"i4i.xlarge", 4, 32, 0.343},
		{"g4dn.12xlarge", 48, 192, 3.912},
		{"g5.xlarge", 4, 16, 1.006},
		{"g6f.xlarge", 4, 16, 0.2375},
		{"p4d.24xlarge", 96, 1152, 21.96},
		{"inf1.xlarge", 4, 8, 0.228},

		{"Standard_B2s", 2, 4, 0.0416},
		{"Standard_DS2_v2", 2, 7, 0.146},
		{"standard_d4ds_v5", 4, 16, 0.226},
		{"Standard_D4ps_v5", 4, 16, 0.154},
		{"Standard_E8-2s_v5", 2, 64, 0.504},
		{"Standard_NC24ads_A100_v4", 24, 220, 3.673},
		{"Standard_NV6ads_A10_v5", 6, 55, 0.454},

		{"e2-medium", 2, 4, 0.0335},
		{"e2-standard-4", 4, 16, 0.134},
		{"n2d-highmem-16", 16, 128, 0.9119},
		{"custom-4-16384", 4, 16, 0.2038},
		{"g2-standard-8", 8, 32, 0.8536},
		{"a2-highgpu-1g", 12, 85, 3.673},
		{"ct5lp-hightpu-4t", 112, 192, 4.8},
	} {
		offerings, guesses := priced(sold(c.name, c.cpus, c.gib))
		assert.InEpsilon(t, c.listed, offerings[0].Price, tolerance, c.name)
		assert.Empty(t, guesses)
	}
}

func TestTwiceTheMachineCostsExactlyTwiceAsMuch(t *testing.T) {
	for _, c := range []struct {
		small, large string
		cpus         int64
		gib          float64
	}{
		{"c8g.medium", "c8g.large", 1, 2},
		{"t3a.large", "t3a.xlarge", 2, 8},
		{"g6f.xlarge", "g6f.2xlarge", 4, 16},
		{"n2-standard-2", "n2-standard-4", 2, 8},
		{"Standard_D2ads_v6", "Standard_D4ads_v6", 2, 8},
		{"Standard_NV6ads_A10_v5", "Standard_NV12ads_A10_v5", 6, 55},
		{"blade", "rack", 2, 8},
	} {
		small, _ := priced(sold(c.small, c.cpus, c.gib, "karpenter.sh/capacity-type", "spot"))
		large, _ := priced(sold(c.large, 2*c.cpus, 2*c.gib, "karpenter.sh/capacity-type", "spot"))
		for i := range small {
			assert.Equal(t, 2*small[i].Price, large[i].Price, c.large)
		}
	}
}

func TestASharedGPUIsPaidForOnce(t *testing.T) {
	const host, t4, a100 = 0.1952, 0.35, 2.93
	for _, c := range []struct {
		reported int64
		labels   []string
		want     float64
	}{
		{0, []string{"k8s.amazonaws.com/accelerator", "nvidia-tesla-t4"}, t4},
		{8, []string{"eks.amazonaws.com/instance-gpu-name", "t4", "eks.amazonaws.com/instance-gpu-count", "2"}, 2 * t4},
		{8, []string{"karpenter.azure.com/sku-gpu-name", "A100", "karpenter.azure.com/sku-gpu-count", "1"}, a100},
		{8, []string{"nvidia.com/gpu.product", "Tesla-T4-SHARED", "nvidia.com/gpu.replicas", "4"}, 2 * t4},
		{14, []string{"nvidia.com/gpu.product", "NVIDIA-A100-SXM4-40GB-MIG-1g.5gb", "nvidia.com/gpu.count", "14"}, 2 * a100},
		{6, []string{
			"cloud.google.com/gke-accelerator", "nvidia-tesla-a100",
			"cloud.google.com/gke-gpu-partition-size", "3g.20gb", "cloud.google.com/gke-max-shared-clients-per-gpu", "3",
		}, a100},
	} {
		offerings, _ := priced(withGPUs(c.reported, sold("blade", 4, 16, c.labels...)))
		assert.InDelta(t, host+c.want, offerings[0].Price, 1e-9, c.labels)
	}
	offerings, _ := priced(withGPUs(10, sold("g5.xlarge", 4, 16)))
	assert.InEpsilon(t, 1.006, offerings[0].Price, tolerance)
}

func TestAPoorGuessIsCalledOne(t *testing.T) {
	for _, name := range []string{"m12i.xlarge", "Standard_D4s_v9", "Standard_NC4_X9_v7", "n9-standard-4", "c3-8", "bx2.4x16"} {
		_, guesses := priced(sold(name, 4, 16))
		assert.Equal(t, "the price is a poor guess where the cloud or family is unknown: "+name, guesses)
	}
	_, guesses := priced(withGPUs(1, sold("n1-standard-4", 4, 15)))
	assert.Equal(t, "the price is a poor guess where the accelerator is unknown: n1-standard-4", guesses)
	_, guesses = priced(sold("Standard_B4ls_v2", 4, 8))
	assert.Equal(t, "the price is a poor guess where the cloud's price does not follow the size: Standard_B4ls_v2", guesses)
}
