package scheduling

import "time"

// Node is a machine that runs pods. Its pool, type, zone and capacity type are among its labels.
type Node struct {
	Name        string
	UID         string
	ProviderID  string
	Labels      map[string]string
	Annotations map[string]string
	Created     time.Time

	Capacity    Resources
	Allocatable Resources
	// VolumeLimits is how many volumes each CSI driver can attach. A driver that is not listed has no limit.
	VolumeLimits map[string]int
	Taints       []Taint
	// Features are those that its kubelet declares.
	Features []string

	Cordoned bool
	NotReady bool
	Deleting bool
	// Unmanaged means that the pool in its labels does not own it. Such a node stays and
	// receives nothing, as the pool's provider may collect it as garbage.
	Unmanaged bool
	// Invalid says why the node could not be read whole. Such a node stays and receives nothing.
	Invalid string
}
