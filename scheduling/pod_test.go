package scheduling_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/scheduling"
)

func TestNeedsHome(t *testing.T) {
	owned := func(kind string) scheduling.Owner { return scheduling.Owner{Kind: kind, Name: "x"} }
	for name, c := range map[string]struct {
		pod  scheduling.Pod
		want bool
	}{
		"bare":                    {scheduling.Pod{}, true},
		"DaemonSet":               {scheduling.Pod{Owner: owned(scheduling.KindDaemonSet)}, false},
		"mirror":                  {scheduling.Pod{Owner: owned(scheduling.KindNode)}, false},
		"succeeded":               {scheduling.Pod{Phase: scheduling.Succeeded}, false},
		"failed StatefulSet":      {scheduling.Pod{Phase: scheduling.Failed, Owner: owned(scheduling.KindStatefulSet)}, false},
		"terminating":             {scheduling.Pod{Terminating: true, Owner: owned(scheduling.KindReplicaSet)}, false},
		"terminating StatefulSet": {scheduling.Pod{Terminating: true, Owner: owned(scheduling.KindStatefulSet)}, true},
	} {
		assert.Equal(t, c.want, c.pod.NeedsHome(), name)
	}
}

func TestTolerates(t *testing.T) {
	taint := scheduling.Taint{Key: "team", Value: "ml", Effect: scheduling.NoSchedule}
	for toleration, want := range map[scheduling.Toleration]bool{
		{Exists: true}:              true,
		{Key: "team", Exists: true}: true,
		{Key: "team", Value: "ml"}:  true,
		{}:                          false,
		{Key: "team"}:               false,
		{Key: "gpu", Exists: true}:  false,
		{Key: "team", Value: "ml", Effect: scheduling.NoExecute}: false,
	} {
		pod := scheduling.Pod{Tolerations: []scheduling.Toleration{{Key: "other"}, toleration}}
		assert.Equal(t, want, pod.Tolerates(taint), "%+v", toleration)
	}
}

func TestSelects(t *testing.T) {
	node := scheduling.Node{Name: "n", Labels: map[string]string{"k": "a"}}
	labelled := func(value string) scheduling.Requirements { return scheduling.Requirements{req(scheduling.In, value)} }
	named := scheduling.Requirements{{Key: scheduling.FieldNodeName, Operator: scheduling.In, Values: []string{"n"}}}
	for name, c := range map[string]struct {
		pod  scheduling.Pod
		want bool
	}{
		"no rules":                     {scheduling.Pod{}, true},
		"an empty value is not absent": {scheduling.Pod{NodeSelector: map[string]string{"other": ""}}, false},
		"any term":                     {scheduling.Pod{NodeAffinity: scheduling.NodeAffinity{{MatchExpressions: labelled("b")}, {MatchExpressions: labelled("a")}}}, true},
		"an empty term":                {scheduling.Pod{NodeAffinity: scheduling.NodeAffinity{{}}}, false},
		"by name":                      {scheduling.Pod{NodeAffinity: scheduling.NodeAffinity{{MatchFields: named}}}, true},
		"name and labels":              {scheduling.Pod{NodeAffinity: scheduling.NodeAffinity{{MatchFields: named, MatchExpressions: labelled("b")}}}, false},
		"selector and affinity":        {scheduling.Pod{NodeSelector: map[string]string{"k": "b"}, NodeAffinity: scheduling.NodeAffinity{{MatchFields: named}}}, false},
	} {
		assert.Equal(t, c.want, c.pod.Selects(&node), name)
	}
}

func TestAnEmptySelectorPicksAllAndANilOneNone(t *testing.T) {
	var none *scheduling.Selector
	assert.False(t, none.Matches(nil))
	assert.True(t, (&scheduling.Selector{}).Matches(nil))
}

func TestPodValidateNamesTheField(t *testing.T) {
	comparing := &scheduling.Selector{MatchExpressions: scheduling.Requirements{req(scheduling.Gt, "1")}}
	for want, pod := range map[string]scheduling.Pod{
		"unreadable": {Invalid: "unreadable"},
		"resources.requests.cpu: -1m is not between 0": {Requests: scheduling.Resources{scheduling.CPU: -1, scheduling.Memory: -1}},
		"resources.requests.memory: ":                  {Requests: scheduling.Resources{scheduling.Memory: scheduling.MaxAmount + 1}},
		"nodeSelectorTerms[0].matchExpressions[0].operator: Gte is valid in a NodePool only": {
			NodeAffinity: scheduling.NodeAffinity{{MatchExpressions: scheduling.Requirements{req(scheduling.Gte, "1")}}},
		},
		"spec.volumes[0].nodeAffinity[0].matchFields[0].key: ": {
			Volumes: []scheduling.Volume{{NodeAffinity: scheduling.NodeAffinity{{MatchFields: scheduling.Requirements{req(scheduling.In, "a")}}}}},
		},
		"spec.tolerations[1].effect: ":                                   {Tolerations: []scheduling.Toleration{{}, {Effect: "Never"}}},
		"spec.affinity.podAffinity[0].topologyKey: is empty":             {Affinity: []scheduling.PodAffinityTerm{{}}},
		"podAntiAffinity[0].labelSelector.matchExpressions[0].operator:": {AntiAffinity: []scheduling.PodAffinityTerm{{TopologyKey: "k", Selector: comparing}}},
		"spec.topologySpreadConstraints[0].maxSkew: 0 is less than 1":    {Spread: []scheduling.SpreadConstraint{{TopologyKey: "k"}}},
	} {
		assert.ErrorContains(t, pod.Validate(), want)
	}

	valid := scheduling.Pod{Requests: scheduling.Resources{scheduling.CPU: 1}, Spread: []scheduling.SpreadConstraint{{TopologyKey: "k", MaxSkew: 1}}}
	require.NoError(t, valid.Validate())
	assert.Zero(t, testing.AllocsPerRun(10, func() { _ = valid.Validate() }))
}

func TestPodDisruptionBudgetStatus(t *testing.T) {
	for _, c := range []struct {
		minAvailable, maxUnavailable    string
		pods, healthy, desired, allowed int
	}{
		{"2", "", 3, 3, 2, 1}, {"2", "", 3, 1, 2, 0}, {"50%", "", 7, 7, 4, 3}, {"100%", "", 3, 3, 3, 0}, {"0", "", 0, 0, 0, 0},
		{"", "1", 3, 3, 2, 1}, {"", "1", 3, 2, 2, 0}, {"", "10%", 3, 3, 2, 1}, {"", "0", 3, 3, 3, 0}, {"", "9", 3, 3, 0, 3},
		{"", "", 3, 3, 0, 0},
	} {
		budget := scheduling.PodDisruptionBudget{MinAvailable: c.minAvailable, MaxUnavailable: c.maxUnavailable}
		status, err := budget.StatusFor(c.pods, c.healthy)
		require.NoError(t, err)
		assert.Equal(t, scheduling.PodDisruptionBudgetStatus{DisruptionsAllowed: c.allowed, CurrentHealthy: c.healthy, DesiredHealthy: c.desired}, status, "%+v", c)
	}
}

func TestPodDisruptionBudgetValidateNamesTheField(t *testing.T) {
	for want, budget := range map[string]scheduling.PodDisruptionBudget{
		"are both set":                       {MinAvailable: "1", MaxUnavailable: "1"},
		"spec.minAvailable: ":                {MinAvailable: "most"},
		"spec.maxUnavailable: ":              {MaxUnavailable: "120%"},
		"spec.selector.matchExpressions[0].": {Selector: &scheduling.Selector{MatchExpressions: scheduling.Requirements{req(scheduling.In)}}},
		"status: ":                           {Status: &scheduling.PodDisruptionBudgetStatus{DisruptionsAllowed: -1}},
	} {
		assert.ErrorContains(t, budget.Validate(), want)
	}
}
