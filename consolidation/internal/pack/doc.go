// Package pack looks for the cheapest way to hold a cluster's pods, with few evictions.
//
// Nodes go whole, with all their pods, so what it decides is which nodes to
// remove together, and what to launch for them. It takes four steps:
//
//  1. A small linear program prices each resource (prices.go). That gives each pod
//     a value, and each node a waste: its price less the value of its pods.
//  2. An auction (auction.go) chooses the target: the nodes that stay, those
//     to buy, and the guests that each is to take. The other nodes are leaving.
//  3. A Strict pass cuts the way there into commands (follow.go), and gives
//     each pod a place where the target expects one like it (usher.go).
//  4. A Free pass takes what saving is left. A local search (walk.go) looks for sets of nodes whose pods
//     fill holes (holes.go) and a few new nodes (cover.go). Among a few nodes, every set is tried (enumerate.go).
//
// [LowerBound] says how far the result can be from the best.
//
// The result is only a proposal. The package knows nothing of Kubernetes: it
// asks package fit where a pod may go, and the caller's [Rules] what may be bought.
package pack
