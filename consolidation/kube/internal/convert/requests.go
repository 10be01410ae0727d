package convert

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dovetail/dovetail/internal/arith"
	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/scheduling"
)

// kube-scheduler adds a pod's quantities exactly, and rounds only the total. The
// API server keeps thousandths, even of a byte, so that is the unit of a tally.
const (
	milli = 1000
	// tooMuch is where a tally stops growing: above any valid amount, and far from overflow.
	tooMuch = (scheduling.MaxAmount + 1) * milli
)

// tally holds amounts by resource, in order of name. A pod has too few for a map to pay.
type tally []tallied

type tallied struct {
	name   string
	millis int64
}

func (t tally) find(name string) (int, bool) {
	return slices.BinarySearchFunc(t, name, func(e tallied, name string) int { return strings.Compare(e.name, name) })
}

func (t *tally) at(name string) *int64 {
	i, found := t.find(name)
	if !found {
		*t = slices.Insert(*t, i, tallied{name: name})
	}
	return &(*t)[i].millis
}

func (t *tally) add(other tally) {
	for _, e := range other {
		sum := t.at(e.name)
		*sum = min(*sum+e.millis, tooMuch)
	}
}

func (t *tally) raiseTo(other tally) {
	for _, e := range other {
		most := t.at(e.name)
		*most = max(*most, e.millis)
	}
}

// maxPerPod bounds a pod's containers, resource names and persistent volumes, as the work on each is quadratic.
const maxPerPod = 1000

// requestCalculator totals a pod's requests, and gives pods with equal totals one map.
type requestCalculator struct {
	sum, sidecars, initPeak, one tally
	// infeasible means that the kubelet has refused the sizes in the pod's spec.
	infeasible bool

	key    []byte
	totals memo[string, scheduling.Resources]
}

func (c *requestCalculator) total(spec *manifest.PodSpec, status *manifest.PodStatus, f *Faults) scheduling.Resources {
	c.sum, c.sidecars, c.initPeak = c.sum[:0], c.sidecars[:0], c.initPeak[:0]
	c.infeasible = resizeInfeasible(status)
	sound := len(*f)
	if len(spec.Containers)+len(spec.InitContainers) > maxPerPod {
		f.Addf("spec.containers", "the pod has more than %d containers", maxPerPod)
		return nil
	}

	// Each init container runs beside the sidecars before it, and all sidecars run beside the containers.
	for i := range spec.InitContainers {
		container := &spec.InitContainers[i]
		c.readRequests(container.Resources, place{"spec.initContainers", i}, f)
		if isSidecar(container) {
			c.raiseToStatus(container.Name, status.InitContainers, "status.initContainerStatuses", f)
			c.sidecars.add(c.one)
		} else {
			c.one.add(c.sidecars)
			c.initPeak.raiseTo(c.one)
		}
	}
	for i := range spec.Containers {
		container := &spec.Containers[i]
		c.readRequests(container.Resources, place{"spec.containers", i}, f)
		c.raiseToStatus(container.Name, status.Containers, "status.containerStatuses", f)
		c.sum.add(c.one)
	}
	c.sum.add(c.sidecars)
	c.sum.raiseTo(c.initPeak)

	if spec.Resources != nil {
		c.applyPodLevel(*spec.Resources, status, f)
	}
	c.one = c.one[:0]
	c.raise(spec.Overhead, nil, place{"spec", -1}, "overhead", f)
	c.sum.add(c.one)

	slices.Sort((*f)[sound:])
	return c.shared(f)
}

// applyPodLevel lets the pod's own requests replace its containers'.
// Its limit stands in for a request only where no container has one.
func (c *requestCalculator) applyPodLevel(own manifest.Resources, status *manifest.PodStatus, f *Faults) {
	c.readRequests(own, place{"spec", -1}, f)
	c.raiseToGranted(status.Granted, place{"status", -1}, f)
	for _, e := range c.one {
		hugePages := strings.HasPrefix(e.name, "hugepages-")
		_, requested := own.Requests[e.name]
		_, limited := own.Limits[e.name]
		_, inContainers := c.sum.find(e.name)
		podLevel := hugePages || e.name == string(scheduling.CPU) || e.name == string(scheduling.Memory)
		if podLevel && (requested || limited && (hugePages || !inContainers)) {
			*c.sum.at(e.name) = e.millis
		}
	}
}

// readRequests sets c.one. A limit without a request is the request too.
func (c *requestCalculator) readRequests(resources manifest.Resources, at place, f *Faults) {
	c.one = c.one[:0]
	c.raise(resources.Requests, nil, at, "resources.requests", f)
	c.raise(resources.Limits, resources.Requests, at, "resources.limits", f)
}

// raiseToStatus accounts for a resize in place: the pod holds the larger of its old
// and new sizes, or the old one alone if the new one is infeasible.
func (c *requestCalculator) raiseToStatus(container string, statuses []manifest.ContainerStatus, list string, f *Faults) {
	for i := range statuses {
		if statuses[i].Name == container {
			c.raiseToGranted(statuses[i].Granted, place{list, i}, f)
			return
		}
	}
}

func (c *requestCalculator) raiseToGranted(granted manifest.Granted, at place, f *Faults) {
	if granted.Resources == nil {
		return
	}
	if c.infeasible {
		c.one = c.one[:0]
	}
	c.raise(granted.Resources.Requests, nil, at, "resources.requests", f)
	c.raise(granted.Allocated, nil, at, "allocatedResources", f)
}

func resizeInfeasible(status *manifest.PodStatus) bool {
	return status.Resize == "Infeasible" || slices.ContainsFunc(status.Conditions, func(c manifest.PodCondition) bool {
		return c.Type == "PodResizePending" && c.Reason == "Infeasible"
	})
}

// raise lifts c.one to the quantities, but for those named in except.
func (c *requestCalculator) raise(quantities, except map[string]string, at place, field string, f *Faults) {
	if len(quantities)+len(c.sum)+len(c.sidecars)+len(c.initPeak) > maxPerPod {
		f.Addf(at.String()+"."+field, "the pod names more than %d resources", maxPerPod)
		return
	}
	for name, quantity := range quantities {
		millis, err := parseMillis(name, strings.TrimSpace(quantity))
		_, skipped := except[name]
		switch {
		case skipped && (err == nil || errors.Is(err, strconv.ErrRange)):
		case err != nil:
			f.Addf(at.String()+"."+field+"."+name, "%v", err)
		default:
			most := c.one.at(name)
			*most = max(*most, millis)
		}
	}
}

func parseMillis(name, quantity string) (int64, error) {
	millis, err := scheduling.ParseAmount(scheduling.CPU, quantity)
	if err == nil || name == string(scheduling.CPU) {
		return millis, err
	}
	whole, err := scheduling.ParseAmount(scheduling.ResourceName(name), quantity)
	return whole * milli, err
}

// shared returns c.sum in the model's units.
func (c *requestCalculator) shared(f *Faults) scheduling.Resources {
	if len(c.sum) == 0 {
		return nil
	}
	c.key = c.key[:0]
	for _, e := range c.sum {
		c.key = binary.AppendVarint(c.key, int64(len(e.name)))
		c.key = binary.AppendVarint(append(c.key, e.name...), e.millis)
	}
	if known, ok := c.totals[string(c.key)]; ok {
		return known
	}
	return c.totals.get(string(c.key), f, func() scheduling.Resources {
		resources := make(scheduling.Resources, len(c.sum))
		for _, e := range c.sum {
			name, amount := scheduling.ResourceName(e.name), e.millis
			if name != scheduling.CPU {
				amount = arith.CeilDiv(amount, milli)
			}
			if amount > scheduling.MaxAmount {
				f.Addf("spec.containers", "the requests of %s add up to more than %s", name, scheduling.FormatAmount(name, scheduling.MaxAmount))
			}
			resources[name] = min(amount, scheduling.MaxAmount)
		}
		return resources
	})
}

// place is a field, or an element of it, whose path is spelled out only for a fault.
type place struct {
	field string
	index int // -1 for the field itself
}

func (p place) String() string {
	if p.index < 0 {
		return p.field
	}
	return fmt.Sprintf("%s[%d]", p.field, p.index)
}
