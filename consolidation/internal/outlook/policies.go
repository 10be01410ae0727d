package outlook

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/market"
	"github.com/dovetail/dovetail/consolidation/internal/refusal"
	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
)

// Policies puts the engine's questions to all the policies of a pool.
type Policies interface {
	Allows(*Outlook, *snapshot.Node, snapshot.Method) *refusal.Refusal
	Worth(Question) Answer
	// Beyond leaves each pool only the policies that may look at the plan, and that none of these pools has. It is nil if none is left.
	Beyond([]*snapshot.Pool) Policies
}

// Question asks whether a command is worth it to one of the pools that it takes nodes from, if it saves so much at best and at worst.
type Question struct {
	Outlook     *Outlook
	Command     *command.Command
	Pool        *snapshot.Pool
	Best, Worst market.Money
}

// Answer is zero for a yes. With Keep, the no is only to the launches that fail that test.
type Answer struct {
	Why  *refusal.Refusal
	Keep func(*snapshot.Offer) bool
}

// Forbids says why the policies of the node's pool do not let the method remove it, or returns nil.
func (o *Outlook) Forbids(n *snapshot.Node, m snapshot.Method) *refusal.Refusal {
	if o.policies == nil {
		return nil
	}
	return o.policies.Allows(o, n, m)
}

func (o *Outlook) ask(c *command.Command, best, worst market.Money) (a Answer) {
	if o.policies == nil || !c.Method.Consolidates() {
		return a
	}
	for _, p := range snapshot.PoolsIn(c.Nodes) {
		if a = o.policies.Worth(Question{o, c, p, best, worst}); a.Why != nil {
			break
		}
	}
	return a
}

// Judge asks whether the command is worth it, and whether it still is if the dearest launches come up.
func (o *Outlook) Judge(c *command.Command) Answer {
	best, worst := o.Savings(c), o.WorstSavings(c)
	if a := o.ask(c, best, worst); a.Why != nil || worst == best {
		return a
	}
	return o.ask(c, worst, worst)
}

// bisections finds the least saving that the policies take to within a thousandth of the launches' range of prices.
const bisections = 10

// Narrow reports whether the policies refuse the command but might allow it with other launches, and then sets their terms in its draft.
func (o *Outlook) Narrow(c *command.Command, d *command.Draft) bool {
	if len(c.Launches) == 0 {
		return false
	}
	switch a := o.Judge(c); {
	case a.Why == nil:
		return false
	case a.Keep != nil && !lo.EveryBy(c.Launches, func(set command.LaunchSet) bool { return lo.EveryBy(set.Offers, a.Keep) }):
		d.Filters = append(slices.Clip(d.Filters), a.Keep)
		return true
	}
	refused, allowed := o.WorstSavings(c), o.Savings(c)
	if refused == allowed || o.ask(c, allowed, allowed).Why != nil {
		return false
	}
	for range bisections {
		if middle := (refused + allowed) / 2; o.ask(c, middle, middle).Why == nil {
			allowed = middle
		} else {
			refused = middle
		}
	}
	d.LeastSavings = allowed
	return true
}

// Pays applies the rules on savings.
type Pays func(*Outlook, *command.Command) *refusal.Refusal

// Spoils says why one of the commands would no longer be allowed or worth it beside this one, or returns nil.
// The policies that are asked about this command itself have had their say, unless it lessens another's saving.
func (o *Outlook) Spoils(c *command.Command, pays Pays) *refusal.Refusal {
	var unasked Policies
	if o.policies != nil {
		unasked = o.policies.Beyond(snapshot.PoolsIn(c.Nodes))
	}
	if unasked == nil && !o.Snapshot.Bill.Committed() {
		return nil
	}
	// Drift and static pools ask nobody, so whether c is the one too many may depend on which of their commands have begun.
	// A saved command is therefore held only to the others, and a new one to both.
	only := o.consolidating()
	why := only.spoils(c, unasked, pays)
	if why == nil && c.Saved == nil && only != o {
		return o.spoils(c, unasked, pays)
	}
	return why
}

func (o *Outlook) spoils(c *command.Command, unasked Policies, pays Pays) *refusal.Refusal {
	if lessened := o.lessens(c); lessened != nil {
		if other, why := o.firstSpoilt(c, lessened, o.policies, pays); why != nil {
			return refusal.New(refusal.Deferred, "it draws on the same commitment as the command on node %s, which would then save too little", other.Nodes[0].Name)
		}
	}
	// A command of this plan that was allowed without a look at the others stays allowed.
	inDoubt := func(other *command.Command) bool { return unasked != nil && (other.Saved != nil || o.seen) }
	if other, why := o.firstSpoilt(c, inDoubt, unasked, pays); why != nil {
		return refusal.New(refusal.Policy, "beside the command on node %s, %s", other.Nodes[0].Name, why.Message)
	}
	return nil
}

// consolidating returns the outlook without the commands of other methods.
func (o *Outlook) consolidating() *Outlook {
	if lo.EveryBy(o.tally.commands, func(c *command.Command) bool { return c.Method.Consolidates() }) {
		return o
	}
	only := o.Clone()
	only.seen = o.seen
	for _, c := range o.tally.commands {
		if !c.Method.Consolidates() {
			only.Withdraw(c)
		}
	}
	return only
}

// firstSpoilt returns the first of the commands in doubt that is refused only beside c, and why.
func (o *Outlook) firstSpoilt(c *command.Command, inDoubt func(*command.Command) bool, policies Policies, pays Pays) (*command.Command, *refusal.Refusal) {
	var before, after *Outlook
	for _, other := range o.tally.commands {
		// One in flight may outlast its pool, and is then refused in any case.
		if !other.Method.Consolidates() || slices.ContainsFunc(other.Nodes, func(n *snapshot.Node) bool { return n.Pool == nil }) || !inDoubt(other) {
			continue
		}
		if after == nil {
			before, after = o.Clone(), o.Clone()
			before.policies, after.policies = policies, policies
			after.Enter(c)
		}
		if why := after.refusalOf(other, pays); why != nil && before.refusalOf(other, pays) == nil {
			return other, why
		}
	}
	return nil, nil
}

// refusalOf asks about one of the commands, as if it were the last.
func (o *Outlook) refusalOf(c *command.Command, pays Pays) (why *refusal.Refusal) {
	o.Withdraw(c)
	defer o.Enter(c)
	defer o.AsSeenBy(c.Method)()
	for _, n := range c.Nodes {
		why = cmp.Or(why, o.Forbids(n, c.Method))
	}
	return cmp.Or(why, pays(o, c), o.Judge(c).Why)
}
