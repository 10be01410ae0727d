// Package kube connects the planner to Kubernetes.
//
// Inward, a [Reader] turns the files that kubectl prints, or the typed [Objects]
// of a controller's informers, into a [consolidation.Cluster]. Both take one path,
// so they cannot disagree. A [Cache] keeps what has not changed since the last read.
//
// Outward, [NodeClaim] turns a replacement into the
// object that launches it, [NodePoolManifest] a pool into its manifest, and
// [WriteSnapshot] a cluster into a file, which [Anonymize] makes fit to share.
//
// [Manifests] finds the NodePools of a repository, to be checked before they are applied.
//
// An error for which the input is to blame, unlike one of I/O, holds a *scheduling.InputError.
//
// The package has no client and makes no calls. Its subpackage live lists a running cluster.
package kube
