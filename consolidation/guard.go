package consolidation

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// plugins hands the users' code down to the engine as functions, and keeps its first failure in one call.
type plugins struct {
	*Options
	failure atomic.Pointer[PluginError]
}

// guard calls into a plug-in, and turns its panic into the call's error.
func (p *plugins) guard(plugin string, call func()) {
	defer func() {
		if cause := recover(); cause != nil {
			p.fail(plugin, cause)
		}
	}()
	call()
}

// fail takes an error, or whatever else a panic carried.
func (p *plugins) fail(plugin string, cause any) {
	err, ok := cause.(error)
	if !ok {
		err = fmt.Errorf("panic: %v", cause)
	}
	p.failure.CompareAndSwap(nil, &PluginError{plugin, err})
}

func (p *plugins) err() error {
	if err := p.failure.Load(); err != nil {
		return err
	}
	return nil
}

func (p *plugins) allows(s *snapshot.Snapshot, n *snapshot.Node, m snapshot.Method) *refusal.Refusal {
	return p.ask(n.Pool, func(policy Policy) Verdict { return policy.Allows(Candidate{s, n}, Method(m)) })
}

func (p *plugins) worth(s *snapshot.Snapshot, c *command.Command, pool *snapshot.Pool) *refusal.Refusal {
	return p.ask(pool, func(policy Policy) Verdict { return policy.Worth(Proposal{s, c, pool}) })
}

// ask puts a question to a pool's policy. One that panics refuses. One that is unknown has made the pool invalid already.
func (p *plugins) ask(pool *snapshot.Pool, question func(Policy) Verdict) (why *refusal.Refusal) {
	name := pool.Policy()
	defer func() {
		if cause := recover(); cause != nil {
			p.fail(fmt.Sprintf("Policy %q", name), cause)
			why = refusal.New(refusal.Policy, "policy %s failed", name)
		}
	}()
	if policy := p.policy(name); policy != nil {
		if v := question(policy); !v.Allowed() {
			return refusal.New(refusal.Policy, "policy %s: %s", name, v.Reason())
		}
	}
	return nil
}

func (p *plugins) disruptionCost(s *snapshot.Snapshot, n *snapshot.Node) (cost float64) {
	p.guard("Ranker", func() { cost = p.Ranker.DisruptionCost(Candidate{s, n}) })
	if !(cost > 0) || math.IsInf(cost, 0) {
		p.fail("Ranker", fmt.Errorf("the disruption cost of node %s is %v; it must be finite and above 0", n.Name, cost))
	}
	return cost
}

func (p *plugins) compare(s *snapshot.Snapshot, a, b *snapshot.Node) (order int) {
	p.guard("Ranker", func() { order = p.Ranker.Compare(Candidate{s, a}, Candidate{s, b}) })
	return order
}

func (p *plugins) veto(name string) (veto fit.Veto) {
	c, plugin := p.Constraints[name], fmt.Sprintf("Constraint %q", name)
	p.guard(plugin, func() {
		podLabels, nodeLabels := c.Reads()
		veto.PodLabels, veto.NodeLabels = slices.Clone(podLabels), slices.Clone(nodeLabels)
	})
	veto.Refusal = func(pod, node map[string]string) string {
		v := Refuse("it failed")
		p.guard(plugin, func() { v = c.Permits(pod, node) })
		if v.Allowed() {
			return ""
		}
		return fmt.Sprintf("node(s) were refused by constraint %s: %s", name, v.Reason())
	}
	return veto
}
