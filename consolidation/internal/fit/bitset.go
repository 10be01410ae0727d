package fit

import (
	"iter"
	"math/bits"

	"github.com/dovetail/dovetail/internal/arith"
)

// bitset is a set of small integers, of fixed capacity.
type bitset []uint64

func newBitset(capacity int) bitset { return make(bitset, arith.CeilDiv(capacity, 64)) }

func (b bitset) has(i int32) bool { return b[i>>6]&(1<<(i&63)) != 0 }
func (b bitset) add(i int32)      { b[i>>6] |= 1 << (i & 63) }
func (b bitset) remove(i int32)   { b[i>>6] &^= 1 << (i & 63) }

func members[ID ~int32](b bitset) iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for w, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(ID(w<<6 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}
