package fit

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/scheduling"
)

// totals returns each node's score, less the 300 that a node without soft taints gets from kube-scheduler.
func totals(in Input, p scheduling.Pod, mostAllocated bool) []int32 {
	in.Scores = true
	s, id := withPending(in, p)
	return (&scorer{mostAllocated: mostAllocated}).score(s, id, allNodes(s), len(s.nodes))
}

// gains returns what the pod's rules and labels add to each node's score.
func gains(in Input, p scheduling.Pod) []int32 {
	scores := totals(in, p, false)
	for n, plain := range totals(in, scheduling.Pod{Tolerations: []scheduling.Toleration{{Exists: true}}}, false) {
		scores[n] -= plain
	}
	return scores
}

func TestResourceScores(t *testing.T) {
	// With the pod, CPU and memory are 25% and 25% used, then 75% and 75%, then 100% and 50%.
	in := threeNodes(on("a2", sized(2000, 8)), on("b1", sized(3000, 4)))
	assert.Equal(t, []int32{75 + 100, 25 + 100, 25 + 75}, totals(in, sized(1000, 4), false))
	assert.Equal(t, []int32{25 + 100, 75 + 100, 75 + 75}, totals(in, sized(1000, 4), true))
}

func TestAPodWithoutRequestsIsScoredAsASmallOneAndNotForBalance(t *testing.T) {
	// Each counts as 100m of 4 cores and 200Mi of 16Gi.
	assert.Equal(t, []int32{(95 + 97) / 2, (97 + 98) / 2, (97 + 98) / 2}, totals(threeNodes(on("a1", scheduling.Pod{})), scheduling.Pod{}, false))
}

func TestSoftTaintsLowerTheScore(t *testing.T) {
	in := threeNodes()
	soft := []scheduling.Taint{{Key: "one", Effect: scheduling.PreferNoSchedule}, {Key: "two", Effect: scheduling.PreferNoSchedule}}
	in.Nodes[0].Taints, in.Nodes[1].Taints = soft, soft[:1]
	assert.Equal(t, []int32{-300, -150, 0}, gains(in, scheduling.Pod{}))
	assert.Equal(t, []int32{-300, 0, 0}, gains(in, scheduling.Pod{Tolerations: []scheduling.Toleration{{Key: "one"}}}))
}

func TestPreferredNodeAffinityIsRelativeToTheBestNode(t *testing.T) {
	assert.Equal(t, []int32{200, 50, 0}, gains(threeNodes(), scheduling.Pod{NodePreferences: []scheduling.NodePreference{
		{Weight: 10, Term: nodesWith(zone, scheduling.In, "a")[0]}, {Weight: 30, Term: nodesWith(hostname, scheduling.In, "a1")[0]},
	}}))
}

func TestPreferredPodAffinityScoresInBothDirections(t *testing.T) {
	preferring := func(topologyKey, name string, weight int32) []scheduling.PodAffinityTerm {
		return []scheduling.PodAffinityTerm{{TopologyKey: topologyKey, Selector: app(name), Weight: weight}}
	}
	in := threeNodes(on("a1", podOf("db")), on("b1", podOf("cache")))
	assert.Equal(t, []int32{200, 50, 0}, gains(in, scheduling.Pod{Affinity: preferring(hostname, "db", 30), AntiAffinity: preferring(zone, "cache", 10)}))

	in = threeNodes(on("a1", scheduling.Pod{AntiAffinity: preferring(hostname, "web", 3)}), on("b1", scheduling.Pod{Affinity: terms(zone, "web")}))
	assert.Equal(t, []int32{0, 150, 200}, gains(in, podOf("web")), "another pod's required affinity weighs 1")
}

func TestSoftSpreadScores(t *testing.T) {
	in := threeNodes(on("a1", podOf("web")), on("a1", podOf("web")), on("a2", podOf("web")))
	soft := func(key string) scheduling.Pod {
		return spreading(func(c *scheduling.SpreadConstraint) { c.TopologyKey, c.ScheduleAnyway = key, true })
	}
	// A pod weighs ln(3 + 2), so the nodes' rounded skews are 3, 2 and 0.
	assert.Equal(t, []int32{0, 66, 200}, gains(in, soft(hostname)))
	delete(in.Nodes[2].Labels, zone)
	assert.Equal(t, []int32{200, 200, 0}, gains(in, soft(zone)), "a node without the label scores nothing")
}

func TestReplicasAndPodsBehindAServiceSpreadByDefault(t *testing.T) {
	replica := scheduling.Pod{Owner: scheduling.Owner{Kind: scheduling.KindReplicaSet, Name: "web"}}
	// The skews are ln 5 + 2 + ln 4 + 4, then 2 + ln 4 + 4, then 2 + 4: rounded, 9, 7 and 6.
	want := []int32{2 * 66, 2 * 88, 200}
	assert.Equal(t, want, gains(threeNodes(on("a1", replica)), replica))

	in := threeNodes(on("a1", podOf("web")))
	assert.Equal(t, []int32{0, 0, 0}, gains(in, podOf("web")))
	in.Services = []scheduling.Service{{Name: "web", Selector: labels{"app": "web"}}}
	assert.Equal(t, want, gains(in, podOf("web")))
}

func TestFavouritesAreTheBestOfTheNodesThatFit(t *testing.T) {
	s, p := withPending(threeNodes(on("a1", sized(4000, 16))), sized(1000, 4))
	assert.Equal(t, []NodeID{1, 2}, s.Favourites(p, true))
}
