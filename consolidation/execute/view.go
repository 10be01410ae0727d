package execute

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// view is an observation with its indexes.
type view struct {
	Observation
	now   time.Time
	drain scheduling.Taint
	nodes map[string]*scheduling.Node
	pools map[string]*nodepool.NodePool
	// claims is by name, claimOf by the node's name, and nodeOf by the claim's.
	claims, claimOf map[string]*nodepool.NodeClaim
	nodeOf          map[string]*scheduling.Node
	// residents is by node, and replicas by workload. Neither has finished pods.
	residents, replicas map[string][]*scheduling.Pod
}

func newView(seen Observation) *view {
	c := &seen.Cluster
	v := &view{
		Observation: seen, now: c.Now,
		drain:   scheduling.Taint{Key: cmp.Or(seen.DrainTaint, nodepool.TaintDraining), Effect: scheduling.NoSchedule},
		nodes:   lo.KeyBy(lo.ToSlicePtr(c.Nodes), func(n *scheduling.Node) string { return n.Name }),
		pools:   lo.KeyBy(lo.ToSlicePtr(c.NodePools), func(p *nodepool.NodePool) string { return p.Name }),
		claims:  lo.KeyBy(lo.ToSlicePtr(c.NodeClaims), func(c *nodepool.NodeClaim) string { return c.Name }),
		claimOf: map[string]*nodepool.NodeClaim{}, nodeOf: map[string]*scheduling.Node{},
		residents: map[string][]*scheduling.Pod{}, replicas: map[string][]*scheduling.Pod{},
	}
	byProviderID := lo.KeyBy(lo.ToSlicePtr(c.Nodes), func(n *scheduling.Node) string { return n.ProviderID })
	delete(byProviderID, "")
	for _, claim := range lo.ToSlicePtr(c.NodeClaims) {
		if n := cmp.Or(byProviderID[claim.ProviderID], v.nodes[claim.NodeName]); n != nil {
			v.claimOf[n.Name], v.nodeOf[claim.Name] = claim, n
		}
	}
	for _, p := range lo.ToSlicePtr(c.Pods) {
		if workload := workloadOf(p); !p.Finished() {
			v.residents[p.NodeName], v.replicas[workload] = append(v.residents[p.NodeName], p), append(v.replicas[workload], p)
		}
	}
	return v
}

func workloadOf(p *scheduling.Pod) string {
	return p.Namespace + "/" + p.Owner.Kind + "/" + cmp.Or(p.Owner.Name, p.Name)
}

func (v *view) since(t time.Time) time.Duration { return v.now.Sub(t) }

// machine is a node, a launch, or both. If it has neither node nor claim, only the driver may know of it.
type machine struct {
	name   string // the key in job.Released
	launch string // the name of its claim or replacement
	node   *scheduling.Node
	claim  *nodepool.NodeClaim
	listed bool // in Observation.Launches
}

func (m machine) exists() bool { return m.node != nil || m.claim != nil || m.listed }

func (m machine) gone() bool {
	return !m.exists() || m.node != nil && m.node.Deleting || m.claim != nil && m.claim.Deleting
}

func (m machine) action(verb Verb) Action {
	a := Action{Verb: verb, NodeClaim: m.launch}
	if m.node != nil {
		a.Node, a.UID = m.node.Name, m.node.UID
	}
	return a
}

// target does not exist if another has taken its name.
func (v *view) target(t consolidation.Target) machine {
	m := machine{name: cmp.Or(t.Node, t.NodeClaim), launch: t.NodeClaim}
	same := func(uid string) bool { return t.UID == "" || uid == "" || uid == t.UID }
	if n := v.nodes[t.Node]; n != nil && same(n.UID) {
		m.node, m.claim = n, v.claimOf[n.Name]
	} else if claim := v.claims[t.NodeClaim]; t.Node == "" && claim != nil && same(claim.UID) {
		m.node, m.claim = v.nodeOf[claim.Name], claim
	}
	return m
}

func (v *view) targets(j *job) []machine {
	return lo.Map(j.Command.Targets, func(t consolidation.Target, _ int) machine { return v.target(t) })
}

// replacement is the launch until it is bound to a node, and then that node. Another launch may have made it.
func (v *view) replacement(r consolidation.Replacement) machine {
	launched, listed := v.Launches[r.Name]
	made := cmp.Or(v.nodes[cmp.Or(launched.Node, r.Name)], v.nodeOf[r.Name])
	if r.Node == "" {
		return machine{name: r.Name, launch: r.Name, node: made, claim: v.claims[r.Name], listed: listed}
	}
	n := v.nodes[r.Node]
	return machine{name: r.Name, launch: lo.Ternary(n == made, r.Name, ""), node: n, claim: v.claims[r.Name]}
}

func (v *view) replacements(j *job) []machine {
	return lo.Map(j.Command.Replacements, func(r consolidation.Replacement, _ int) machine { return v.replacement(r) })
}

// destination returns the node that a move names, or nil.
func (v *view) destination(j *job, to string) *scheduling.Node {
	if r, found := lo.Find(j.Command.Replacements, func(r consolidation.Replacement) bool { return r.Name == to }); found {
		to = r.Node
	}
	return v.nodes[to]
}

func (v *view) closed(n *scheduling.Node) bool { return hasTaint(n, v.drain) }

func hasTaint(n *scheduling.Node, taint scheduling.Taint) bool {
	return slices.ContainsFunc(n.Taints, func(t scheduling.Taint) bool { return t.Key == taint.Key && t.Effect == taint.Effect })
}

func (v *view) takesPods(n *scheduling.Node) bool {
	if n == nil || n.NotReady {
		return false
	}
	pool := v.pools[n.Labels[nodepool.LabelNodePool]]
	return n.Labels[nodepool.LabelInitialized] == "true" || pool == nil || pool.IsGroup()
}

// occupants returns the pods that a drain waits for. Static pods end with their node, as do daemons that would come straight back.
func (v *view) occupants(n *scheduling.Node) []*scheduling.Pod {
	disrupted := scheduling.Taint{Key: nodepool.TaintDisrupted, Effect: scheduling.NoSchedule}
	return lo.Filter(v.residents[n.Name], func(p *scheduling.Pod, _ int) bool {
		endsWithNode := p.Owner.Kind == scheduling.KindNode || p.TiedToNode() && (p.Tolerates(v.drain) || p.Tolerates(disrupted))
		return !endsWithNode || snapshot.Protection(p, v.now) != nil
	})
}

// inUse reports whether the machine runs a pod that is there for its own sake.
func (v *view) inUse(m machine) bool {
	return m.node != nil && !lo.EveryBy(v.residents[m.node.Name], (*scheduling.Pod).TiedToNode)
}

// pod returns the pod of that key if it is on the node, or for "" on none.
func (v *view) pod(key, node string) *scheduling.Pod {
	return lo.FindOrElse(v.residents[node], nil, func(p *scheduling.Pod) bool { return p.Key() == key })
}
