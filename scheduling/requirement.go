package scheduling

import (
	"slices"
	"strconv"
)

// Operator relates a label to the values of a Requirement.
type Operator string

// The operators. Gte and Lte are valid in a NodePool only.
const (
	In           Operator = "In"
	NotIn        Operator = "NotIn"
	Exists       Operator = "Exists"
	DoesNotExist Operator = "DoesNotExist"
	Gt           Operator = "Gt"
	Lt           Operator = "Lt"
	Gte          Operator = "Gte"
	Lte          Operator = "Lte"
)

// Requirement is a condition on one label.
type Requirement struct {
	Key      string
	Operator Operator
	Values   []string
	// MinValues is how many different values of Key a NodePool's launch must choose from.
	MinValues int
}

// Matches reports whether labels meet the requirement. A malformed requirement matches nothing.
func (r Requirement) Matches(labels map[string]string) bool {
	value, present := labels[r.Key]
	switch r.Operator {
	case In:
		return present && slices.Contains(r.Values, value)
	case NotIn:
		return !present || !slices.Contains(r.Values, value)
	case Exists:
		return present
	case DoesNotExist:
		return !present
	default:
		return present && r.compares(value)
	}
}

func (r Requirement) compares(value string) bool {
	if len(r.Values) != 1 {
		return false
	}
	have, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		return false
	}
	bound, err := strconv.ParseInt(r.Values[0], 10, 64)
	if err != nil {
		return false
	}
	return r.Operator == Gt && have > bound || r.Operator == Gte && have >= bound ||
		r.Operator == Lt && have < bound || r.Operator == Lte && have <= bound
}

// Requirements must all hold.
type Requirements []Requirement

// Matches reports whether labels meet every requirement.
func (rs Requirements) Matches(labels map[string]string) bool {
	for i := range rs {
		if !rs[i].Matches(labels) {
			return false
		}
	}
	return true
}
