package fit

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/scheduling"
)

func liveDaemon(node string, milliCores int64) scheduling.Pod {
	p := on(node, sized(milliCores, 0))
	p.Owner, p.NodeAffinity = scheduling.Owner{Kind: scheduling.KindDaemonSet, Name: "agent"}, nodesWith(hostname, scheduling.In, node)
	return p
}

func overheadByZone(in Input) []int64 {
	m := scenario{named(in), []scheduling.Node{*testNode("", "a"), *testNode("", "b")}}.compile().Model()
	return []int64{m.Overhead(m.OptionKind(0))[CPU], m.Overhead(m.OptionKind(1))[CPU]}
}

func TestWhatADaemonSetAsksOfANewNode(t *testing.T) {
	template := sized(100, 0)
	template.NodeSelector = labels{zone: "a"}
	in := threeNodes()
	in.DaemonSets = []scheduling.DaemonSet{{Name: "agent", Template: template}}
	assert.Equal(t, []int64{100, 0}, overheadByZone(in), "its template, where that selects the node")
	in.Pods = []scheduling.Pod{liveDaemon("a1", 50), liveDaemon("a2", 70)}
	assert.Equal(t, []int64{70, 0}, overheadByZone(in), "the most that a live pod asks")
	in.DaemonSets = nil
	assert.Equal(t, []int64{70, 70}, overheadByZone(in), "live pods stand in for a missing DaemonSet")

	pods := DaemonsOn(DaemonTemplates(in), testNode("new", "b"))
	require.Len(t, pods, 1)
	assert.EqualValues(t, 70, pods[0].Requests[scheduling.CPU])
}

func TestADaemonSetPodThatIsDueKeepsItsRoomAndPorts(t *testing.T) {
	port := []scheduling.HostPort{{Port: 80}}
	template := sized(1000, 0)
	template.NodeSelector, template.HostPorts = labels{zone: "a"}, port
	in := threeNodes(liveDaemon("a1", 1000))
	in.DaemonSets = []scheduling.DaemonSet{{Name: "agent", Template: template}}
	assert.Equal(t, []Rule{None, None, None}, judge(in, sized(3000, 0)), "it is not counted twice where it runs")
	assert.Equal(t, []Rule{Room, Room, None}, judge(in, sized(3001, 0)))
	assert.Equal(t, []Rule{None, HostPort, None}, judge(in, scheduling.Pod{HostPorts: port}))
}
