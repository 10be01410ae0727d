package snapshot

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// Method is the twin of consolidation.Method.
type Method string

const (
	Static     Method = "static"
	Provision  Method = "provision"
	Empty      Method = "empty"
	Drift      Method = "drift"
	MultiNode  Method = "multi-node"
	SingleNode Method = "single-node"
	// AnyMethod asks whether some method of consolidation may remove a node.
	AnyMethod Method = ""
)

func (m Method) Consolidates() bool { return m == Empty || m == SingleNode || m == MultiNode }

// GoesAhead reports whether its commands run whatever kube-scheduler makes of their moves.
func (m Method) GoesAhead() bool { return m == Static || m == Provision }

func (m Method) Reason() nodepool.Reason {
	switch m { //nolint:exhaustive // the others are Underutilized
	case Static:
		return nodepool.ReasonReplicas
	case Provision:
		return nodepool.ReasonPending
	case Empty:
		return nodepool.ReasonEmpty
	case Drift:
		return nodepool.ReasonDrifted
	}
	return nodepool.ReasonUnderutilized
}

// For turns AnyMethod into the method that would remove the node alone.
func (m Method) For(n *Node) Method {
	return cmp.Or(m, lo.Ternary(len(n.Movers) == 0, Empty, SingleNode))
}

// SavedCommand is a command as its caller holds it, in names. Its fields are those of consolidation.Command.
type SavedCommand struct {
	ID           string // never empty
	Method       Method
	Targets      []Target
	Replacements []Replacement
	Moves        []Move
	Unplaced     []string
}

type (
	Target      struct{ Node, NodeClaim, UID string }
	Move        struct{ Pod, From, To string }
	Replacement struct {
		Name, NodePool, Node string
		InstanceTypes, Zones []string
		CapacityTypes        []cloudprovider.CapacityType
		MinPrice, MaxPrice   float64
		Labels               map[string]string
		After                time.Time
	}
)

// readInFlight marks what running commands remove and count on. It returns stand-ins for what they have yet to launch.
func (s *Snapshot) readInFlight() (awaited []*Node) {
	s.Running = lo.UniqBy(s.Cluster.InFlight, func(o *SavedCommand) string { return o.ID })
	slices.SortFunc(s.Running, func(a, b *SavedCommand) int { return cmp.Compare(a.ID, b.ID) })
	s.Launched = map[string]*Node{}
	for _, o := range s.Running {
		for _, t := range o.Targets {
			if n := s.Target(t); n != nil {
				n.RemovalRunning, n.Surplus = true, o.Method == Static
			}
		}
		for _, rep := range o.Replacements {
			s.Launched[rep.Name] = s.Named(cmp.Or(rep.Node, rep.Name))
		}
	}
	s.adoptReplacements()
	for _, o := range s.Running {
		for _, rep := range o.Replacements {
			n := s.Launched[rep.Name]
			if n == nil {
				n = s.startingNode(&nodepool.NodeClaim{
					Name: rep.Name, Labels: map[string]string{nodepool.LabelNodePool: rep.NodePool},
					Requirements: scheduling.Requirements{{Key: scheduling.LabelInstanceType, Operator: scheduling.In, Values: rep.InstanceTypes}},
				})
				s.Launched[rep.Name], awaited = n, append(awaited, n)
			}
			n.IsReplacement, n.Nomination = true, "it is a replacement of running command "+o.ID
		}
		for _, mv := range o.Moves {
			if n := s.NodeByName[mv.To]; n != nil && n.Nomination == "" {
				n.Nomination = "running command " + o.ID + " moves pod " + mv.Pod + " to it"
			}
		}
	}
	return awaited
}

// adoptReplacements finds the nodes that a cloud has launched, under names of its own, for running commands.
// Any that a group has gained since the plan will do: the most like it first.
func (s *Snapshot) adoptReplacements() {
	taken := lo.Keyify(lo.Values(s.Launched))
	replacements := lo.FlatMap(s.Running, func(o *SavedCommand, _ int) []Replacement { return o.Replacements })
	slices.SortStableFunc(replacements, func(a, b Replacement) int { return len(a.InstanceTypes) - len(b.InstanceTypes) }) // the fussiest first
	for unlike := range 3 {
		for _, rep := range replacements {
			if s.Launched[rep.Name] != nil || rep.After.IsZero() || rep.Node != "" {
				continue
			}
			n, _ := lo.Find(s.Nodes, func(n *Node) bool {
				return n.Labels[nodepool.LabelNodePool] == rep.NodePool && n.Created.After(rep.After) && !n.RemovalRunning && !lo.HasKey(taken, n) &&
					nodelabel.Differences(n.Node, rep.InstanceTypes, rep.Zones) <= unlike
			})
			s.Launched[rep.Name], taken[n] = n, struct{}{}
		}
	}
}

// Named returns the node that has the name, or whose claim has it, or nil.
func (s *Snapshot) Named(name string) *Node { return cmp.Or(s.nodeByClaim[name], s.NodeByName[name]) }

// Target returns nil if the target is gone, even if another node has taken its name.
func (s *Snapshot) Target(t Target) *Node {
	n := lo.Ternary(t.Node == "", s.nodeByClaim[t.NodeClaim], s.NodeByName[t.Node])
	if n == nil {
		return nil
	}
	if uid := lo.Ternary(t.Node == "", n.Claim.UID, n.UID); t.UID != "" && uid != "" && uid != t.UID {
		return nil
	}
	return n
}

// InFlight reports whether the command has been started.
func (s *Snapshot) InFlight(o *SavedCommand) bool {
	_, found := slices.BinarySearchFunc(s.Running, o, func(a, b *SavedCommand) int { return cmp.Compare(a.ID, b.ID) })
	return found
}
