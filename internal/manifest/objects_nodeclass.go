package manifest

import "time"

// NodeClass has the fields of an EC2NodeClass, an AKSNodeClass and EKS Auto Mode's NodeClass. None has a name that another uses otherwise.
type NodeClass struct {
	Header
	Spec struct {
		Kubelet             Kubelet `json:"kubelet,omitzero"`
		InstanceStorePolicy string  `json:"instanceStorePolicy,omitempty"`
		AMIFamily           string  `json:"amiFamily,omitempty"`
		AMISelectors        []struct {
			Alias string `json:"alias"`
		} `json:"amiSelectorTerms,omitempty"`
		BlockDevices []BlockDevice `json:"blockDeviceMappings,omitempty"`

		MaxPods      int   `json:"maxPods,omitempty"`
		OSDiskSizeGB int32 `json:"osDiskSizeGB,omitempty"`

		EphemeralStorage struct {
			Size string `json:"size"`
		} `json:"ephemeralStorage,omitzero"`
	} `json:"spec"`
	Status struct {
		Subnets      []Subnet      `json:"subnets,omitempty"`
		AMIs         []Image       `json:"amis,omitempty"`
		Images       []Image       `json:"images,omitempty"`
		Reservations []Reservation `json:"capacityReservations,omitempty"`
	} `json:"status,omitzero"`
}

// Kubelet is the part of a kubelet's settings that decides what is allocatable. MaxPods and a reservation may be expressions.
type Kubelet struct {
	MaxPods        IntOrPercent      `json:"maxPods,omitempty"`
	PodsPerCore    int               `json:"podsPerCore,omitempty"`
	KubeReserved   map[string]string `json:"kubeReserved,omitempty"`
	SystemReserved map[string]string `json:"systemReserved,omitempty"`
	EvictionHard   map[string]string `json:"evictionHard,omitempty"`
}

// BlockDevice is a volume that an EC2NodeClass attaches to each node.
type BlockDevice struct {
	Name string `json:"deviceName"`
	Root bool   `json:"rootVolume,omitempty"`
	EBS  struct {
		Size string `json:"volumeSize"`
	} `json:"ebs"`
}

// Subnet is one that a node class has found.
type Subnet struct {
	Zone string `json:"zone"`
}

// Image is one that a node class has found, and the types that can boot it.
type Image struct {
	Requirements []Requirement `json:"requirements"`
}

// Reservation is one that a node class has found.
type Reservation struct {
	ID      string `json:"id"`
	Type    string `json:"reservationType,omitempty"`
	EndTime string `json:"endTime,omitempty"`
}

// CapacityBlock is the type of a Reservation that takes its nodes back. Karpenter drains them CapacityBlockNotice before its end.
const (
	CapacityBlock       = "capacity-block"
	CapacityBlockNotice = 40 * time.Minute
)
