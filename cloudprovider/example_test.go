package cloudprovider_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func ExampleReadCatalog() {
	catalog, err := cloudprovider.ReadCatalog(strings.NewReader(`{"instanceTypes": [{
		"name": "small",
		"allocatable": {"cpu": "1930m", "memory": "7Gi", "pods": "29"},
		"offerings": [
			{"zone": "a", "capacityType": "on-demand", "price": 0.096},
			{"zone": "a", "capacityType": "spot", "price": 0.035}
		]
	}]}`))
	if err != nil {
		panic(err)
	}
	spot := catalog.Filter(scheduling.Requirements{{Key: nodepool.LabelCapacityType, Operator: scheduling.In, Values: []string{"spot"}}})
	for _, t := range spot.InstanceTypes {
		fmt.Println(t.Name, t.Allocatable, t.Offerings[0].Price)
	}
	// Output: small cpu=1930m,memory=7Gi,pods=29 0.035
}

func ExampleWriteCatalog() {
	catalog := cloudprovider.Catalog{InstanceTypes: []cloudprovider.InstanceType{{
		Name:        "small",
		Allocatable: scheduling.Resources{scheduling.CPU: 2 * scheduling.Core, scheduling.Pods: 29},
		Offerings:   []cloudprovider.Offering{{Zone: "a", Price: 0.096}},
	}}}
	var file bytes.Buffer
	if err := cloudprovider.WriteCatalog(&file, catalog); err != nil {
		panic(err)
	}
	saved, err := cloudprovider.ReadCatalog(&file)
	if err != nil {
		panic(err)
	}
	fmt.Println(saved.InstanceTypes[0].Name, saved.InstanceTypes[0].Allocatable)
	// Output: small cpu=2,pods=29
}

func ExampleNewNode() {
	small := cloudprovider.InstanceType{Name: "small", Offerings: []cloudprovider.Offering{{Zone: "a", CapacityType: cloudprovider.Spot}}}
	node := cloudprovider.NewNode("node-1", &nodepool.NodePool{Name: "web"}, &small, &small.Offerings[0])
	fmt.Println(node.Labels[nodepool.LabelNodePool], node.Labels[scheduling.LabelZone], node.Labels[nodepool.LabelCapacityType])
	// Output: web a spot
}

func ExampleResolve() {
	racks := cloudprovider.ProviderFunc(func(_ context.Context, pool *nodepool.NodePool) ([]cloudprovider.InstanceType, error) {
		return []cloudprovider.InstanceType{{
			Name:        pool.Name + "-blade",
			Allocatable: scheduling.Resources{scheduling.CPU: 64 * scheduling.Core, scheduling.Memory: 256 * scheduling.GiB, scheduling.Pods: 110},
			Offerings:   []cloudprovider.Offering{{Zone: "hall-1", Price: 0.9}},
		}}, nil
	})
	catalog, err := cloudprovider.Resolve(context.Background(), racks, []nodepool.NodePool{{Name: "web"}, {Name: "batch"}})
	if err != nil {
		panic(err)
	}
	fmt.Println(catalog.For("batch")[0].Name)
	// Output: batch-blade
}

func ExampleApplyOverlays() {
	types := []cloudprovider.InstanceType{{
		Name:      "small",
		Offerings: []cloudprovider.Offering{{CapacityType: cloudprovider.OnDemand, Price: 0.1}, {CapacityType: cloudprovider.Spot, Price: 0.04}},
	}}
	savingsPlan := cloudprovider.Overlay{
		Name:            "savings-plan",
		Requirements:    scheduling.Requirements{{Key: nodepool.LabelCapacityType, Operator: scheduling.In, Values: []string{"on-demand"}}},
		PriceAdjustment: "-28%",
	}
	for _, o := range cloudprovider.ApplyOverlays(types, nil, []cloudprovider.Overlay{savingsPlan})[0].Offerings {
		fmt.Printf("%s %.3f\n", o.CapacityType, o.Price)
	}
	// Output:
	// on-demand 0.072
	// spot 0.040
}
