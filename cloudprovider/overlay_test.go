package cloudprovider_test

import (
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func where(key string, values ...string) scheduling.Requirements {
	return scheduling.Requirements{{Key: key, Operator: scheduling.In, Values: values}}
}

func prices(types []cloudprovider.InstanceType) []float64 {
	return lo.Map(types[0].Offerings, func(o cloudprovider.Offering, _ int) float64 { return o.Price })
}

func TestOverlaysSetPrices(t *testing.T) {
	type overlays = []cloudprovider.Overlay
	pool := &nodepool.NodePool{Name: "web", Template: nodepool.Template{Labels: map[string]string{"team": "shop"}}}
	one, two := lo.ToPtr(1.0), lo.ToPtr(2.0)
	for name, c := range map[string]struct {
		overlays overlays
		want     []float64 // on-demand in a, spot in b, reserved in a
	}{
		"a discount":            {overlays{{PriceAdjustment: "-20%"}}, []float64{0.08, 0.032, 0}},
		"a fee":                 {overlays{{PriceAdjustment: "+.5"}}, []float64{0.6, 0.54, 0.5}},
		"never below zero":      {overlays{{PriceAdjustment: "-0.05"}}, []float64{0.05, 0, 0}},
		"by capacity type":      {overlays{{Price: one, Requirements: where(nodepool.LabelCapacityType, "spot")}}, []float64{0.1, 1, 0}},
		"by an offering's own":  {overlays{{Price: one, Requirements: where("region", "north")}}, []float64{1, 0.04, 0}},
		"by the pool's label":   {overlays{{Price: one, Requirements: where("team", "shop")}}, []float64{1, 1, 1}},
		"for another pool":      {overlays{{Price: one, Requirements: where(nodepool.LabelNodePool, "batch")}}, []float64{0.1, 0.04, 0}},
		"the heaviest alone":    {overlays{{PriceAdjustment: "+1", Weight: 1}, {Price: two, Weight: 2, Requirements: where(scheduling.LabelZone, "b")}}, []float64{1.1, 2, 1}},
		"then the later name":   {overlays{{Name: "a", Price: one}, {Name: "b", Price: two}}, []float64{2, 2, 2}},
		"capacity sets no cost": {overlays{{Weight: 9, Capacity: scheduling.Resources{"x/y": 1}}, {Price: one}}, []float64{1, 1, 1}},
		"a faulty one":          {overlays{{PriceAdjustment: "20%"}}, []float64{0.1, 0.04, 0}},
	} {
		catalog := sample()
		assert.InDeltaSlice(t, c.want, prices(cloudprovider.ApplyOverlays(catalog.InstanceTypes, pool, c.overlays)), 1e-12, name)
		assert.Equal(t, sample(), catalog, name)
	}
}

func TestOverlaysAddCapacityToTheWholeType(t *testing.T) {
	catalog := sample()
	got := cloudprovider.ApplyOverlays(catalog.InstanceTypes, nil, []cloudprovider.Overlay{
		{Capacity: scheduling.Resources{"x/fuse": 1, "x/kvm": 1}, Requirements: where(scheduling.LabelZone, "b")},
		{Capacity: scheduling.Resources{"x/fuse": 5}, Weight: 1},
		{Capacity: scheduling.Resources{"x/gpu": 1}, Requirements: where("generation", "6")},
	})[0]
	assert.Equal(t, "cpu=2,pods=29,x/fuse=5,x/kvm=1", got.Capacity.String())
	assert.Equal(t, "cpu=1930m,memory=6903Mi,pods=29,x/fuse=5,x/kvm=1", got.Allocatable.String())
	assert.Equal(t, sample(), catalog)
}

func TestTheOrderOfOverlaysDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		overlays := lo.Map([]string{"a", "b", "c", "d"}, func(name string, _ int) cloudprovider.Overlay {
			return cloudprovider.Overlay{
				Name: name, Weight: rapid.Int32Range(0, 2).Draw(t, "weight"),
				PriceAdjustment: rapid.StringMatching(`[+-]\d\d%?`).Draw(t, "adjustment"),
				Requirements:    where(scheduling.LabelZone, rapid.SampledFrom([]string{"a", "b"}).Draw(t, "zone")),
			}
		})
		shuffled := rapid.Permutation(slices.Clone(overlays)).Draw(t, "order")
		types := sample().InstanceTypes
		require.Equal(t, cloudprovider.ApplyOverlays(types, nil, overlays), cloudprovider.ApplyOverlays(types, nil, shuffled))
	})
}

func TestOverlayValidateReportsEveryFault(t *testing.T) {
	err := cloudprovider.Overlay{
		Requirements: where("k"), Weight: 10_001, Price: lo.ToPtr(-1.0), PriceAdjustment: "-101%",
		Capacity: scheduling.Resources{scheduling.CPU: 1, "x/y": -1},
	}.Validate()
	for _, want := range []string{
		"spec.requirements[0].values: ", "spec.weight: ", "spec.price: ", "together with price", `"-101%" is not`, "spec.capacity.cpu: ", "spec.capacity: x/y",
	} {
		assert.ErrorContains(t, err, want)
	}
}

func FuzzPriceAdjustment(f *testing.F) {
	for _, seed := range []string{"-100%", "+.5", "+99999999999999999999%", "-0", "+1e9", "%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, adjustment string) {
		types := cloudprovider.ApplyOverlays(sample().InstanceTypes, nil, []cloudprovider.Overlay{{PriceAdjustment: adjustment}})
		require.NoError(t, cloudprovider.Catalog{InstanceTypes: types}.Validate())
	})
}
