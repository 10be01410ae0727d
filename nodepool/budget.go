package nodepool

import "time"

// Reason is why a node is disrupted.
type Reason string

// The reasons. Budgets can name all but ReasonReplicas, to which none applies.
const (
	ReasonEmpty         Reason = "Empty"
	ReasonUnderutilized Reason = "Underutilized"
	ReasonDrifted       Reason = "Drifted"
	ReasonReplicas      Reason = "Replicas"
)

// Budget limits how many of a pool's nodes are disrupted at a time.
type Budget struct {
	// Nodes is a count or a percentage, such as "5" or "20%". Empty means "10%".
	Nodes string
	// Reasons narrows the budget. Empty means all.
	Reasons []Reason
	// Schedule, a cron expression in UTC, makes the budget active only for Duration after each hit.
	Schedule string
	Duration time.Duration
}
