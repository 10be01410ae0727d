package fit

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/scheduling"
)

func TestLabelsThatNothingReadsSplitNoClassOrKind(t *testing.T) {
	in := threeNodes(podOf("web"), podOf("db"), podOf("cache"))
	in.Preferences = IgnorePreferences // balance reads the zone
	m := Compile(named(in)).Model()
	assert.Equal(t, []int{1, 1}, []int{m.NumClasses(), m.NumKinds()})

	in.Watches, in.Scores = []Watch{{Selector: app("db")}}, true
	m = Compile(named(in)).Model()
	assert.Equal(t, []int{3, 2}, []int{m.NumClasses(), m.NumKinds()})
	assert.Equal(t, [][]int32{nil, {0}}, [][]int32{m.Watches(0), m.Watches(1)})
}

func TestAFaultyPodIsNotMistakenForItsSiblings(t *testing.T) {
	faulty := podOf("web")
	faulty.Invalid = "it could not be read"
	m := Compile(named(threeNodes(faulty, podOf("web"), faulty))).Model()
	assert.EqualError(t, m.Fault(0), faulty.Invalid)
	assert.NoError(t, m.Fault(1))
	assert.EqualError(t, m.Fault(2), faulty.Invalid)
}

func TestAFaultyPodStillRepels(t *testing.T) {
	faulty := scheduling.Pod{AntiAffinity: terms(zone, "web"), Invalid: "it could not be read"}
	assert.Equal(t, []Rule{ExistingAntiAffinity, ExistingAntiAffinity, None}, judge(threeNodes(on("a1", faulty)), podOf("web")))
}

func TestAnAbandonedCompilationReturnsNothing(t *testing.T) {
	in := threeNodes(podOf("web"))
	in.Abandon = func() bool { return true }
	assert.Nil(t, Compile(in))
}
