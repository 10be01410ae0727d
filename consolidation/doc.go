// Package consolidation plans which nodes of a cluster to delete or replace,
// with what, and says why every other node stays.
//
// [Planner.Plan] is a pure function of a [Cluster]. Searches and plug-ins only
// propose: one gate checks every command, and [Planner.ValidateAll] and
// [Planner.ValidateDrain] repeat that check when it is time to act. [Simulate] plans and applies until nothing is
// left to gain.
//
// For operators, [Planner.Explain] says all that keeps a node, [Planner.Advise]
// what to change, and [Lint] what is wrong with a NodePool. To extend the planner,
// give [Options] a [Policy], [Search], [Ranker] or [Constraint].
package consolidation
