package scheduling

// PodDisruptionBudget limits how many of a group of pods may be evicted at a time.
type PodDisruptionBudget struct {
	Namespace string
	Name      string
	Selector  *Selector
	// MinAvailable and MaxUnavailable are a count or a percentage, such as "2" or "25%". At most one is set.
	MinAvailable   string
	MaxUnavailable string
	// AlwaysAllowUnready is unhealthyPodEvictionPolicy: AlwaysAllow.
	AlwaysAllowUnready bool
	// Status is what the cluster's controller last worked out. If nil, the planner uses StatusFor.
	Status *PodDisruptionBudgetStatus
	// Invalid says why the budget could not be read whole. The nodes of the pods that Selector picks stay.
	Invalid string
}

// PodDisruptionBudgetStatus is what the Eviction API decides by.
type PodDisruptionBudgetStatus struct {
	DisruptionsAllowed int
	CurrentHealthy     int
	DesiredHealthy     int
	// Stale means that observedGeneration is behind, and so no healthy pod may be evicted.
	Stale bool
}
