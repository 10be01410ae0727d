package scheduling

// PodAffinityTerm draws a pod to, or keeps it from, the topology domains that hold certain other pods.
type PodAffinityTerm struct {
	TopologyKey string
	Selector    *Selector
	// Namespaces and NamespaceSelector add up. With neither, the term covers the pod's own namespace.
	Namespaces        []string
	NamespaceSelector *Selector
	// MatchLabelKeys and MismatchLabelKeys narrow Selector to pods with the same, or another, value than this pod.
	MatchLabelKeys    []string
	MismatchLabelKeys []string
	// Weight is 0 for a required term, and from 1 to 100 for a preferred one.
	Weight int32
}

// SpreadConstraint keeps a group of pods even over the values of a node label.
type SpreadConstraint struct {
	TopologyKey    string
	MaxSkew        int32
	Selector       *Selector
	MatchLabelKeys []string
	MinDomains     int32
	// ScheduleAnyway makes the constraint a preference.
	ScheduleAnyway bool
	// IgnoreNodeAffinity is nodeAffinityPolicy: Ignore.
	IgnoreNodeAffinity bool
	// HonorTaints is nodeTaintsPolicy: Honor.
	HonorTaints bool
}

// Namespace carries the labels that a NamespaceSelector reads. One that is
// not listed has only the label kubernetes.io/metadata.name.
type Namespace struct {
	Name   string
	Labels map[string]string
}

// Service matters to placement because kube-scheduler prefers to spread the pods behind one.
type Service struct {
	Namespace string
	Name      string
	Selector  map[string]string
}
