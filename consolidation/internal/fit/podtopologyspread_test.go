package fit

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/scheduling"
)

// spreading is a web pod with a skew of 1 over zones.
func spreading(changes ...func(*scheduling.SpreadConstraint)) scheduling.Pod {
	p := podOf("web")
	p.Spread = []scheduling.SpreadConstraint{{TopologyKey: zone, MaxSkew: 1, Selector: app("web")}}
	for _, change := range changes {
		change(&p.Spread[0])
	}
	return p
}

func TestSpread(t *testing.T) {
	type constraint = scheduling.SpreadConstraint
	in := threeNodes(on("a1", podOf("web")), on("a1", podOf("web")), on("b1", podOf("web")))
	for name, test := range map[string]struct {
		change func(*constraint)
		want   []Rule
	}{
		"over zones":             {func(*constraint) {}, []Rule{Spread, Spread, None}},
		"over hosts":             {func(c *constraint) { c.TopologyKey = hostname }, []Rule{Spread, None, Spread}},
		"a wider skew":           {func(c *constraint) { c.MaxSkew = 2 }, []Rule{None, None, None}},
		"just enough domains":    {func(c *constraint) { c.MinDomains = 2 }, []Rule{Spread, Spread, None}},
		"too few domains":        {func(c *constraint) { c.MinDomains = 3 }, []Rule{Spread, Spread, Spread}},
		"a label that none has":  {func(c *constraint) { c.TopologyKey = "rack" }, []Rule{Spread, Spread, Spread}},
		"ScheduleAnyway":         {func(c *constraint) { c.ScheduleAnyway = true }, []Rule{None, None, None}},
		"an empty selector":      {func(c *constraint) { c.Selector = &scheduling.Selector{} }, []Rule{None, None, None}},
		"only by matchLabelKeys": {func(c *constraint) { c.Selector, c.MatchLabelKeys = &scheduling.Selector{}, []string{"app"} }, []Rule{Spread, Spread, None}},
	} {
		assert.Equal(t, test.want, judge(in, spreading(test.change)), name)
	}

	outsider := spreading()
	outsider.Labels = nil
	assert.Equal(t, []Rule{None, None, None}, judge(in, outsider), "a pod outside its own selector adds nothing")
}

func TestSpreadOverlooksTerminatingPodsButNotTheirSuccessors(t *testing.T) {
	leaving := podOf("web")
	leaving.Terminating = true
	s, p := withPending(threeNodes(on("a1", leaving)), spreading())
	assert.Equal(t, []Rule{None, None, None}, verdicts(s, p))
	s.Lift(0)
	s.Place(0, 1)
	assert.Equal(t, []Rule{Spread, Spread, None}, verdicts(s, p))
}

func TestSpreadNodePolicies(t *testing.T) {
	in := threeNodes(on("a1", podOf("web")))
	honouring, ignoring := spreading(), spreading(func(c *scheduling.SpreadConstraint) { c.IgnoreNodeAffinity = true })
	honouring.NodeSelector, ignoring.NodeSelector = labels{zone: "a"}, labels{zone: "a"}
	assert.Equal(t, []Rule{None, None, NodeAffinity}, judge(in, honouring))
	assert.Equal(t, []Rule{Spread, Spread, NodeAffinity}, judge(in, ignoring))

	in.Nodes[2].Taints = []scheduling.Taint{{Key: "closed", Effect: scheduling.NoSchedule}}
	assert.Equal(t, []Rule{Spread, Spread, Taint}, judge(in, spreading()))
	assert.Equal(t, []Rule{None, None, Taint}, judge(in, spreading(func(c *scheduling.SpreadConstraint) { c.HonorTaints = true })))
}

func TestNoChangeMeetsASpreadByRemovingAZone(t *testing.T) {
	s := Compile(named(threeNodes(on("a1", spreading()), on("b1", spreading()))))
	refused, why := s.Verify(&Change{Nodes: []NodeID{2}, Moves: []Move{{Pod: 1, To: ToNode(1)}}})
	assert.Equal(t, PodID(1), refused.Pod)
	assert.Equal(t, Spread, why.Rule)
}

func TestAChangeMustStillHoldOnceItsNodesAreGone(t *testing.T) {
	p := spreading(func(c *scheduling.SpreadConstraint) { c.TopologyKey, c.MinDomains = hostname, 3 })
	p.Labels = nil // so that the emptied node, at 0, is no obstacle in itself
	agent := podOf("web")
	agent.Owner = scheduling.Owner{Kind: scheduling.KindNode}
	s := Compile(named(threeNodes(on("a1", agent), on("a1", agent), on("a2", agent), on("b1", agent), on("b1", p))))
	change := &Change{Nodes: []NodeID{2}, Moves: []Move{{Pod: 4, To: ToNode(0)}}}
	_, why := s.Verify(change)
	assert.Equal(t, Spread, why.Rule, "two domains are fewer than minDomains")
	s.Prepare(change)
	assert.True(t, s.Fits(4, 0), "while the third is still there")
}
