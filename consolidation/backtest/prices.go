package backtest

import (
	"math"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
)

// movePrices sets the spot prices, and bills anew for commitments that have begun or ended, once an hour.
func (f *fleet) movePrices() {
	if f.elapsed()%time.Hour != 0 {
		return
	}
	if f.billed = nil; f.load.PriceSwing > 0 {
		f.Catalog.InstanceTypes = f.repriced(f.Catalog.InstanceTypes, f.listPrices.InstanceTypes)
		f.Catalog.ByPool = lo.MapValues(f.Catalog.ByPool, func(types []cloudprovider.InstanceType, pool string) []cloudprovider.InstanceType {
			return f.repriced(types, f.listPrices.ByPool[pool])
		})
	}
}

// repriced keeps what the types have left of their reservations. They are in the order of the listed ones.
func (f *fleet) repriced(types, listed []cloudprovider.InstanceType) []cloudprovider.InstanceType {
	types = slices.Clone(types)
	for i := range types {
		t := &types[i]
		t.Offerings = slices.Clone(t.Offerings)
		for j, o := range listed[i].Offerings {
			if o.CapacityType == cloudprovider.Spot {
				t.Offerings[j].Price = min(math.Round(o.Price*f.priceFactor(t.Name, o.Zone)*1e6)/1e6, cloudprovider.MaxPrice)
			}
		}
	}
	return types
}

// priceFactor follows a wave of one to four days, which starts at 1 and is as likely to rise as to fall.
func (f *fleet) priceFactor(instanceType, zone string) float64 {
	random := randomFor(f.load.Seed, "price", instanceType, zone)
	swing, days := f.load.PriceSwing*between(random, -1, 1), between(random, 1, 4)
	return 1 + swing*math.Sin(2*math.Pi*float64(f.elapsed())/float64(day)/days)
}
