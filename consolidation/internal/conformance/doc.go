// Package conformance holds tests alone. They put the same generated Kubernetes
// objects before a real kube-scheduler and before consolidation/kube with
// internal/fit, and compare the answers. docs/scheduler.md describes them.
package conformance
