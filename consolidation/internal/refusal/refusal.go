// Package refusal says why a node stays or a command does not pass, and which of several reasons came closest to a yes.
package refusal

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/scheduling"
)

// Code is the twin of consolidation.Code, which says what each means.
type Code string

// What keeps a node from being a candidate, or a command from being what it was.
const (
	Unmanaged             Code = "Unmanaged"
	Invalid               Code = "Invalid"
	ControlPlane          Code = "ControlPlane"
	NotReady              Code = "NotReady"
	NotInitialized        Code = "NotInitialized"
	Deleting              Code = "Deleting"
	Nominated             Code = "Nominated"
	DoNotDisrupt          Code = "DoNotDisrupt"
	PodDisruptionBudget   Code = "PodDisruptionBudget"
	Buffer                Code = "Buffer"
	StaticPool            Code = "StaticPool"
	ConsolidationDisabled Code = "ConsolidationDisabled"
	ConsolidateAfter      Code = "ConsolidateAfter"
	MinNodeAge            Code = "MinNodeAge"
	Prepaid               Code = "Prepaid"
	Budget                Code = "Budget"
	UnknownPrice          Code = "UnknownPrice"
	Unsupported           Code = "Unsupported"
	Destination           Code = "Destination"
	Deadline              Code = "Deadline"
	Stale                 Code = "Stale"
)

// The ways in which an attempt fails.
const (
	Unschedulable      Code = "Unschedulable"
	NotCheaper         Code = "NotCheaper"
	CommandSize        Code = "CommandSize"
	NodeSurcharge      Code = "NodeSurcharge"
	CloudsZone         Code = "CloudsZone"
	PoolLimit          Code = "PoolLimit"
	MinValues          Code = "MinValues"
	SpotToSpotDisabled Code = "SpotToSpotDisabled"
	SpotFlexibility    Code = "SpotFlexibility"
	GroupMinimum       Code = "GroupMinimum"
	SharedDisk         Code = "SharedDisk"
	Headroom           Code = "Headroom"
	Preference         Code = "Preference"
	Expiring           Code = "Expiring"
	EvictionPrice      Code = "EvictionPrice"
	EvictionCap        Code = "EvictionCap"
	MinSavings         Code = "MinSavings"
	Outage             Code = "Outage"
	Policy             Code = "Policy"
	Stranding          Code = "Stranding"
	Deferred           Code = "Deferred"
)

// closeness lists those, and Nominated for a replacement, from the farthest from success to the nearest.
var closeness = []Code{
	Unschedulable, NotCheaper, CommandSize, NodeSurcharge, CloudsZone, PoolLimit, Nominated, MinValues,
	SpotToSpotDisabled, SpotFlexibility, GroupMinimum, SharedDisk, Headroom, Preference, Expiring,
	EvictionPrice, MinSavings, EvictionCap, Outage, Policy, Stranding, Deferred,
}

// Refusal is a result, not an error. Nil is a yes.
type Refusal struct {
	Code    Code
	Message string
	// Node, Pod and PDB name what is in the way, where there is such a thing.
	Node, Pod, PDB string
	// Fix is what to change about it, where its code alone does not tell.
	Fix string
	// Nearest is the replacement that came closest, if any.
	Nearest *Nearest
	// Homeless is the pod that was left without a node, if that is the reason.
	Homeless *fit.PodID
}

type Nearest struct {
	Option fit.OptionID
	Price  float64
}

func New(code Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

// OfPod starts the message with the pod's name.
func OfPod(code Code, p *scheduling.Pod, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Message: "pod " + p.Key() + " " + fmt.Sprintf(format, args...), Pod: p.Key()}
}

// OfHomeless is OfPod for one that is left without a node.
func OfHomeless(code Code, m *fit.Model, p fit.PodID, format string, args ...any) *Refusal {
	why := OfPod(code, m.Pod(p), format, args...)
	why.Homeless = &p
	return why
}

func OutOfTime() *Refusal {
	return New(Deadline, "time ran out before a command for it was found and checked")
}

func (why *Refusal) FixedBy(fix string) *Refusal {
	why.Fix = fix
	return why
}

// At returns a copy that names the node, or nil for nil.
func (why *Refusal) At(node string) *Refusal {
	if why == nil {
		return nil
	}
	named := *why
	named.Node = node
	return &named
}

// Vague reports whether the refusal names no rule that stands between the nodes and a saving.
func (why *Refusal) Vague() bool {
	return slices.Index(closeness, why.Code) <= slices.Index(closeness, NotCheaper)
}

// Closer returns the refusal that tells the operator more. Either may be nil; a tie goes to a.
func Closer(a, b *Refusal) *Refusal {
	switch {
	case a == nil || b == nil:
		return cmp.Or(a, b)
	case a.Code == NotCheaper && b.Code == NotCheaper && a.Nearest != nil && b.Nearest != nil && b.Nearest.Price < a.Nearest.Price:
		return b
	case slices.Index(closeness, b.Code) > slices.Index(closeness, a.Code):
		return b
	}
	return a
}
