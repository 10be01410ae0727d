// Package scheduling describes what Kubernetes schedules: pods, nodes and the
// rules between them, as plain values.
//
// The zero value of every field is the ordinary case, so a literal names only
// what matters: a Node is ready, and a Pod with a NodeName is running and
// healthy. Nothing in Dovetail writes to these values, so they may share maps
// and slices.
package scheduling
