package fit

import (
	"math"
	"math/bits"
)

// tally counts things by topology domain. It is a hash table with linear
// probing, because a counter over hostnames is sparse: thousands of them, each
// as wide as the cluster, would be quadratic.
type tally struct {
	slots   []slot // a power of two long, and at most half full
	domains int32  // with a count above zero
	total   int32
	least   int32 // the lowest of those counts; 0 if it must be worked out again
}

// slot is vacant if its count is zero.
type slot struct{ domain, count int32 }

func (t *tally) start(domain int32) int {
	return int(uint64(domain)*0x9e3779b97f4a7c15>>40) & (len(t.slots) - 1)
}

// find returns the domain's slot, or the vacant one that it would take.
func (t *tally) find(domain int32) int {
	i := t.start(domain)
	for t.slots[i].count != 0 && t.slots[i].domain != domain {
		i = (i + 1) & (len(t.slots) - 1)
	}
	return i
}

func (t *tally) count(domain int32) int32 {
	if t.domains == 0 {
		return 0
	}
	return t.slots[t.find(domain)].count
}

func (t *tally) add(domain, delta int32) {
	if int(t.domains)*2 >= len(t.slots) {
		t.grow()
	}
	i := t.find(domain)
	if t.slots[i].count == 0 {
		t.slots[i].domain = domain
		t.domains++
	}
	t.slots[i].count += delta
	t.total += delta
	t.least = 0
	if t.slots[i].count == 0 {
		t.domains--
		t.closeGap(i)
	}
}

// closeGap moves up the entries whose probe would now stop at the vacated slot.
func (t *tally) closeGap(gap int) {
	mask := len(t.slots) - 1
	for i := (gap + 1) & mask; t.slots[i].count != 0; i = (i + 1) & mask {
		if (i-t.start(t.slots[i].domain))&mask >= (i-gap)&mask {
			t.slots[gap], t.slots[i] = t.slots[i], slot{}
			gap = i
		}
	}
}

func (t *tally) grow() {
	old := t.slots
	t.slots = make([]slot, max(8, 2*len(old)))
	for _, s := range old {
		if s.count != 0 {
			t.slots[t.find(s.domain)] = s
		}
	}
}

// lowest returns the lowest count above zero. The tally must not be empty.
func (t *tally) lowest() int32 {
	if t.least == 0 {
		t.least = math.MaxInt32
		for _, s := range t.slots {
			if s.count != 0 {
				t.least = min(t.least, s.count)
			}
		}
	}
	return t.least
}

// newTallies makes them in one allocation, each with room for so many domains.
func newTallies(count int, domains func(id int) int) []tally {
	sizeOf := func(id int) int { return 2 << bits.Len(uint(domains(id))) }
	size := 0
	for id := range count {
		size += sizeOf(id)
	}
	arena, tallies := make([]slot, size), make([]tally, count)
	for id := range tallies {
		n := sizeOf(id)
		tallies[id].slots, arena = arena[:n:n], arena[n:]
	}
	return tallies
}

// cloneTallies copies them into one allocation.
func cloneTallies(tallies []tally) []tally {
	size := 0
	for i := range tallies {
		size += len(tallies[i].slots)
	}
	arena, clones := make([]slot, size), make([]tally, len(tallies))
	for i, t := range tallies {
		n := copy(arena, t.slots)
		t.slots, arena = arena[:n:n], arena[n:]
		clones[i] = t
	}
	return clones
}
