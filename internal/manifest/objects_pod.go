package manifest

// Pod is a v1 Pod.
type Pod struct {
	Header
	Spec   *PodSpec  `json:"spec"`
	Status PodStatus `json:"status"`
}

// PodTemplateSpec describes pods that are yet to be made.
type PodTemplateSpec struct {
	Metadata Metadata `json:"metadata"`
	Spec     PodSpec  `json:"spec"`
}

// PodTemplate is a v1 PodTemplate.
type PodTemplate struct {
	Header
	Template PodTemplateSpec `json:"template"`
}

// PodSpec is the spec of a Pod, or of a template.
type PodSpec struct {
	NodeName       string             `json:"nodeName,omitempty"`
	Priority       int32              `json:"priority,omitempty"`
	HostNetwork    bool               `json:"hostNetwork,omitempty"`
	HostUsers      *bool              `json:"hostUsers,omitempty"`
	Containers     []Container        `json:"containers"`
	InitContainers []Container        `json:"initContainers,omitempty"`
	Resources      *Resources         `json:"resources,omitempty"`
	Overhead       map[string]string  `json:"overhead,omitempty" decode:"shared"`
	NodeSelector   map[string]string  `json:"nodeSelector,omitempty" decode:"shared"`
	Affinity       *Affinity          `json:"affinity,omitempty" decode:"shared"`
	Tolerations    []Toleration       `json:"tolerations,omitempty" decode:"shared"`
	Spread         []SpreadConstraint `json:"topologySpreadConstraints,omitempty" decode:"shared"`
	Volumes        []Volume           `json:"volumes,omitempty"`

	SchedulerName   string  `json:"schedulerName,omitempty"`
	SchedulingGates []Named `json:"schedulingGates,omitempty"`
	ResourceClaims  []Named `json:"resourceClaims,omitempty"`
	// WorkloadRef and SchedulingGroup, its later name, put the pod in a gang.
	WorkloadRef     *Named `json:"workloadRef,omitempty"`
	SchedulingGroup *Named `json:"schedulingGroup,omitempty"`
}

// Named is a value of which only the name matters.
type Named struct {
	Name string `json:"name"`
}

// Container is one of a pod's containers.
type Container struct {
	Name          string    `json:"name"`
	Image         string    `json:"image" decode:"-"`
	RestartPolicy string    `json:"restartPolicy,omitempty"`
	Resources     Resources `json:"resources,omitzero" decode:"shared"`
	Ports         []Port    `json:"ports,omitempty" decode:"shared"`
	RestartRules  []struct {
		Action string `json:"action"`
	} `json:"restartPolicyRules,omitempty"`
	Mounts []struct {
		BindOptions []string `json:"bindMountOptions"`
	} `json:"volumeMounts,omitempty"`
}

// Resources is what a container or pod asks for.
type Resources struct {
	Requests map[string]string `json:"requests,omitempty"`
	Limits   map[string]string `json:"limits,omitempty"`
}

// Port is a container's port.
type Port struct {
	ContainerPort int32  `json:"containerPort"`
	HostPort      int32  `json:"hostPort,omitempty"`
	HostIP        string `json:"hostIP,omitempty"`
	Protocol      string `json:"protocol,omitempty"`
}

// Toleration is one of a pod's tolerations.
type Toleration struct {
	Key      string `json:"key,omitempty"`
	Operator string `json:"operator,omitempty"`
	Value    string `json:"value,omitempty"`
	Effect   string `json:"effect,omitempty"`
}

// Affinity holds a pod's three kinds of affinity.
type Affinity struct {
	Node    NodeAffinity `json:"nodeAffinity,omitzero"`
	Pod     PodAffinity  `json:"podAffinity,omitzero"`
	AntiPod PodAffinity  `json:"podAntiAffinity,omitzero"`
}

// NodeAffinity draws a pod to nodes.
type NodeAffinity struct {
	Required  *NodeSelector    `json:"requiredDuringSchedulingIgnoredDuringExecution,omitempty"`
	Preferred []NodePreference `json:"preferredDuringSchedulingIgnoredDuringExecution,omitempty"`
}

// NodePreference is a weighted NodeSelectorTerm.
type NodePreference struct {
	Weight int32            `json:"weight"`
	Term   NodeSelectorTerm `json:"preference"`
}

// PodAffinity draws a pod to, or keeps it from, other pods.
type PodAffinity struct {
	Required  []PodAffinityTerm `json:"requiredDuringSchedulingIgnoredDuringExecution,omitempty"`
	Preferred []PodPreference   `json:"preferredDuringSchedulingIgnoredDuringExecution,omitempty"`
}

// PodPreference is a weighted PodAffinityTerm.
type PodPreference struct {
	Weight int32           `json:"weight"`
	Term   PodAffinityTerm `json:"podAffinityTerm"`
}

// PodAffinityTerm picks pods, and the label that says which nodes are near them.
type PodAffinityTerm struct {
	TopologyKey       string    `json:"topologyKey"`
	Selector          *Selector `json:"labelSelector,omitempty"`
	Namespaces        []string  `json:"namespaces,omitempty"`
	NamespaceSelector *Selector `json:"namespaceSelector,omitempty"`
	MatchLabelKeys    []string  `json:"matchLabelKeys,omitempty"`
	MismatchLabelKeys []string  `json:"mismatchLabelKeys,omitempty"`
}

// SpreadConstraint is a topology spread constraint.
type SpreadConstraint struct {
	TopologyKey        string    `json:"topologyKey"`
	MaxSkew            int32     `json:"maxSkew"`
	WhenUnsatisfiable  string    `json:"whenUnsatisfiable"`
	Selector           *Selector `json:"labelSelector,omitempty"`
	MatchLabelKeys     []string  `json:"matchLabelKeys,omitempty"`
	MinDomains         int32     `json:"minDomains,omitempty"`
	NodeAffinityPolicy string    `json:"nodeAffinityPolicy,omitempty"`
	NodeTaintsPolicy   string    `json:"nodeTaintsPolicy,omitempty"`
}

// PodStatus is the status of a Pod.
type PodStatus struct {
	Phase             string            `json:"phase,omitempty"`
	NominatedNodeName string            `json:"nominatedNodeName,omitempty"`
	StartTime         string            `json:"startTime,omitempty" decode:"unique"`
	Conditions        []PodCondition    `json:"conditions,omitempty"`
	Containers        []ContainerStatus `json:"containerStatuses,omitempty"`
	InitContainers    []ContainerStatus `json:"initContainerStatuses,omitempty"`
	Granted
	// Resize gave way to the condition PodResizePending in Kubernetes 1.33.
	Resize string `json:"resize,omitempty"`
	// ExtendedResourceClaim is set when DRA devices stand behind an extended resource.
	ExtendedResourceClaim *Named `json:"extendedResourceClaimStatus,omitempty"`
}

// PodCondition is a Condition without the time, which would be read a million times for nothing.
type PodCondition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
	Reason string `json:"reason,omitempty"`
}

// ContainerStatus is the status of the Container of that name.
type ContainerStatus struct {
	Name string `json:"name"`
	Granted
}

// Granted is what a container or pod holds now. It differs from the spec during a resize.
type Granted struct {
	Allocated map[string]string `json:"allocatedResources,omitempty" decode:"shared"`
	Resources *Resources        `json:"resources,omitempty" decode:"shared"`
}
