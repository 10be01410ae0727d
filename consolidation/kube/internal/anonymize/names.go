package anonymize

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"github.com/samber/lo"
)

// names gives new names to the things of one sort. It is asked for each twice:
// before settle, to learn them all, and after it, to rename.
type names struct {
	prefix string
	ranks  map[string]int
	digits int // 0 until settled
	// fixed, if set, is a name that means something to the planner, and stays. It must sort between "a" and prefix.
	fixed string
}

func newNames(prefix string) *names { return &names{prefix: prefix, ranks: map[string]int{}} }

func (n *names) settle() {
	for i, old := range slices.Sorted(maps.Keys(n.ranks)) {
		n.ranks[old] = i + 1
	}
	n.digits = len(strconv.Itoa(len(n.ranks)))
}

// of keeps an empty name empty. All others get the same width, so that they sort by rank.
func (n *names) of(old string) string {
	if old == "" || old == n.fixed {
		return old
	}
	if n.digits == 0 {
		n.ranks[old] = 0
		return old
	}
	return fmt.Sprintf("%s%s-%0*d", lo.Ternary(old < n.fixed, "a-", ""), n.prefix, n.digits, n.ranks[old])
}

// address is of for an IP address. The one that means every address stays.
func (n *names) address(old string) string {
	if old == "0.0.0.0" || n.of(old) == "" {
		return old
	}
	rank := n.ranks[old]
	return netip.AddrFrom4([4]byte{10, byte(rank >> 16 & 0xff), byte(rank >> 8 & 0xff), byte(rank & 0xff)}).String()
}
