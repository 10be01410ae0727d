package plantest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/scheduling"
)

var cordonTaint = scheduling.Taint{Key: "node.kubernetes.io/unschedulable", Effect: scheduling.NoSchedule}

// constraints are the filters that the options add, by name.
type constraints = map[string]consolidation.Constraint

// admits returns the first of kube-scheduler's filters that keeps the pod off the host.
func (w *world) admits(pod *scheduling.Pod, h *host, custom constraints) error {
	return cmp.Or(suits(pod, h, custom), hasRoom(pod, h), w.affinity(pod, h), w.antiAffinity(pod, h), w.spread(pod, h))
}

// suits applies the filters that do not depend on other pods.
func suits(pod *scheduling.Pod, h *host, custom constraints) error {
	switch {
	case h.Cordoned && !pod.Tolerates(cordonTaint):
		return errors.New("the node is cordoned")
	case !toleratesNode(pod, h.Node):
		return errors.New("a taint is not tolerated")
	case !pod.Selects(asScheduled(h.Node)):
		return errors.New("node affinity is not met")
	case slices.ContainsFunc(pod.Volumes, func(v scheduling.Volume) bool { return !v.NodeAffinity.Matches(h.Node) }):
		return errors.New("a volume is out of reach")
	case !lo.Every(h.Features, pod.Features):
		return errors.New("the node lacks a feature")
	}
	for _, name := range slices.Sorted(maps.Keys(custom)) {
		constraint := custom[name]
		podKeys, nodeKeys := constraint.Reads()
		if !constraint.Permits(lo.PickByKeys(pod.Labels, podKeys), lo.PickByKeys(h.Labels, nodeKeys)).Allowed() {
			return fmt.Errorf("constraint %s refuses", name)
		}
	}
	return nil
}

// hasRoom applies the filters that depend on the host's own pods.
func hasRoom(pod *scheduling.Pod, h *host) error {
	if int64(len(h.pods)) >= h.Allocatable[scheduling.Pods] {
		return errors.New("too many pods")
	}
	for _, resource := range slices.Sorted(maps.Keys(pod.Requests)) {
		if asked := pod.Requests[resource]; asked > 0 && asked > h.Allocatable[resource]-h.requested(resource) {
			return fmt.Errorf("insufficient %s", resource)
		}
	}
	for _, other := range h.pods {
		for _, port := range pod.HostPorts {
			if slices.ContainsFunc(other.HostPorts, func(used scheduling.HostPort) bool { return collide(port, used) }) {
				return fmt.Errorf("host port %d is taken by %s", port.Port, other.Key())
			}
		}
	}
	return attachable(pod, h)
}

func collide(a, b scheduling.HostPort) bool {
	const anywhere = "0.0.0.0"
	ipA, ipB := cmp.Or(a.IP, anywhere), cmp.Or(b.IP, anywhere)
	return a.Port == b.Port && cmp.Or(a.Protocol, "TCP") == cmp.Or(b.Protocol, "TCP") && (ipA == ipB || ipA == anywhere || ipB == anywhere)
}

func attachable(pod *scheduling.Pod, h *host) error {
	for _, volume := range pod.Volumes {
		limit, limited := h.VolumeLimits[volume.Driver]
		if !limited {
			continue
		}
		before, after := attached(volume.Driver, h.pods), attached(volume.Driver, append(slices.Clone(h.pods), pod))
		if after > before && after > limit {
			return fmt.Errorf("%d volumes of %s exceed the limit of %d", after, volume.Driver, limit)
		}
	}
	return nil
}

func attached(driver string, pods []*scheduling.Pod) int {
	volumes := lo.FlatMap(pods, func(p *scheduling.Pod, _ int) []scheduling.Volume { return p.Volumes })
	names := lo.FilterMap(volumes, func(v scheduling.Volume, _ int) (string, bool) { return v.Name, v.Driver == driver })
	return len(lo.Uniq(names))
}
