package fit

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/scheduling"
)

func TestRoom(t *testing.T) {
	finished := sized(4000, 16)
	finished.Phase = scheduling.Succeeded
	terminating := sized(3000, 1)
	terminating.Terminating = true
	in := threeNodes(on("a1", terminating), on("a2", finished), on("b1", sized(0, 20)))

	assert.Equal(t, []Rule{None, None, Room}, judge(in, sized(1000, 1)), "a pod may take the last of the room")
	assert.Equal(t, []Rule{Room, None, None}, judge(in, sized(1001, 0)), "overcommitted memory matters only if it is asked for")

	in.Nodes[0].Allocatable[gpu] = 1
	assert.Equal(t, []Rule{None, Room, Room}, judge(in, scheduling.Pod{Requests: scheduling.Resources{gpu: 1}}))
}

func TestARefusalNamesEveryResourceThatIsShort(t *testing.T) {
	in := threeNodes(on("a1", sized(1, 1)))
	in.Nodes[0].Allocatable[scheduling.Pods] = 1
	s, p := withPending(in, scheduling.Pod{Requests: scheduling.Resources{scheduling.CPU: 4000, scheduling.Memory: 1, gpu: 1}})
	assert.Equal(t, Refusal{Room, []string{"Insufficient cpu", "Too many pods", "Insufficient example.com/gpu"}}, s.Refusal(p, 0))
}

func TestNodeSelectorAndAffinity(t *testing.T) {
	byName := scheduling.NodeAffinity{{MatchFields: scheduling.Requirements{{Key: scheduling.FieldNodeName, Operator: scheduling.In, Values: []string{"a2"}}}}}
	for name, test := range map[string]struct {
		pod  scheduling.Pod
		want []Rule
	}{
		"a selector":              {scheduling.Pod{NodeSelector: labels{zone: "b"}}, []Rule{NodeAffinity, NodeAffinity, None}},
		"one host of a kind":      {scheduling.Pod{NodeSelector: labels{hostname: "a1"}}, []Rule{None, NodeAffinity, NodeAffinity}},
		"all but one host":        {scheduling.Pod{NodeAffinity: nodesWith(hostname, scheduling.NotIn, "a1")}, []Rule{NodeAffinity, None, None}},
		"a name":                  {scheduling.Pod{NodeAffinity: byName}, []Rule{NodeAffinity, None, NodeAffinity}},
		"either of two terms":     {scheduling.Pod{NodeAffinity: append(nodesWith(zone, scheduling.In, "b"), byName...)}, []Rule{NodeAffinity, None, None}},
		"a selector and affinity": {scheduling.Pod{NodeSelector: labels{zone: "b"}, NodeAffinity: byName}, []Rule{NodeAffinity, NodeAffinity, NodeAffinity}},
	} {
		assert.Equal(t, test.want, judge(threeNodes(), test.pod), name)
	}
}

func TestTaintsAndCordons(t *testing.T) {
	in := threeNodes()
	in.Nodes[0].Taints = []scheduling.Taint{{Key: "team", Value: "x", Effect: scheduling.NoExecute}}
	in.Nodes[1].Taints = []scheduling.Taint{{Key: "soft", Effect: scheduling.PreferNoSchedule}}
	in.Nodes[2].Cordoned = true
	tolerating := func(t scheduling.Toleration) scheduling.Pod {
		return scheduling.Pod{Tolerations: []scheduling.Toleration{t}}
	}

	assert.Equal(t, []Rule{Taint, None, Cordon}, judge(in, tolerating(scheduling.Toleration{Key: "team", Value: "y"})))
	assert.Equal(t, []Rule{None, None, Cordon}, judge(in, tolerating(scheduling.Toleration{Key: "team", Value: "x"})))
	assert.Equal(t, []Rule{None, None, None}, judge(in, tolerating(scheduling.Toleration{Exists: true})))

	s, p := withPending(in, tolerating(scheduling.Toleration{Exists: true, Effect: scheduling.NoSchedule}))
	assert.Equal(t, []string{"node(s) had untolerated taint {team: x}"}, s.Refusal(p, 0).Reasons)
	s.Drain(1)
	assert.Equal(t, []Rule{Taint, Draining, None}, verdicts(s, p), "no toleration opens a draining node")
}

func TestHostPorts(t *testing.T) {
	holding := func(protocol, ip string) scheduling.Pod {
		return scheduling.Pod{HostPorts: []scheduling.HostPort{{Port: 80, Protocol: protocol, IP: ip}}}
	}
	in := threeNodes(on("a1", holding("", "")), on("a2", holding("TCP", "127.0.0.1")), on("b1", holding("UDP", "")))
	assert.Equal(t, []Rule{HostPort, HostPort, None}, judge(in, holding("TCP", "0.0.0.0")))
	assert.Equal(t, []Rule{HostPort, None, None}, judge(in, holding("", "127.0.0.2")))
	assert.Equal(t, []Rule{None, None, HostPort}, judge(in, holding("UDP", "127.0.0.1")))
}

func TestAVetoSeesTheLabelsThatItDeclaresAndSpeaksForItself(t *testing.T) {
	in := threeNodes()
	in.Vetoes = []Veto{{PodLabels: []string{"app"}, NodeLabels: []string{hostname}, Refusal: func(pod, node map[string]string) string {
		assert.NotContains(t, node, zone)
		if pod["app"] == "db" && node[hostname] == "a2" {
			return "no databases here"
		}
		return ""
	}}}
	assert.Equal(t, []Rule{None, None, None}, judge(in, podOf("web")))
	s, p := withPending(in, podOf("db"))
	assert.Equal(t, []Rule{None, Vetoed, None}, verdicts(s, p))
	assert.Equal(t, []string{"no databases here"}, s.Refusal(p, 1).Reasons)
}

func TestHeadroomHoldsOnlyWhileBraked(t *testing.T) {
	in := threeNodes(on("a1", sized(1, 0)), on("a2", sized(0, 12)))
	in.Headroom = func(NodeID) float64 { return 0.25 }
	s, p := withPending(in, sized(3000, 1))
	assert.Equal(t, []Rule{None, None, None}, verdicts(s, p))
	s.Brake(true)
	assert.Equal(t, []Rule{Headroom, Headroom, None}, verdicts(s, p))
}

func TestPreferencesWhileBraked(t *testing.T) {
	shy := podOf("web")
	shy.AntiAffinity = []scheduling.PodAffinityTerm{{TopologyKey: hostname, Selector: app("web"), Weight: 1}}
	moveLast := func(mode Preferences, homes ...string) []Rule {
		in := threeNodes()
		for _, home := range homes {
			in.Pods = append(in.Pods, on(home, shy))
		}
		in.Preferences = mode
		s, last := Compile(named(in)), PodID(len(homes)-1)
		s.Brake(true)
		s.Lift(last)
		return verdicts(s, last)
	}
	assert.Equal(t, []Rule{Preference, None, None}, moveLast(KeepApart, "a1", "a1", "b1"), "all would be on one node")
	assert.Equal(t, []Rule{None, None, None}, moveLast(KeepApart, "a1", "a2", "b1"), "two nodes remain")
	assert.Equal(t, []Rule{None, None, None}, moveLast(KeepApart, "a1", "a1"), "they were together before")
	assert.Equal(t, []Rule{None, None, None}, moveLast(IgnorePreferences, "a1", "b1"))
	assert.Equal(t, []Rule{Preference, Preference, None}, moveLast(RespectPreferences, "a1", "a2", "b1"))

	in := threeNodes()
	in.Preferences, in.Nodes[0].Taints = RespectPreferences, []scheduling.Taint{{Key: "soft", Effect: scheduling.PreferNoSchedule}}
	s, p := withPending(in, scheduling.Pod{NodePreferences: []scheduling.NodePreference{
		{Weight: 1, Term: nodesWith(zone, scheduling.In, "b")[0]}, {Weight: 2, Term: nodesWith(zone, scheduling.In, "a")[0]},
	}})
	s.Brake(true)
	assert.Equal(t, []Rule{Preference, None, Preference}, verdicts(s, p), "soft taints, and the heaviest node preference")
}
