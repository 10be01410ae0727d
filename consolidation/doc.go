// Package consolidation plans which nodes of a cluster to delete or replace,
// with what, and says why every other node stays.
//
// [Planner.Plan] is a pure function of a [Cluster]. Searches and plug-ins only
// propose: every command passes one gate before it enters a plan, and
// [Planner.Validate] is that gate on a fresh snapshot. [Simulate] plans and
// applies until nothing is left to gain.
package consolidation
