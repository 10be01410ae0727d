package nodepool

import "time"

// NodePool annotations that override the planner's Brakes, one for each field.
const (
	AnnotationMinSavings        = "dovetail/min-savings"
	AnnotationMinSavingsPercent = "dovetail/min-savings-percent"
	AnnotationEvictionPrice     = "dovetail/eviction-price"
	AnnotationMaxNodes          = "dovetail/max-nodes-per-command"
	AnnotationMaxReplacements   = "dovetail/max-replacements-per-command"
	AnnotationMinNodeAge        = "dovetail/min-node-age"
	AnnotationHeadroomPercent   = "dovetail/headroom-percent"
	AnnotationNodeSurcharge     = "dovetail/node-surcharge"
)

// Brakes hold consolidation back. They do not apply to drift or static pools.
// A command on several pools obeys the strictest. Prices are per hour.
type Brakes struct {
	// MinSavings is the least that a command which evicts pods must save.
	MinSavings float64
	// MinSavingsPercent is the same, as a share of the price of the nodes that it removes.
	MinSavingsPercent float64
	// EvictionPrice is what a command must save for each pod that it evicts.
	// Nil leaves it to the planner, which asks for a small share of what the pod costs to run.
	EvictionPrice *float64
	// MaxNodes and MaxReplacements cap the size of one command. Zero leaves it to the search.
	MaxNodes        int
	MaxReplacements int
	// MinNodeAge keeps nodes that are younger.
	MinNodeAge time.Duration
	// HeadroomPercent is the share of its allocatable CPU and memory that a node must have left after receiving pods.
	HeadroomPercent float64
	// NodeSurcharge is what each node costs beyond its price, for licences or disks.
	// It steers decisions, and is not part of the costs and savings reported.
	NodeSurcharge float64
}
