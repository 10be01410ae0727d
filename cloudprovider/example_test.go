package cloudprovider_test

import (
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
