package scheduling

// ResourceName names a resource. Any extended resource, such as "nvidia.com/gpu", is one too.
type ResourceName string

// The resources that every node has.
const (
	CPU              ResourceName = "cpu"
	Memory           ResourceName = "memory"
	EphemeralStorage ResourceName = "ephemeral-storage"
	Pods             ResourceName = "pods"
)

// Units for Resources literals.
const (
	Core = 1000
	MiB  = 1 << 20
	GiB  = 1 << 30
)

// MaxAmount is the most of a resource that a pod or node may have: 1 PiB, if it is bytes.
// It leaves room to add amounts without overflow.
const MaxAmount = 1 << 50

// Resources holds amounts as kube-scheduler counts them: CPU in thousandths of
// a core, and everything else in whole units, such as bytes.
type Resources map[ResourceName]int64
