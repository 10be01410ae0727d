// Package manifest turns a cluster into Kubernetes JSON, and compiles no k8s.io package for it.
//
// Its structs are the part of each Kubernetes kind that the planner uses. The
// snapshot reader decodes into the same structs, which is what their decode tags
// are for. Quantities, times and durations stay text here, so that a bad one is
// a fault of one field, and not of the file.
package manifest
