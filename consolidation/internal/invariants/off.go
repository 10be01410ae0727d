//go:build !invariants && !race

package invariants

// Enabled is true under the race detector or the build tag "invariants".
const Enabled = false
