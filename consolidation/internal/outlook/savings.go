package outlook

import (
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/command"
	"github.com/dovetail/dovetail/consolidation/internal/market"
)

// Under commitments, what a command saves depends on the others, and any subset of those may run. It is judged by the least.

// Worth returns the least that an effect takes off the bill.
func (o *Outlook) Worth(e command.Effect) market.Money { return e.Savings(o.Snapshot.Bill, o.span) }

// Savings is for the command's cheapest launches.
func (o *Outlook) Savings(c *command.Command) market.Money { return o.Worth(c.Best()) }

// WorstSavings is for its dearest.
func (o *Outlook) WorstSavings(c *command.Command) market.Money { return o.Worth(c.Worst()) }

// spanWith returns the span with a command entered, or with sign -1 taken out.
func (o *Outlook) spanWith(s market.Span, c *command.Command, sign int) market.Span {
	if !o.Snapshot.Bill.Committed() {
		return s
	}
	return s.Plus(c.Reach(), sign)
}

// lessens returns the test for one of the commands that would save less beside c, or nil if none can.
func (o *Outlook) lessens(c *command.Command) func(*command.Command) bool {
	wider := o.spanWith(o.span, c, 1)
	if slices.Equal(wider.Low, o.span.Low) && slices.Equal(wider.High, o.span.High) {
		return nil
	}
	return func(other *command.Command) bool {
		b, before, after := o.Snapshot.Bill, o.spanWith(o.span, other, -1), o.spanWith(wider, other, -1)
		return slices.ContainsFunc([]command.Effect{other.Best(), other.Worst()}, func(e command.Effect) bool {
			return e.Savings(b, after) < e.Savings(b, before)
		})
	}
}

// InTurn returns what each command takes off the bill if they run in order, with their best or their worst effect.
func (o *Outlook) InTurn(effect func(*command.Command) command.Effect) map[*command.Command]market.Money {
	savings, after := map[*command.Command]market.Money{}, o.Snapshot.Usage
	for _, c := range o.tally.commands {
		e := effect(c)
		savings[c], after = e.Savings(o.Snapshot.Bill, market.At(after)), after.Plus(e.Usage, 1)
	}
	return savings
}

// Usage returns what is left to cover once they all have.
func (o *Outlook) Usage() market.Usage { return o.span.Planned }

// MostUsage returns the most that there can be to cover.
func (o *Outlook) MostUsage() market.Usage { return o.span.High }
