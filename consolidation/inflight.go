package consolidation

import (
	"cmp"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// running returns the commands in flight in a fixed order, without the one being validated.
func (r *run) running() []*Command {
	var commands []*Command
	for i := range r.cluster.InFlight {
		if c := &r.cluster.InFlight[i]; r.validating == nil || identity(c) != identity(r.validating) {
			commands = append(commands, c)
		}
	}
	return inOrder(commands)
}

func inOrder(commands []*Command) []*Command {
	slices.SortFunc(commands, func(a, b *Command) int { return cmp.Compare(identity(a), identity(b)) })
	return slices.CompactFunc(commands, func(a, b *Command) bool { return identity(a) == identity(b) })
}

// identity is a command's ID, or for one that was written by hand, what it removes and launches.
func identity(c *Command) string {
	if c.ID != "" {
		return c.ID
	}
	names := slices.Clone(c.Nodes)
	for i := range c.Replacements {
		names = append(names, c.Replacements[i].Name)
	}
	return digest(names...)
}

// resumed reports whether the command being validated is itself in flight.
func (r *run) resumed() bool {
	return r.validating != nil &&
		slices.ContainsFunc(r.cluster.InFlight, func(c Command) bool { return identity(&c) == identity(r.validating) })
}

// resumes reports whether the node is tainted only because the command being validated has begun.
func (r *run) resumes(n *node) bool {
	return !n.deleting && r.resumed() && slices.Contains(r.validating.Nodes, n.Name)
}

// excuseLooserCommands keeps a command that has begun from losing its budget to
// those that may have begun after it, under a larger budget for their own reason.
func (r *run) excuseLooserCommands(m Method) {
	if !r.resumed() {
		return
	}
	for _, c := range r.running() {
		for _, name := range c.Nodes {
			n := r.nodeByName[name]
			if n != nil && n.pool != nil && n.initialized && n.deleting && n.pool.allowed[c.Method.reason()] > n.pool.allowed[m.reason()] {
				n.pool.unhealthy--
			}
		}
	}
}

// byClaimName returns the nodes by the names of their claims.
func (r *run) byClaimName() map[string]*node {
	nodes := map[string]*node{}
	for _, n := range r.nodes {
		if n.claim.Name != "" {
			nodes[n.claim.Name] = n
		}
	}
	return nodes
}

// readInFlight marks what running commands remove, and adds what they have yet to launch.
func (r *run) readInFlight() {
	r.launched = map[string]*node{}
	if len(r.cluster.InFlight) == 0 && r.validating == nil {
		return
	}
	byClaim := r.byClaimName()
	for _, c := range r.running() {
		for _, t := range targetsOf(c) {
			if n := r.resolveTarget(t, byClaim); n != nil {
				n.deleting, n.commanded = true, true
			}
		}
	}
	r.findReplacements(byClaim)
	for _, c := range r.running() {
		for i := range c.Replacements {
			rep := &c.Replacements[i]
			n := r.launched[rep.Name]
			if n == nil || n.virtual && len(n.Allocatable) == 0 {
				n = r.expectReplacement(rep, n)
			}
			n.launchedBy, n.nominated = c, "it is a replacement of running command "+c.ID
			r.launched[rep.Name] = n
		}
		for _, mv := range c.Moves {
			if n := r.nodeByName[mv.To]; n != nil && n.nominated == "" {
				n.nominated = "running command " + c.ID + " moves pod " + mv.Pod + " to it"
			}
		}
	}
	for _, rep := range lo.FromPtr(r.validating).Replacements {
		if n := r.launched[rep.Name]; n != nil {
			n.ownLaunch = true
		}
	}
}

// findReplacements looks for those of the commands in flight, and of the one being validated, among the nodes and claims.
func (r *run) findReplacements(byClaim map[string]*node) {
	begun := inOrder(lo.ToSlicePtr(r.cluster.InFlight))
	for _, c := range lo.Compact(append(slices.Clip(begun), r.validating)) {
		for _, rep := range c.Replacements {
			if n := cmp.Or(byClaim[rep.Name], r.nodeByName[rep.Name]); n != nil {
				r.launched[rep.Name] = n
			}
		}
	}
	r.adoptReplacements(begun)
}

// expectReplacement stands in for a launch whose type is still open: it has
// the room of the smallest type listed, and counts against limits as the largest.
func (r *run) expectReplacement(rep *Replacement, n *node) *node {
	if n == nil {
		n = r.addStartingNode(&nodepool.NodeClaim{Name: rep.Name, Labels: map[string]string{nodepool.LabelNodePool: rep.NodePool}})
	}
	p := r.poolByName[rep.NodePool]
	if p == nil {
		return n
	}
	if obj, ok := p.cheapestNode(n.Name, rep); ok {
		obj.Capacity, obj.Allocatable = maps.Clone(obj.Capacity), maps.Clone(obj.Allocatable)
		for _, name := range rep.InstanceTypes {
			if other := p.Type(name); other != nil {
				lower(obj.Allocatable, p.Allocatable(other))
				raise(obj.Capacity, market.Capacity(other))
			}
		}
		n.Node, n.unbought = &obj, true
	}
	return n
}

func lower(amounts, to scheduling.Resources) {
	for name, amount := range amounts {
		amounts[name] = min(amount, to[name])
	}
}

func raise(amounts, to scheduling.Resources) {
	for name, amount := range to {
		amounts[name] = max(amounts[name], amount)
	}
}

// targetsOf also serves commands that name their nodes and no more.
func targetsOf(c *Command) []Target {
	targets := slices.Clone(c.Targets)
	for _, name := range c.Nodes {
		if !slices.ContainsFunc(c.Targets, func(t Target) bool { return t.Node == name }) {
			targets = append(targets, Target{Node: name})
		}
	}
	return targets
}

// resolveTarget returns nil if the target is gone, even if another node has taken its name.
func (r *run) resolveTarget(t Target, byClaim map[string]*node) *node {
	n, uid := r.nodeByName[t.Node], ""
	if t.Node == "" {
		if n = byClaim[t.NodeClaim]; n != nil {
			uid = n.claim.UID
		}
	} else if n != nil {
		uid = n.UID
	}
	if t.UID != "" && uid != "" && uid != t.UID {
		return nil
	}
	return n
}
