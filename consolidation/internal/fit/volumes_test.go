package fit

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/scheduling"
)

func mounting(names ...string) (p scheduling.Pod) {
	for _, name := range names {
		p.Volumes = append(p.Volumes, scheduling.Volume{Name: name, Driver: "disk"})
	}
	return p
}

func TestAVolumeHoldsItsPodToItsNodes(t *testing.T) {
	p := mounting("zonal", "local")
	p.Volumes[0].NodeAffinity = nodesWith(zone, scheduling.In, "a")
	assert.Equal(t, []Rule{None, None, VolumeAffinity}, judge(threeNodes(), p))
	p.Volumes[1].NodeAffinity = nodesWith(hostname, scheduling.In, "a2", "b1")
	assert.Equal(t, []Rule{VolumeAffinity, None, VolumeAffinity}, judge(threeNodes(), p))
}

func TestAttachLimits(t *testing.T) {
	in := threeNodes(on("a1", mounting("x")), on("a1", mounting("x")), on("a2", mounting("y", "z")), on("b1", mounting("u", "v", "w")))
	in.Nodes[0].VolumeLimits, in.Nodes[1].VolumeLimits = map[string]int{"disk": 2}, map[string]int{"disk": 1}

	assert.Equal(t, []Rule{None, VolumeLimit, None}, judge(in, mounting("new")), "a shared volume counts once, and no limit is none")
	assert.Equal(t, []Rule{None, VolumeLimit, None}, judge(in, mounting("new", "new")), "as does one mounted twice")
	assert.Equal(t, []Rule{VolumeLimit, VolumeLimit, None}, judge(in, mounting("", "")), "volumes without a name are all different")
	assert.Equal(t, []Rule{None, None, None}, judge(in, mounting("y")), "what is attached already needs nothing, even over the limit")

	unreachable := mounting("new")
	unreachable.Volumes[0].NodeAffinity = nodesWith(zone, scheduling.In, "b")
	assert.Equal(t, []Rule{VolumeAffinity, VolumeLimit, None}, judge(in, unreachable), "kube-scheduler comes to the limit first")
}
