package market

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/scheduling"
)

// settingTolerance is how far apart two images may report what is one setting, such as the size of a disk.
const settingTolerance = 0.05

var (
	// settings are chosen for a pool, and often alike on all its types.
	settings = []scheduling.ResourceName{scheduling.Pods, scheduling.EphemeralStorage}
	// hardware comes with the type, less a reservation.
	hardware = []scheduling.ResourceName{scheduling.CPU, scheduling.Memory}
)

// sizing is what a blueprint knows of how much a new node has for pods.
type sizing struct {
	kubelet kubelet
	// doubtful means that the witnesses may lower an amount, and not raise it.
	doubtful bool
	// observed has the least that the witnesses of each type report.
	observed map[string]observation
	// samples compares those with what was to be expected, by resource.
	samples map[scheduling.ResourceName][]sample
	// caps has the least settings of the witnesses, if the catalog has none of their types to compare them with.
	caps               scheduling.Resources
	lowestVolumeLimits map[string]int
	// asListed means that nothing carries over to a type without a witness, as in most pools.
	asListed bool
}

type observation struct {
	allocatable  scheduling.Resources
	volumeLimits map[string]int
}

// sample is one instance type's amount of one resource.
type sample struct{ expected, observed int64 }

func (s sample) differs() bool  { return s.observed != s.expected }
func (s sample) ratio() float64 { return float64(s.observed) / float64(max(s.expected, 1)) }

func learnSizes(l *Listing, k kubelet, e evidence, lowestVolumeLimits map[string]int) sizing {
	z := sizing{
		kubelet: k, doubtful: e.borrowed || e.outdated, lowestVolumeLimits: lowestVolumeLimits,
		observed: map[string]observation{}, samples: map[scheduling.ResourceName][]sample{}, caps: scheduling.Resources{},
	}
	for name, witnesses := range e.byType {
		t := l.Type(name)
		if t == nil {
			continue
		}
		seen := observe(t, witnesses)
		expected := k.configured(t, seen.allocatable[scheduling.Pods])
		for _, resource := range slices.Concat(settings, hardware) {
			ownDisks := resource == scheduling.EphemeralStorage && lo.HasKey(t.Labels, labelLocalDisks) // a larger disk may be those
			if amount, reported := seen.allocatable[resource]; reported && (!ownDisks || amount <= expected[resource]) {
				z.samples[resource] = append(z.samples[resource], sample{expected[resource], amount})
			}
		}
		z.observed[name] = seen
	}
	for _, resource := range hardware {
		z.samples[resource] = consistent(z.samples[resource])
	}
	maps.DeleteFunc(z.samples, func(_ scheduling.ResourceName, samples []sample) bool {
		return !slices.ContainsFunc(samples, sample.differs)
	})
	if len(z.observed) == 0 {
		for _, w := range e.witnesses {
			lowerLimits(z.caps, lo.PickByKeys(w.Allocatable, settings))
		}
	}
	z.asListed = len(z.samples)+len(z.caps) == 0 && !k.autoMode && !k.class.InstanceStore && !slices.ContainsFunc(slices.Concat(settings, hardware), k.states)
	return z
}

// observe leaves out what the catalog does not list, unless all the witnesses have it.
func observe(t *cloudprovider.InstanceType, witnesses []*witness) observation {
	seen := observation{scheduling.Resources{}, map[string]int{}}
	for _, w := range witnesses {
		lowerLimits(seen.allocatable, w.Allocatable)
		lowerLimits(seen.volumeLimits, w.VolumeLimits)
	}
	maps.DeleteFunc(seen.allocatable, func(name scheduling.ResourceName, _ int64) bool {
		return !lo.HasKey(t.Allocatable, name) && !lo.EveryBy(witnesses, func(w *witness) bool { return lo.HasKey(w.Allocatable, name) })
	})
	return seen
}

// lowerLimits makes each of limits at most what others has for it, and adds those that it lacks.
func lowerLimits[Key comparable, Amount cmp.Ordered](limits, others map[Key]Amount) {
	for key, amount := range others {
		limits[key] = min(amount, lo.ValueOr(limits, key, amount))
	}
}

// Allocatable returns how much a new node of the type has for pods. The caller must not change it.
func (z *sizing) Allocatable(t *cloudprovider.InstanceType) scheduling.Resources {
	seen := z.observed[t.Name].allocatable
	if z.asListed && seen == nil {
		return t.Allocatable
	}
	amount := func(name scheduling.ResourceName, expected int64) int64 {
		learnt, reported := seen[name]
		if !reported {
			learnt = z.carriedOver(t, name, expected)
		}
		if z.doubtful || z.kubelet.states(name) {
			return min(learnt, expected)
		}
		return learnt
	}
	expected := z.kubelet.configured(t, amount(scheduling.Pods, z.kubelet.podLimit(t)))
	allocatable := expected
	for _, name := range slices.Concat(settings, hardware, lo.Keys(seen)) {
		allocatable = with(allocatable, name, amount(name, expected[name]))
	}
	return allocatable
}

// carriedOver returns the amount that the witnesses of other types suggest for this one.
func (z *sizing) carriedOver(t *cloudprovider.InstanceType, name scheduling.ResourceName, expected int64) int64 {
	samples := z.samples[name]
	if !slices.Contains(settings, name) {
		return byShortfall(samples, expected)
	}
	amount := min(bySetting(samples, expected), lo.ValueOr(z.caps, name, math.MaxInt64))
	if name == scheduling.Pods && lo.HasKey(t.Labels, nodelabel.Family) && slices.ContainsFunc(samples, sample.lacksAnInterface) {
		return min(amount, withoutAnInterface(expected))
	}
	return amount
}

// with returns amounts with one of them set. It copies only if it must.
func with(amounts scheduling.Resources, name scheduling.ResourceName, amount int64) scheduling.Resources {
	if amount = max(amount, 0); amounts[name] == amount {
		return amounts
	}
	return lo.Assign(amounts, scheduling.Resources{name: amount})
}

// bySetting carries a pod limit or a disk size over to a type that no witness has.
func bySetting(samples []sample, expected int64) int64 {
	differing := lo.Filter(samples, func(s sample, _ int) bool { return s.differs() })
	if len(differing) == 0 {
		return expected
	}
	least, alike := spanOf(differing)
	if !alike { // so it goes with the type, by some rule of which the worst case is all that is known
		worst := lo.Min(lo.Map(differing, func(s sample, _ int) float64 { return s.ratio() }))
		return min(least, int64(float64(expected)*min(worst, 1)))
	}
	// One type with more than expected may have it by its nature, as with local disks. Two that agree have it by a setting.
	if _, flat := spanOf(samples); flat && lo.CountBy(samples, func(s sample) bool { return s.observed > s.expected }) > 1 {
		return least
	}
	return min(least, expected)
}

// On EC2, a node has room for hostPods, and for as many others on each of its network interfaces.
const hostPods = 2

// lacksAnInterface reports whether a pod limit is just what is left if pods get one network interface fewer, as with custom networking.
func (s sample) lacksAnInterface() bool {
	return slices.ContainsFunc([]int64{3, 4, 8, 15}, func(interfaces int64) bool { return (s.expected-s.observed)*interfaces == s.expected-hostPods })
}

// withoutAnInterface takes a type to have the fewest that any of its size has: two for the smallest, and else three.
func withoutAnInterface(pods int64) int64 {
	return pods - (pods-hostPods+1)/lo.Ternary[int64](pods <= 8, 2, 3)
}

// spanOf returns the least that was observed, and whether all are about the same.
func spanOf(samples []sample) (least int64, alike bool) {
	observed := lo.Map(samples, func(s sample, _ int) int64 { return s.observed })
	least = slices.Min(observed)
	return least, float64(slices.Max(observed)) <= float64(least)*(1+settingTolerance)
}

// byShortfall carries a reservation over to a type that no witness has. A reservation grows with the machine, but no
// faster, so each witness bounds it: a smaller type lacks no more than the witness does, and a larger one no greater a share.
func byShortfall(samples []sample, expected int64) int64 {
	return expected - lo.Min(lo.Map(samples, func(s sample, _ int) int64 { return s.shortfallAt(expected) }))
}

func (s sample) shortfallAt(expected int64) int64 {
	return int64(math.Ceil(float64(max(s.expected-s.observed, 0)) * max(float64(expected)/float64(max(s.expected, 1)), 1)))
}

// consistent leaves out each sample whose bound another breaks, as one does that was launched before a reservation was raised.
func consistent(samples []sample) []sample {
	return lo.Reject(samples, func(s sample, _ int) bool {
		return slices.ContainsFunc(samples, func(other sample) bool { return other.expected-other.observed > s.shortfallAt(other.expected) })
	})
}

// VolumeLimits returns how many volumes a new node of the type attaches. The caller must not change it.
func (z *sizing) VolumeLimits(t *cloudprovider.InstanceType) map[string]int {
	if len(t.VolumeLimits) == 0 {
		return z.lowestVolumeLimits
	}
	limits := lo.Assign(z.lowestVolumeLimits, t.VolumeLimits)
	lowerLimits(limits, z.observed[t.Name].volumeLimits)
	return limits
}
