// Package plantest tests code that embeds or extends the planner.
//
// [Check] plans many generated clusters with your options, and holds each plan
// to the [Invariants]. They are a second, slow and plain statement of the rules,
// which shares only the names of labels and taints with the planner. [Clusters] is the generator, and
// [Builder] writes a cluster by hand in a few lines.
package plantest
