package fit

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/scheduling"
)

func TestPodAffinity(t *testing.T) {
	needing := func(topologyKey string, apps ...string) scheduling.Pod {
		p := podOf("web")
		p.Affinity = terms(topologyKey, apps...)
		return p
	}
	in := threeNodes(on("a1", podOf("db")), on("a1", podOf("cache")))
	assert.Equal(t, []Rule{None, PodAffinity, PodAffinity}, judge(in, needing(hostname, "db")))
	assert.Equal(t, []Rule{None, None, PodAffinity}, judge(in, needing(zone, "db")))
	assert.Equal(t, []Rule{PodAffinity, PodAffinity, PodAffinity}, judge(in, needing(zone, "db", "cache")), "one pod must meet all the terms")

	delete(in.Nodes[1].Labels, zone)
	assert.Equal(t, []Rule{None, PodAffinity, None}, judge(in, needing(zone, "web")), "the first of a group needs only the label")
	in.Pods = append(in.Pods, on("b1", podOf("web")))
	assert.Equal(t, []Rule{PodAffinity, PodAffinity, None}, judge(in, needing(zone, "web")))
}

func TestAntiAffinityHoldsInBothDirections(t *testing.T) {
	loner := podOf("db")
	loner.AntiAffinity = terms(zone, "web")
	assert.Equal(t, []Rule{PodAntiAffinity, PodAntiAffinity, None}, judge(threeNodes(on("a1", podOf("web"))), loner))
	assert.Equal(t, []Rule{ExistingAntiAffinity, ExistingAntiAffinity, None}, judge(threeNodes(on("a1", loner)), podOf("web")))
}

func TestADaemonSetPodRepelsUntilItsNodeIsGone(t *testing.T) {
	daemon := scheduling.Pod{Owner: scheduling.Owner{Kind: scheduling.KindDaemonSet, Name: "agent"}, AntiAffinity: terms(zone, "web")}
	s, p := withPending(threeNodes(on("a1", daemon)), podOf("web"))
	s.Drain(0)
	assert.Equal(t, []Rule{Draining, ExistingAntiAffinity, None}, verdicts(s, p))
	s.Remove(0)
	assert.Equal(t, []Rule{Draining, None, None}, verdicts(s, p))
}

func TestWhichPodsATermPicks(t *testing.T) {
	web := func(namespace, revision string) scheduling.Pod {
		return scheduling.Pod{Namespace: namespace, Labels: labels{"app": "web", "revision": revision}}
	}
	in := threeNodes(on("a1", web("own", "1")), on("a2", web("listed", "2")), on("b1", web("unlisted", "1")))
	in.Namespaces = []scheduling.Namespace{{Name: "listed", Labels: labels{"team": "x"}}}
	type term = scheduling.PodAffinityTerm
	const picked = PodAntiAffinity
	for name, test := range map[string]struct {
		term term
		want []Rule
	}{
		"its own namespace":    {term{}, []Rule{picked, None, None}},
		"a list in its place":  {term{Namespaces: []string{"listed"}}, []Rule{None, picked, None}},
		"all namespaces":       {term{NamespaceSelector: &scheduling.Selector{}}, []Rule{picked, picked, picked}},
		"a list and a label":   {term{Namespaces: []string{"own"}, NamespaceSelector: &scheduling.Selector{MatchLabels: labels{"team": "x"}}}, []Rule{picked, picked, None}},
		"the name as a label":  {term{NamespaceSelector: &scheduling.Selector{MatchLabels: labels{labelNamespaceName: "unlisted"}}}, []Rule{None, None, picked}},
		"matchLabelKeys":       {term{NamespaceSelector: &scheduling.Selector{}, MatchLabelKeys: []string{"revision"}}, []Rule{picked, None, picked}},
		"mismatchLabelKeys":    {term{NamespaceSelector: &scheduling.Selector{}, MismatchLabelKeys: []string{"revision"}}, []Rule{None, picked, None}},
		"a key that pods lack": {term{MismatchLabelKeys: []string{"absent"}}, []Rule{picked, None, None}},
	} {
		p := web("own", "1")
		test.term.TopologyKey, test.term.Selector = hostname, app("web")
		p.AntiAffinity = []term{test.term}
		assert.Equal(t, test.want, judge(in, p), name)
	}
}
