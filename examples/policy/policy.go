package main

import (
	"time"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
)

const (
	opens, closes = 9, 17 // hours, UTC
	minSaving     = 0.05  // per hour, for each pod evicted
)

func businessHours(now time.Time) bool {
	now = now.UTC()
	return now.Weekday() != time.Saturday && now.Weekday() != time.Sunday && now.Hour() >= opens && now.Hour() < closes
}

// offHours evicts no pod during business hours. Empty nodes may go at any time.
func offHours(node consolidation.Candidate, method consolidation.Method) consolidation.Verdict {
	if method != consolidation.MethodEmpty && businessHours(node.Now()) {
		return consolidation.Refuse("pods are not moved from %d:00 to %d:00 UTC on weekdays", opens, closes)
	}
	return consolidation.Allow()
}

// worthwhile wants a saving for every pod that a command evicts.
func worthwhile(p consolidation.Proposal) consolidation.Verdict {
	if least := minSaving * float64(p.Evictions()); p.Savings() < least {
		return consolidation.Refuse("it saves %.2f an hour, and %d evictions need %.2f", p.Savings(), p.Evictions(), least)
	}
	return consolidation.Allow()
}

// options registers the policy under the name that pools use for it.
func options() consolidation.Options {
	return consolidation.Options{Policies: map[nodepool.PolicyName]consolidation.Policy{
		"OffHours": consolidation.PolicyFuncs{AllowsFunc: offHours, WorthFunc: worthwhile},
	}}
}
