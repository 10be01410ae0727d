// Package pack looks for the cheapest way to hold a cluster's pods, with few evictions.
//
// Nodes go whole, with all their pods, so what it decides is which nodes to
// remove together, and what to launch for them. It takes four steps:
//
//  1. A small linear program prices each resource (prices.go). That gives each pod
//     a value, and each node a waste: its price less the value of its pods.
//     Wastes add up to the distance from [LowerBound].
//  2. The nodes that are good enough to keep once they are full are the target.
//     The others are leaving (target.go).
//  3. Around each leaving node, a local search (walk.go) looks for the set of nodes whose
//     pods best fill the target's holes (holes.go) and a few new nodes (cover.go).
//     Among a few nodes, every set is tried (enumerate.go).
//  4. A large cluster is cut into shards, which are searched side by side (shard.go).
//
// The result is only a proposal. The package knows nothing of Kubernetes: it
// asks package fit where a pod may go, and the caller's [Rules] what may be bought.
//
// A figure beside a constant is the change in the final cost, or the evictions, of a simulation.
// Unless it names one, it is the mean over seven shapes of 200 modelled nodes (web, spot, pools, zones, tight,
// openb and dlrm), in 14 runs or more. Luck moves that mean by up to 0.3%, and one run by 1%, or on spot by 3%.
package pack
