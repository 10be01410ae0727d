package manifest

// NodePool is a karpenter.sh NodePool, v1 or v1beta1.
type NodePool struct {
	Header
	Spec struct {
		Template struct {
			Metadata Metadata      `json:"metadata,omitzero"`
			Spec     NodeClaimSpec `json:"spec"`
		} `json:"template"`
		Disruption Disruption        `json:"disruption"`
		Limits     map[string]string `json:"limits,omitempty"`
		Weight     *int32            `json:"weight,omitempty"`
		Replicas   *int              `json:"replicas,omitempty"`
	} `json:"spec"`
	Status Conditions `json:"status,omitzero"`
}

// Conditions is the part of a status that all Karpenter's kinds have.
type Conditions struct {
	Conditions []CRDCondition `json:"conditions,omitempty"`
}

// Disruption is a NodePool's disruption block.
type Disruption struct {
	Policy           string   `json:"consolidationPolicy,omitempty"`
	ConsolidateAfter string   `json:"consolidateAfter,omitempty"`
	Budgets          []Budget `json:"budgets,omitzero"`
	SpotToSpot       *bool    `json:"spotToSpotConsolidation,omitempty"`
	// ExpireAfter is here in v1beta1, and in the template from v1 on.
	ExpireAfter string `json:"expireAfter,omitempty"`
}

// Budget is one of a NodePool's budgets.
type Budget struct {
	Nodes    string   `json:"nodes,omitempty"`
	Reasons  []string `json:"reasons,omitempty"`
	Schedule string   `json:"schedule,omitempty"`
	Duration string   `json:"duration,omitempty"`
}

// NodeClaimSpec is the spec of a NodeClaim, or of a NodePool's template.
type NodeClaimSpec struct {
	NodeClass              NodeClassRef  `json:"nodeClassRef,omitzero"`
	Requirements           []Requirement `json:"requirements" decode:"shared"`
	Resources              Resources     `json:"resources,omitzero" decode:"-"`
	Taints                 []Taint       `json:"taints,omitempty"`
	StartupTaints          []Taint       `json:"startupTaints,omitempty"`
	ExpireAfter            string        `json:"expireAfter,omitempty"`
	TerminationGracePeriod string        `json:"terminationGracePeriod,omitempty"`
	// Kubelet is here in v1beta1, and in the node class from v1 on.
	Kubelet Kubelet `json:"kubelet,omitzero"`
}

// NodeClassRef names a node class: by Group in v1, and by APIVersion in v1beta1.
type NodeClassRef struct {
	Group      string `json:"group,omitempty"`
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Name       string `json:"name,omitempty"`
}

// NodeClaim is a karpenter.sh NodeClaim, v1 or v1beta1.
type NodeClaim struct {
	Header
	Spec   NodeClaimSpec `json:"spec"`
	Status struct {
		NodeName     string            `json:"nodeName,omitempty"`
		ProviderID   string            `json:"providerID,omitempty" decode:"unique"`
		Capacity     map[string]string `json:"capacity,omitempty" decode:"shared"`
		Allocatable  map[string]string `json:"allocatable,omitempty" decode:"shared"`
		LastPodEvent string            `json:"lastPodEventTime,omitempty" decode:"unique"`
		Conditions   []CRDCondition    `json:"conditions,omitempty"`
	} `json:"status,omitzero"`
}

// NodeOverlay is a karpenter.sh/v1alpha1 NodeOverlay.
type NodeOverlay struct {
	Header
	Spec struct {
		Requirements    []Requirement     `json:"requirements"`
		Weight          int32             `json:"weight,omitempty"`
		Price           string            `json:"price,omitempty"`
		PriceAdjustment string            `json:"priceAdjustment,omitempty"`
		Capacity        map[string]string `json:"capacity,omitempty"`
	} `json:"spec"`
	Status Conditions `json:"status,omitzero"`
}

// CapacityBuffer is an autoscaling.x-k8s.io CapacityBuffer.
type CapacityBuffer struct {
	Header
	Spec struct {
		PodTemplate Named `json:"podTemplateRef,omitzero"`
		Scalable    struct {
			Kind string `json:"kind"`
			Name string `json:"name"`
		} `json:"scalableRef,omitzero"`
		Replicas   *int              `json:"replicas,omitempty"`
		Percentage int               `json:"percentage,omitempty"`
		Limits     map[string]string `json:"limits,omitempty"`
	} `json:"spec"`
	Status struct {
		PodTemplate Named          `json:"podTemplateRef,omitzero"`
		Replicas    *int           `json:"replicas,omitempty"`
		Conditions  []CRDCondition `json:"conditions,omitempty"`
	} `json:"status,omitzero"`
}
