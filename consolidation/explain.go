package consolidation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

// Explanation is all that the planner knows about why a node stays.
type Explanation struct {
	Node     string  `json:"node"`
	NodePool string  `json:"nodePool,omitempty"`
	Price    float64 `json:"price"`
	// Command is the one that removes the node, if the plan has one. There are then no blockers.
	Command *Command `json:"command,omitempty"`
	// Blockers lists every reason, starting with the one in Plan.Kept.
	Blockers []Blocker `json:"blockers"`
	// Pods lists the pods that fit on no other node.
	Pods []PodExplanation `json:"pods,omitempty"`
	// Nearest is the replacement that came closest.
	Nearest *NearMiss `json:"nearest,omitempty"`
	// Unblocked is the command that would remove the node alone once its blockers were lifted, if there is one.
	Unblocked *Command `json:"unblocked,omitempty"`
	// Assumptions says what new nodes are taken to be like, in the node's pool and in any other that is named above.
	Assumptions []Assumption `json:"assumptions,omitempty"`
	// Incomplete means that the context ended first, so a whole plan might remove the node after all.
	Incomplete bool `json:"incomplete,omitempty"`
}

// Assumption is something that the planner takes to be true of a pool's new nodes, and where it has that from.
type Assumption struct {
	NodePool string `json:"nodePool"`
	// Claim goes on from "A new node".
	Claim  string `json:"claim"`
	Source string `json:"source"`
}

// Blocker is a reason for which a node stays, and what to change.
type Blocker struct {
	Kept
	Fix string `json:"fix,omitempty"`
}

// PodExplanation says where a pod could go if its node did.
type PodExplanation struct {
	Pod  string `json:"pod"`
	Node string `json:"node,omitempty"`
	// TiedToNode means that it goes with its node, as a DaemonSet's pod does, and needs no other.
	TiedToNode bool `json:"tiedToNode,omitempty"`
	// Blockers lists what keeps the pod from being evicted.
	Blockers []Blocker `json:"blockers,omitempty"`
	// Of the other Nodes, Fitting would take it, and the rest are counted in Refusals, most first.
	Nodes    int         `json:"nodes"`
	Fitting  int         `json:"fitting"`
	Refusals []RuleCount `json:"refusals,omitempty"`
	// Launch is the cheapest new node that would take it alone.
	Launch *Launch `json:"launch,omitempty"`
}

// RuleCount is how many nodes a rule refuses, in kube-scheduler's words.
type RuleCount struct {
	Rule  string `json:"rule"`
	Nodes int    `json:"nodes"`
}

// NearMiss is a replacement that lost, and why.
type NearMiss struct {
	NodePool string `json:"nodePool"`
	Launch   Launch `json:"launch"`
	Code     Code   `json:"code"`
	Message  string `json:"message"`
}

// Explain plans the cluster, and says everything that keeps the named node, not only the first thing.
// It returns the context's error only if that ends before the cluster has been read.
func (p *Planner) Explain(ctx context.Context, cluster Cluster, name string) (Explanation, error) {
	r := newRun(ctx, &p.options, &cluster)
	if err := r.plan(); err != nil || r.state == nil {
		return Explanation{}, cmp.Or(err, ctx.Err(), context.DeadlineExceeded)
	}
	n := r.nodeByName[name]
	if n == nil {
		return Explanation{}, fmt.Errorf("there is no node %q", name)
	}
	e := Explanation{Node: name, Price: n.price.float(), Blockers: []Blocker{}, Incomplete: r.cut.Load()}
	if n.pool != nil {
		e.NodePool = n.pool.Name
	}
	if i := slices.Index(r.commands, n.removal); i >= 0 {
		e.Command = &r.result().Commands[i]
		e.Assumptions = r.assumptionsBehind(&e)
		return e, nil
	}

	reasons := []*refusal{r.whyKept(n)}
	r.retractAll() // the budget and room that this plan takes are back by the next
	reasons = slices.AppendSeq(reasons, r.blockers(n, anyMethod))
	if c, why := r.attemptUnblocked(n); c != nil {
		unblocked := r.export(c, r.takenNames())
		unblocked.PacedBy = slices.DeleteFunc(unblocked.PacedBy, func(p Pacing) bool { return p.Allowed == 0 }) // those are blockers
		e.Unblocked = &unblocked
	} else if why != nil {
		reasons = append(reasons, r.detailed(why))
	}
	for _, why := range reasons {
		repeats := func(b Blocker) bool {
			return b.Code == why.Code && b.Pod == why.Pod && (why.Code != CodeDoNotDisrupt || strings.HasPrefix(b.Message, why.Message))
		}
		if !slices.ContainsFunc(e.Blockers, repeats) {
			e.Blockers = append(e.Blockers, r.blockerOn(n, why))
		}
		if o := why.nearest; o != nil && e.Nearest == nil {
			e.Nearest = &NearMiss{o.pool.Name, o.launch(), why.Code, why.Message}
		}
	}
	if first := &e.Blockers[0]; first.Code == CodeBudget && n.drift == "" && len(budgetRow(r, n, anyMethod)) == 0 {
		first.Fix = "Nothing: carry out this plan, and plan again. Higher budgets would be faster."
	}
	for _, pod := range n.movers {
		if pe := r.explainPod(pod); pe.Fitting == 0 {
			e.Pods = append(e.Pods, pe)
		}
	}
	e.Assumptions = r.assumptionsBehind(&e)
	return e, r.pluginError()
}

func (r *run) assumptionsBehind(e *Explanation) (assumptions []Assumption) {
	names := []string{e.NodePool, lo.FromPtr(e.Nearest).NodePool}
	for _, rep := range lo.FromPtr(cmp.Or(e.Command, e.Unblocked)).Replacements {
		names = append(names, rep.NodePool)
	}
	for _, name := range lo.Uniq(names) {
		if p := r.poolByName[name]; p != nil && p.launches() && !r.DeleteOnly {
			for _, a := range p.Assumptions() {
				assumptions = append(assumptions, Assumption{name, a.Claim, a.Source})
			}
		}
	}
	return assumptions
}

// attemptUnblocked tries to remove the node as if it were a candidate. It returns nothing where that makes no sense.
func (r *run) attemptUnblocked(n *node) (*command, *refusal) {
	if n.pool == nil || n.pool.Static() || n.offering == nil || n.fault != "" || n.deleting || len(n.movers) == 0 ||
		n.controlPlane || len(n.unsupported)+len(n.sharing) > 0 || n.nominated != "" || r.expired() {
		return nil, nil
	}
	d := newDraft(MethodSingleNode, []*node{n})
	d.hypothetical = true
	return r.whatIf(d)
}

// ExplainPod says what keeps the pod, named "namespace/name", from being evicted, and which nodes refuse it and why.
func (p *Planner) ExplainPod(ctx context.Context, cluster Cluster, key string) (PodExplanation, error) {
	r := newRun(ctx, &p.options, &cluster)
	if err := cmp.Or(r.compile(), ctx.Err()); err != nil {
		return PodExplanation{}, err
	}
	r.openGate()
	for pod := range fit.PodID(r.model.NumPods()) {
		if r.model.Pod(pod).Key() == key {
			return r.explainPod(pod), r.pluginError()
		}
	}
	return PodExplanation{}, fmt.Errorf("there is no pod %q that is pending or running", key)
}

func (r *run) explainPod(p fit.PodID) PodExplanation {
	s, obj, home := r.before, r.model.Pod(p), r.model.Home(p)
	defer s.Rollback(s.Mark())
	defer s.Brake(s.Brake(true))
	e := PodExplanation{Pod: obj.Key(), Node: obj.NodeName, TiedToNode: obj.TiedToNode()}
	if home != fit.Nowhere {
		n := r.nodes[home]
		for _, why := range slices.Concat(n.protected, n.unevictable, n.unsafe, n.unsupported, n.sharing) {
			if why.Pod == e.Pod {
				e.Blockers = append(e.Blockers, r.blockerOn(n, why))
			}
		}
		s.Drain(home)
	}
	if e.TiedToNode {
		return e
	}
	if s.At(p) != fit.Nowhere {
		s.Lift(p)
	}

	counts := map[string]int{}
	for _, n := range r.nodes {
		if n.virtual || n.id == home {
			continue
		}
		e.Nodes++
		reasons := s.Refusal(p, n.id).Reasons
		if len(reasons) == 0 && !r.openAtStart(n) {
			reasons = []string{"node(s) were not ready, held for other pods, or waiting out consolidateAfter"}
		}
		if len(reasons) == 0 {
			e.Fitting++
		}
		for _, reason := range reasons {
			counts[reason]++
		}
	}
	for rule, nodes := range counts {
		e.Refusals = append(e.Refusals, RuleCount{rule, nodes})
	}
	slices.SortFunc(e.Refusals, func(a, b RuleCount) int { return cmp.Or(b.Nodes-a.Nodes, cmp.Compare(a.Rule, b.Rule)) })
	if o := r.cheapestFor(s, p); o != nil {
		launch := o.launch()
		e.Launch = &launch
	}
	return e
}

// openAtStart reports whether consolidation could have used the node before this plan had any command.
func (r *run) openAtStart(n *node) bool {
	unplanned := *n
	unplanned.removal = nil
	return r.destinationFor(MethodSingleNode, &unplanned)
}

func (r *run) cheapestFor(s *fit.State, p fit.PodID) (cheapest *offer) {
	for _, k := range r.launchable {
		i := slices.IndexFunc(r.byKind[k], func(o *offer) bool { return !o.pool.Static() && o.room.Holds(r.model.Requests(p)) })
		if i < 0 || cheapest != nil && cheapest.price <= r.byKind[k][i].price {
			continue
		}
		mark := s.Mark()
		if s.Fits(p, s.Launch(r.byKind[k][i].option, nil)) {
			cheapest = r.byKind[k][i]
		}
		s.Rollback(mark)
	}
	return cheapest
}
