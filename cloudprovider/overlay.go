package cloudprovider

import "github.com/dovetail/dovetail/scheduling"

// Overlay is Karpenter's NodeOverlay: it corrects the price or capacity of the
// offerings that meet its requirements, for discounts and savings plans.
type Overlay struct {
	Name         string
	Requirements scheduling.Requirements
	// Weight decides between overlays that set the same thing: the heaviest wins.
	Weight int32
	// Price replaces the price.
	Price *float64
	// PriceAdjustment changes it by a signed amount or percentage, such as "+0.05" or "-20%".
	PriceAdjustment string
	// Capacity adds extended resources.
	Capacity scheduling.Resources
}
