// Package fit answers one question fast: does this pod fit on that node?
//
// A [Compiler] turns a cluster into a read-only [Model]. Pods that the scheduler
// cannot tell apart become one class, and nodes that no selector or taint can
// tell apart become one kind, so whatever never changes is decided once per
// class and kind. Spread, affinity and host ports become counters of pods per
// topology domain.
//
// A [State] says where the pods are. It changes in place and rolls back from an
// undo log, so a what-if costs what it moves. Each of kube-scheduler's filters
// has a file, named as upstream names the plug-in; score.go and [Scheduler]
// predict that scheduler's choices. Under the race detector or the build tag
// "invariants", audit.go recounts the state after rollbacks.
//
// Every ID is assigned in an order that depends on names alone, so no result
// depends on the order of the input. The package knows nothing of prices.
package fit
