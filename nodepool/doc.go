// Package nodepool describes what the operator allows: which nodes may be
// launched, and when and how fast they may be disrupted. It follows Karpenter's
// NodePool and NodeClaim API, and the zero value of a field is that API's default.
package nodepool
