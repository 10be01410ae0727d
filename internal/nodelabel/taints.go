package nodelabel

import (
	"slices"
	"strings"

	"github.com/dovetail/dovetail/nodepool"
)

// The beginnings of keys that anyone may add to, to say what kind of taint it is.
const (
	StartupTaintPrefix = "startup-taint.cluster-autoscaler.kubernetes.io/"
	StateTaintPrefix   = "status-taint.cluster-autoscaler.kubernetes.io/"
)

// StartupTaint reports whether a taint with the key is one that a node has until it has started.
func StartupTaint(key string) bool {
	return startsWithAny(key, StartupTaintPrefix, "ignore-taint.cluster-autoscaler.kubernetes.io/", "readiness.k8s.io/",
		"node.kubernetes.io/not-ready", "node.cloudprovider.kubernetes.io/uninitialized", "karpenter.sh/unregistered")
}

// StateTaint reports whether a taint with the key tells of one node's state, and not of what its pool is for.
func StateTaint(key string) bool {
	return startsWithAny(key, StateTaintPrefix, "node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "dovetail/",
		"DeletionCandidateOfClusterAutoscaler", nodepool.TaintToBeDeleted, nodepool.TaintDisrupted)
}

func startsWithAny(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
