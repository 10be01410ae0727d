package scheduling_test

import (
	"math"
	"strconv"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/scheduling"
)

func req(operator scheduling.Operator, values ...string) scheduling.Requirement {
	return scheduling.Requirement{Key: "k", Operator: operator, Values: values}
}

func atLeast(minValues int, r scheduling.Requirement) scheduling.Requirement {
	r.MinValues = minValues
	return r
}

func TestRequirementMatches(t *testing.T) {
	for _, c := range []struct {
		requirement scheduling.Requirement
		values      []string
		absent      bool
	}{
		{req(scheduling.In, "a", ""), []string{"", "a"}, false},
		{req(scheduling.NotIn, "a", "5"), []string{"", "4", "6"}, true},
		{req(scheduling.Exists), []string{"", "a", "4", "5", "6"}, false},
		{req(scheduling.DoesNotExist), nil, true},
		{req(scheduling.Gt, "5"), []string{"6"}, false},
		{req(scheduling.Gte, "5"), []string{"5", "6"}, false},
		{req(scheduling.Lt, "5"), []string{"4"}, false},
		{req(scheduling.Lte, "5"), []string{"4", "5"}, false},
		{req(scheduling.Gt, "x"), nil, false},
		{req(scheduling.Gt, "1", "2"), nil, false},
		{req("Near", "5"), nil, false},
	} {
		matched := lo.Filter([]string{"", "a", "4", "5", "6"}, func(v string, _ int) bool { return c.requirement.Matches(map[string]string{"k": v}) })
		assert.ElementsMatch(t, c.values, matched, c.requirement.String())
		assert.Equal(t, c.absent, c.requirement.Matches(nil), c.requirement.String())
	}
}

func TestRequirementValidate(t *testing.T) {
	for want, r := range map[string]scheduling.Requirement{
		"key: is empty":                          {Operator: scheduling.Exists},
		`operator: "in" is not In`:               req("in", "a"),
		"values: In needs at least one value":    req(scheduling.In),
		"values: Gt needs exactly one integer":   req(scheduling.Gt, "9223372036854775808"),
		"minValues: -1 is negative":              atLeast(-1, req(scheduling.Exists)),
		"minValues: 2 is more than the 1 listed": atLeast(2, req(scheduling.In, "a")),
	} {
		assert.ErrorContains(t, r.Validate(), want)
	}
	assert.NoError(t, atLeast(2, req(scheduling.Exists)).Validate())
}

var requirementLists = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) scheduling.Requirement {
	operator := rapid.SampledFrom([]scheduling.Operator{
		scheduling.In, scheduling.NotIn, scheduling.NotIn, scheduling.Exists, scheduling.DoesNotExist, scheduling.Gt, scheduling.Gte, scheduling.Lt, scheduling.Lte,
	}).Draw(t, "operator")
	if operator == scheduling.In || operator == scheduling.NotIn {
		return req(operator, rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "-1", "0", "1", "2", "3"}), 1, 5).Draw(t, "values")...)
	}
	return req(operator, strconv.Itoa(rapid.IntRange(-2, 4).Draw(t, "bound")))
}), 0, 4)

func TestAllowedAgreesWithMatchingEachValue(t *testing.T) {
	// Only a set without end reaches the first two.
	universe := []string{"-100", "100", "a", "b", "-3", "-2", "-1", "0", "1", "2", "3", "4", "5"}
	rapid.Check(t, func(t *rapid.T) {
		requirements := scheduling.Requirements(requirementLists.Draw(t, "requirements"))
		matches := func(value string, _ int) bool { return requirements.Matches(map[string]string{"k": value}) }
		members, set := lo.Filter(universe, matches), requirements.Allowed("k")

		require.Equal(t, members, lo.Filter(universe, func(v string, _ int) bool { return set.Has(v) }))
		require.Equal(t, !requirements.Matches(nil), set.Required())
		require.Equal(t, lo.Ternary(lo.Some(members, universe[:2]), math.MaxInt32, len(members)), set.Len())
		value, ok := set.Pick()
		require.Equal(t, len(members) > 0, ok)
		require.True(t, !ok || matches(value, 0), "picked %q", value)
		require.Equal(t, len(members) > 0 || requirements.Matches(nil), requirements.CheckSatisfiable() == nil)
	})
}

func TestAllowedAtTheEndsOfInt64(t *testing.T) {
	const largest, smallest = "9223372036854775807", "-9223372036854775808"
	for _, c := range []struct {
		requirements scheduling.Requirements
		length       int
		pick         string
	}{
		{scheduling.Requirements{req(scheduling.Gt, largest)}, 0, ""},
		{scheduling.Requirements{req(scheduling.Lt, smallest)}, 0, ""},
		{scheduling.Requirements{req(scheduling.Gte, largest)}, 1, largest},
		{scheduling.Requirements{req(scheduling.Lte, smallest)}, 1, smallest},
		{scheduling.Requirements{req(scheduling.Gte, largest), req(scheduling.NotIn, largest)}, 0, ""},
		{scheduling.Requirements{req(scheduling.Gte, smallest), req(scheduling.Lte, largest)}, math.MaxInt32, "0"},
	} {
		set := c.requirements.Allowed("k")
		pick, _ := set.Pick()
		assert.Equal(t, c.length, set.Len(), "%v", c.requirements)
		assert.Equal(t, c.pick, pick, "%v", c.requirements)
	}
}

func TestAllowedLeavesItsRequirementsAlone(t *testing.T) {
	requirements := scheduling.Requirements{req(scheduling.In, "b", "a", "c"), req(scheduling.NotIn, "b")}
	assert.Equal(t, 2, requirements.Allowed("k").Len())
	assert.Equal(t, []string{"b", "a", "c"}, requirements[0].Values)
}

func TestMinValuesCountsWhatAllRequirementsLeave(t *testing.T) {
	three := atLeast(3, req(scheduling.In, "1", "2", "3", "4"))
	assert.NoError(t, scheduling.Requirements{three, req(scheduling.Gt, "1")}.CheckSatisfiable())
	for _, requirements := range []scheduling.Requirements{{three, req(scheduling.Gt, "2")}, {atLeast(3, req(scheduling.In, "a", "a", "b"))}} {
		assert.EqualError(t, requirements.CheckSatisfiable(), "k needs 3 values (minValues), and its requirements leave 2")
	}
}
