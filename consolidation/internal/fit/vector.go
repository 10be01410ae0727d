package fit

import "slices"

// The dimensions that every Vector starts with.
const (
	CPU = iota
	Memory
	Slots
)

// Vector holds an amount of each of a Model's resources.
type Vector []int64

// Holds reports whether room v has what need asks for. As in kube-scheduler,
// a resource that is overcommitted does not matter unless it is asked for.
func (v Vector) Holds(need Vector) bool {
	v = v[:len(need)]
	for d, want := range need {
		if want > v[d] && want > 0 {
			return false
		}
	}
	return true
}

// Add adds w to v.
func (v Vector) Add(w Vector) {
	v = v[:len(w)]
	for d, amount := range w {
		v[d] += amount
	}
}

// Subtract takes w from v.
func (v Vector) Subtract(w Vector) {
	v = v[:len(w)]
	for d, amount := range w {
		v[d] -= amount
	}
}

// RaiseTo makes v at least w in every dimension.
func (v Vector) RaiseTo(w Vector) {
	for d, amount := range w {
		v[d] = max(v[d], amount)
	}
}

// LowerTo makes v at most w in every dimension.
func (v Vector) LowerTo(w Vector) {
	for d, amount := range w {
		v[d] = min(v[d], amount)
	}
}

// Boundless returns a room that holds anything.
func (m *Model) Boundless() Vector {
	return slices.Repeat(Vector{1 << 61}, len(m.resources))
}

// Demand returns what the pods ask for together.
func (m *Model) Demand(pods []PodID) Vector {
	sum := make(Vector, len(m.resources))
	for _, p := range pods {
		sum.Add(m.Requests(p))
	}
	return sum
}
