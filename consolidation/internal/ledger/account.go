package ledger

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/internal/words"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// account keeps what commands draw from one pool.
type account struct {
	allowed   map[nodepool.Reason]int // by its budgets, before anything is taken off
	unhealthy int                     // initialized nodes that are terminating or not ready
	planned   int                     // nodes that this plan removes
	saved     map[nodepool.Reason]int // nodes that commands from outside it remove
	// size is how many nodes it has once the commands are done, and leastSize how many if only those that shrink it are.
	size, leastSize int
	// usage is what counts against its limits. A node that is being removed still does.
	usage scheduling.Resources
	// overdrafts has an entry for each command that launches into it: by how much usage may
	// pass the limits, if that command and those before it are to start in any order.
	overdrafts []scheduling.Resources
}

// reasons are in the order in which a plan's methods run.
var reasons = []nodepool.Reason{nodepool.ReasonReplicas, nodepool.ReasonEmpty, nodepool.ReasonDrifted, nodepool.ReasonUnderutilized}

func newAccount(p *snapshot.Pool, now time.Time) account {
	a := account{allowed: map[nodepool.Reason]int{}, saved: map[nodepool.Reason]int{}, usage: scheduling.Resources{}, overdrafts: []scheduling.Resources{}}
	Charge(p, a.usage, nil, 0) // an entry for each limit, as there is after a rollback
	for _, n := range p.Nodes {
		if n.Initialized && (n.Terminating || n.NotReady) {
			a.unhealthy++
		}
		if !n.IsReplacement && !n.Terminating {
			a.size++
		}
		if !n.IsReplacement || n.Terminating { // the others come with their commands
			Charge(p, a.usage, n.Counted(), 1)
		}
	}
	a.leastSize = a.size
	initialized := lo.CountBy(p.Nodes, func(n *snapshot.Node) bool { return n.Initialized })
	for _, reason := range reasons {
		a.allowed[reason] = p.AllowedDisruptions(reason, initialized, now)
	}
	return a
}

func (a *account) enter(p *snapshot.Pool, c *command.Command, sign int) {
	for _, n := range c.Nodes {
		switch {
		case n.Pool != p || !n.Initialized:
		case c.Saved == nil:
			a.planned += sign
		case !n.NotReady:
			add(a.saved, c.Method.Reason(), sign)
		}
	}
	a.size, a.leastSize = a.size+sign*c.Growth(p), a.leastSize+sign*min(c.Growth(p), 0)
	if len(p.Limits) == 0 {
		return
	}
	for _, n := range c.Bought {
		if n.Pool == p {
			Charge(p, a.usage, n.Counted(), int64(sign))
		}
	}
	launched := scheduling.Resources{}
	for _, l := range c.Launches {
		if l.Pool == p {
			Charge(p, launched, l.Largest(), 1)
			Charge(p, a.usage, l.Largest(), int64(sign))
		}
	}
	if len(launched) > 0 && sign < 0 {
		a.overdrafts = a.overdrafts[:len(a.overdrafts)-1]
	} else if len(launched) > 0 {
		// Were it to start last, the pool must be within its limits without it, and with it but for its credit.
		overdraft := a.credit(p, c.Nodes)
		for name, most := range overdraft {
			overdraft[name] = min(most, launched[name])
		}
		a.overdrafts = append(a.overdrafts, overdraft)
	}
}

// credit returns by how much a command that removes the nodes may take the pool over its limits, until they are gone.
func (a *account) credit(p *snapshot.Pool, nodes []*snapshot.Node) scheduling.Resources {
	credit := scheduling.Resources{}
	Charge(p, credit, nil, 0)
	for _, n := range nodes {
		if n.Pool == p && !p.Static() { // there, the old node holds its slot until the new one is up
			Charge(p, credit, n.Counted(), 1)
		}
	}
	for name, most := range lo.LastOrEmpty(a.overdrafts) {
		credit[name] = min(credit[name], most)
	}
	return credit
}

// Charge adds count nodes of a capacity to usage, for the resources that the pool limits.
func Charge(p *snapshot.Pool, usage, capacity scheduling.Resources, count int64) {
	for name := range p.Limits {
		usage[name] += count * lo.Ternary(name == nodepool.Nodes, 1, min(capacity[name], scheduling.MaxAmount))
	}
}

// LimitRoom returns what is left under each of the pool's limits, for a command that removes the nodes. It fails if one is exceeded already.
func (l *Ledger) LimitRoom(p *snapshot.Pool, nodes []*snapshot.Node) (scheduling.Resources, *refusal.Refusal) {
	if len(p.Limits) == 0 {
		return nil, nil
	}
	a := &l.accounts[p.Index]
	room := a.credit(p, nodes)
	for _, name := range slices.Sorted(maps.Keys(p.Limits)) {
		if a.usage[name] > p.Limits[name] {
			return nil, refusal.New(refusal.PoolLimit, "NodePool %s is over its limit of %s %s already, at %s", p.Name,
				scheduling.FormatAmount(name, p.Limits[name]), name, scheduling.FormatAmount(name, a.usage[name]))
		}
		room[name] += min(p.Limits[name], scheduling.MaxAmount) - a.usage[name]
	}
	if most := p.MaxSize(); most != nil { // a replacement comes before its nodes go, so they give no credit
		room[nodepool.Nodes] = min(room[nodepool.Nodes], int64(*most)-a.usage[nodepool.Nodes])
	}
	return room, nil
}

// Size returns how many nodes the pool has once the commands are done.
func (l *Ledger) Size(p *snapshot.Pool) int { return l.accounts[p.Index].size }

// Spare returns how many nodes the pool can lose before it is at a group's minimum. A command
// may yet be rolled back, so its launches only make up for the nodes that it takes from the pool.
func (l *Ledger) Spare(p *snapshot.Pool) int {
	return lo.Ternary(p.MinSize() == 0, math.MaxInt32, max(l.accounts[p.Index].leastSize-p.MinSize(), 0))
}

// Planned returns how many of the pool's nodes this plan removes.
func (l *Ledger) Planned(p *snapshot.Pool) int { return l.accounts[p.Index].planned }

// BudgetIsOpen reports whether the method could remove any of the pool's nodes now, if none were going.
func (l *Ledger) BudgetIsOpen(p *snapshot.Pool, m snapshot.Method) bool {
	return l.accounts[p.Index].allowed[m.Reason()] > 0
}

// BudgetLeft returns how many more of the pool's nodes this plan may remove by the method.
func (l *Ledger) BudgetLeft(p *snapshot.Pool, m snapshot.Method) int {
	a := &l.accounts[p.Index]
	return a.allowed[m.Reason()] - a.unhealthy - a.planned - lo.Sum(lo.Values(a.saved))
}

// BudgetLeftInTurn is BudgetLeft for a saved command. Those under a larger budget may have been planned
// after it, by a later method or, once it is in flight, a later plan. They count only against that larger budget.
func (l *Ledger) BudgetLeftInTurn(p *snapshot.Pool, o *snapshot.SavedCommand) int {
	a := &l.accounts[p.Index]
	later := reasons[lo.Ternary(l.InFlight(o), 0, slices.Index(reasons, o.Method.Reason()))+1:]
	leftOf := func(reason nodepool.Reason) int {
		looser := lo.Filter(later, func(other nodepool.Reason, _ int) bool { return a.allowed[other] > a.allowed[reason] })
		return a.allowed[reason] - a.unhealthy - lo.Sum(lo.Values(lo.OmitByKeys(a.saved, looser)))
	}
	left := leftOf(o.Method.Reason())
	for _, reason := range later {
		if a.saved[reason] > 0 && a.allowed[reason] > a.allowed[o.Method.Reason()] {
			left = min(left, leftOf(reason))
		}
	}
	return left
}

// OverBudget says why the method may remove no more of the pool's nodes.
func (l *Ledger) OverBudget(p *snapshot.Pool, m snapshot.Method) *refusal.Refusal {
	a, reason := &l.accounts[p.Index], m.Reason()
	if a.allowed[reason] == 0 {
		return refusal.New(refusal.Budget, "the budgets of NodePool %s allow no %s disruptions now", p.Name, reason)
	}
	return refusal.New(refusal.Budget, "the budgets of NodePool %s allow %s at a time for %s: this plan removes %d, and %d are deleting or not ready",
		p.Name, words.Plural(a.allowed[reason], "node"), reason, a.planned, a.unhealthy+lo.Sum(lo.Values(a.saved)))
}
