package nodepool

import (
	"time"

	"github.com/dovetail/dovetail/scheduling"
)

// NodeClaim is a request for one node, and then that node's record. It belongs
// to the node with its ProviderID or NodeName; until there is one, it is starting.
// A cluster needs no claims for nodes that are up, but without them nothing expires.
type NodeClaim struct {
	Name    string
	UID     string
	Labels  map[string]string // LabelNodePool names its pool
	Created time.Time

	Requirements scheduling.Requirements
	Taints       []scheduling.Taint
	// ExpireAfter is the node's lifetime from Created. Zero is the same as Never.
	ExpireAfter time.Duration
	// TerminationGracePeriod, if set, lets drift override PDBs and pods' do-not-disrupt.
	TerminationGracePeriod *time.Duration

	NodeName    string
	ProviderID  string // empty until the machine is launched
	Capacity    scheduling.Resources
	Allocatable scheduling.Resources

	Initialized  time.Time
	LastPodEvent time.Time
	Drifted      bool
	// DriftedSince orders drifted nodes. Zero is the same as Created.
	DriftedSince time.Time
	Deleting     bool
	// Invalid says why the claim could not be read whole. Its node stays and receives nothing.
	Invalid string
}
