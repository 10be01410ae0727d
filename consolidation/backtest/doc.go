// Package backtest runs the planner and the executor over changing load, offline, and says what that costs.
//
// [Run] plays a cluster in ticks of half a minute. Workloads scale and roll out as a [Load] says, which [Model]
// makes up or [ReadLoad] reads. The model of kube-scheduler places their pods, which are ready a tick later. Launches
// take time and come up as their cheapest offering, drains obey PodDisruptionBudgets, and nodes expire.
// The same arguments give the same result.
//
// To hold each plan to the invariants of package plantest, set Options.Executor.Audit to plantest.Audit().
//
// The package compiles no k8s.io package.
package backtest
