package fit

import (
	"maps"
	"slices"

	"github.com/dovetail/dovetail/scheduling"
)

// Census keeps what a Compiler finds out about pods wherever they are, so that the next need not. It changes no result.
//
// The inputs that share one must be rounds of one cluster. Nodes may come and go, and pods may be appended; those
// that are there may change in their node and their status alone. The zero value is ready for the first round.
type Census struct {
	pods     []scannedPod // as Input.pod counts them
	variants []variant

	// traits numbers the class keys, which have the labels in podKeys.
	traits  map[string]traitsID
	podKeys keySet

	kept keptTies
}

// traitsID is a class by a number that outlasts a model. They count from 1.
type traitsID int32

// keptTies is all that selects pods, as it was compiled for one set of classes.
type keptTies struct {
	ties     []ties
	index    map[classIdentity]int // into ties
	counters []counter
	scopes   []scope
	// The counters of volumes come before those of rules, so the others' IDs depend on their number.
	volumeCounters int
}

// classIdentity is the same for a class in each model.
type classIdentity struct {
	traits traitsID
	// comer tells the templates and the agents apart, from 1, as those may have the traits of a live pod.
	comer  int32
	faulty bool
}

// readLabels forgets the class keys if they were made of other labels.
func (c *Census) readLabels(podKeys keySet) {
	if c.traits == nil || !maps.Equal(podKeys, c.podKeys) {
		c.traits, c.podKeys, c.kept = map[string]traitsID{}, podKeys, keptTies{}
		for i := range c.variants {
			c.variants[i].traits = 0
		}
	}
}

func (c *Census) traitsOf(key string) traitsID {
	if c.traits[key] == 0 {
		c.traits[key] = traitsID(len(c.traits) + 1)
	}
	return c.traits[key]
}

func (c *Census) keepTies(m *Model, volumeCounters int) {
	c.kept = keptTies{
		make([]ties, len(m.classes)), make(map[classIdentity]int, len(m.classes)), slices.Clone(m.counters), slices.Clone(m.scopes), volumeCounters,
	}
	for i := range m.classes {
		c.kept.ties[i], c.kept.index[m.classes[i].identity] = m.classes[i].ties, i
	}
}

// restoreTies reports whether it could give the model those of an earlier one, which must have had the same classes.
func (c *Census) restoreTies(m *Model) bool {
	if len(m.classes) != len(c.kept.ties) || len(m.counters) != c.kept.volumeCounters || c.kept.index == nil {
		return false
	}
	sources := make([]int, len(m.classes))
	for i := range m.classes {
		var known bool
		if sources[i], known = c.kept.index[m.classes[i].identity]; !known {
			return false
		}
	}
	for i, source := range sources {
		m.classes[i].ties = c.kept.ties[source]
	}
	m.counters, m.scopes = slices.Clone(c.kept.counters), slices.Clone(c.kept.scopes)
	return true
}

// variant is replicas that are plainly alike. Comparing a pod with its sibling is much
// cheaper than working out its class, so only one of each variant goes on to that.
type variant struct {
	example *scheduling.Pod
	traits  traitsID // 0 until it is needed
}
