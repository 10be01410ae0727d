// Package invariants switches on the engine's costly checks of itself.
// Code under "if invariants.Enabled" is compiled out of an ordinary build.
package invariants
