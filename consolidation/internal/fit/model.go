package fit

import "github.com/dovetail/dovetail/scheduling"

// Indexes into a Model.
type (
	// PodID numbers the pods that have not finished: by node, then by name, with unbound ones last.
	PodID int32
	// NodeID is an index into Input.Nodes. Launched nodes follow.
	NodeID int32
	// ClassID is shared by pods that the scheduler cannot tell apart, but for their volumes' names.
	ClassID int32
	// SizeID is shared by classes that have the same requests.
	SizeID int32
	// ProfileID is shared by classes that the same nodes admit, whatever runs there.
	ProfileID int32
	// KindID is shared by nodes with the same taints and features, and the same values of the labels that anything reads.
	KindID int32
	// SiteID is shared by kinds that are in the same topology domains, of those wider than a node. Mostly it is a zone.
	SiteID int32
	// ExclusionID is shared by pods of which no two may go to one node. Zero is none.
	ExclusionID int32
	// OptionID is a node that could be launched.
	OptionID int32
)

// Nowhere is the node of a pod that has none.
const Nowhere NodeID = -1

// Input is a cluster to compile. The model keeps references into it.
type Input struct {
	Nodes []*scheduling.Node
	Pods  []scheduling.Pod
	// Placeholders are further pods, which the caller has made up.
	Placeholders []scheduling.Pod
	DaemonSets   []scheduling.DaemonSet
	// Agents are pods that a new node may run beside those of the DaemonSets that select it: see Compiler.AddKind.
	Agents     []*scheduling.Pod
	Namespaces []scheduling.Namespace
	Services   []scheduling.Service

	// DrainTaint is what a node carries while it is drained.
	DrainTaint scheduling.Taint
	// Watches are selections of pods that the caller wants matched: see Model.Watches.
	Watches []Watch
	Vetoes  []Veto
	// Headroom returns the share of a node's CPU and memory that a braked State leaves free. It may be nil.
	Headroom func(NodeID) float64
	// Vacated reports whether a node's pods wait for another already, as unbound ones do. It may be nil.
	Vacated     func(NodeID) bool
	Preferences Preferences
	// Scores keeps the counters that a Scheduler needs.
	Scores bool
	// Census may be nil.
	Census *Census
	// Abandon, if not nil, is asked now and then whether to give up, in which case there is no model, or no state.
	// It must be safe for concurrent calls, and once true stay so.
	Abandon func() bool
}

// Watch selects pods of one namespace.
type Watch struct {
	Namespace string
	Selector  *scheduling.Selector
}

// Veto is a placement rule of the caller's. Refusal sees only the labels that
// it declares, and returns "" to let the pod onto the node.
type Veto struct {
	PodLabels, NodeLabels []string
	Refusal               func(pod, node map[string]string) string
}

// Model is a compiled cluster. It is safe for concurrent use.
type Model struct {
	in        Input
	resources []scheduling.ResourceName

	pods    []pod
	objects []*scheduling.Pod // by PodID
	asGiven []PodID
	strays  []*scheduling.Pod
	nodes   []node
	options []option
	twins   []NodeID // the nodes whose hostname is another's too, so that a count by hostname is not theirs alone

	classes  []class
	brackets []bracket
	profiles []profile
	kinds    []kind
	daemons  []daemon

	counters    []counter
	members     []int32 // by counter: the pods that could ever be counted, DaemonSets on new nodes aside
	scopes      []scope
	drivers     []string
	withVolumes []PodID
	attached    map[PodID]attachments
}

type pod struct {
	class       ClassID
	home        NodeID
	tied        bool // it stays on its node while that drains
	terminating bool
	attaches    bool // it has entries in Model.attached
}

type node struct {
	first, end PodID // its residents
	kind       KindID
	host       int32 // its domain under the hostname label, or noDomain
	named      bool  // some rule mentions it by name, so its kind does not speak for it
	overloaded bool
	shape
}

// shape is the size of a node, existing or not.
type shape struct {
	allocatable  Vector
	headroom     [2]int64 // of CPU and memory
	volumeLimits []int32  // by driver
}

type option struct {
	kind KindID
	room Vector // allocatable, less the DaemonSets
	shape
}

// class starts with what each move reads, to keep that together in the cache.
type class struct {
	requests Vector
	profile  ProfileID
	// topological: some filter counts its pods, or counts others for it. zonal: by more than the node.
	topological, zonal bool
	solitary           bool
	affine             bool        // it is on either side of an enforced affinity
	balance            *balance    // nil unless a braked State keeps its workload even over zones
	scored             []counterID // the counters that its pods add to, and only scores read. They are not among the counted
	ties

	exclusion ExclusionID
	size      SizeID
	bracket   bracketID
	example   *scheduling.Pod
	identity  classIdentity
	fault     error
	movable   bool
	agent     bool // it is one of Input.Agents
	pods      int32
}

// ties are what a class has to do with others, and with watches. They follow from the classes alone, so a Census keeps them.
type ties struct {
	counted []counterID // the counters that its pods add to
	apart   []counterID // groups that a braked State does not concentrate in one domain
	watches []int32
	scoring scoring
	hard    rules
	soft    rules // preferences that a braked State enforces
}

// Resources names the dimensions of the model's vectors.
func (m *Model) Resources() []scheduling.ResourceName { return m.resources }

// NumPods returns the number of PodIDs.
func (m *Model) NumPods() int { return len(m.pods) }

// NumClasses returns the number of ClassIDs.
func (m *Model) NumClasses() int { return len(m.classes) }

// NumKinds returns the number of KindIDs.
func (m *Model) NumKinds() int { return len(m.kinds) }

// Pod returns the pod as it was given.
func (m *Model) Pod(p PodID) *scheduling.Pod { return m.objects[p] }

// AsGiven returns the pods in the order of the input. That is where they lie in memory, and mostly has replicas
// side by side, so it is the quickest in which to visit them all. No result may depend on it.
func (m *Model) AsGiven() []PodID { return m.asGiven }

// Strays returns the pods that have not finished, and whose node is not in the input. They have no PodID.
func (m *Model) Strays() []*scheduling.Pod { return m.strays }

// Home returns the node that the pod was on, or Nowhere.
func (m *Model) Home(p PodID) NodeID { return m.pods[p].home }

// Class returns the pod's class.
func (m *Model) Class(p PodID) ClassID { return m.pods[p].class }

// Profile returns the pod's profile. Pods tied to their node have none that means anything.
func (m *Model) Profile(p PodID) ProfileID { return m.class(p).profile }

// Requests returns what the pod asks for, its slot included.
func (m *Model) Requests(p PodID) Vector { return m.class(p).requests }

// Size returns what stands for Requests.
func (m *Model) Size(p PodID) SizeID { return m.class(p).size }

// ClassRequests returns what each pod of the class asks for.
func (m *Model) ClassRequests(c ClassID) Vector { return m.classes[c].requests }

// Fault returns why the pod is not valid, or nil.
func (m *Model) Fault(p PodID) error { return m.class(p).fault }

// Watches returns the indexes of the Input.Watches that select the pod.
func (m *Model) Watches(p PodID) []int32 { return m.class(p).watches }

// Topological reports whether the pod's place matters to other pods, or theirs to it, beyond the room it takes.
func (m *Model) Topological(p PodID) bool { return m.class(p).topological }

// Zonal is Topological for domains wider than one node.
func (m *Model) Zonal(p PodID) bool { return m.class(p).zonal }

// Solitary reports whether the pod keeps others off its node, by anti-affinity or a host port.
func (m *Model) Solitary(p PodID) bool { return m.class(p).solitary }

// Exclusion returns the pods with which this one, by anti-affinity or a host port, may share no node.
func (m *Model) Exclusion(p PodID) ExclusionID { return m.class(p).exclusion }

// Affine reports whether the pod must run beside others, or others beside it.
func (m *Model) Affine(p PodID) bool { return m.class(p).affine }

// Residents returns the range of the pods that were on the node. For Nowhere they are the unbound ones.
func (m *Model) Residents(n NodeID) (first, end PodID) {
	if n != Nowhere {
		return m.nodes[n].first, m.nodes[n].end
	}
	if len(m.nodes) > 0 {
		first = m.nodes[len(m.nodes)-1].end
	}
	return first, PodID(len(m.pods))
}

// Overloaded reports whether the node's pods ask for more than can be added up.
func (m *Model) Overloaded(n NodeID) bool { return m.nodes[n].overloaded }

// OptionKind returns the kind of node that the option becomes.
func (m *Model) OptionKind(o OptionID) KindID { return m.options[o].kind }

// OptionRoom returns what the option has for pods, once its DaemonSets are served.
func (m *Model) OptionRoom(o OptionID) Vector { return m.options[o].room }

// OptionHeadroom returns the CPU and memory that a braked State leaves free on the option.
func (m *Model) OptionHeadroom(o OptionID) [2]int64 { return m.options[o].headroom }

// Overhead returns what the DaemonSets ask for on a new node of the kind.
func (m *Model) Overhead(k KindID) Vector { return m.kinds[k].overhead }

// Site returns where nodes of the kind are.
func (m *Model) Site(k KindID) SiteID { return m.kinds[k].site }

// SameDomains reports whether nodes of the two kinds share every topology domain wider than a node.
func (m *Model) SameDomains(a, b KindID) bool { return m.kinds[a].site == m.kinds[b].site }

func (m *Model) class(p PodID) *class { return &m.classes[m.pods[p].class] }

func (m *Model) profile(p PodID) *profile { return &m.profiles[m.class(p).profile] }
