package fit

import "slices"

const (
	// maxBrackets bounds the work of keeping a board for each up to date, where pods come in thousands of sizes, as under a vertical autoscaler.
	maxBrackets = 512
	// Sizes that are too many are told apart by their first binary digits only: by so many, or fewer if that is not enough.
	allDigits, mostRoughDigits = 64, 6
	// manyExcluded is how many pods that keep each other off their nodes get a bracket of their own, whose board leaves those nodes out.
	// To pass over them for each pod would be quadratic. But each board must follow every placement,
	// so they must also be one in podsPerExcluded of the cluster's: else web-50000 has six times the boards of web-5000.
	manyExcluded, podsPerExcluded = 256, 700
)

// bracket is the classes for which a scheduler ranks the nodes alike. Mostly, they are those of one size.
type bracket struct {
	requests  Vector // the least of its classes'
	rough     bool   // some ask for more
	exclusion ExclusionID
}

type bracketID int32

func (c *Compiler) compileBrackets() {
	m := c.m
	var bySize []bracketID
	for digits := allDigits; len(bySize) < len(c.sizes); digits = min(digits-1, mostRoughDigits) {
		m.brackets, bySize = c.bracketSizes(digits)
	}
	type part struct {
		bracketID
		ExclusionID
	}
	exclusive, many := map[part]bracketID{}, max(manyExcluded, len(m.pods)/podsPerExcluded)
	for i := range m.classes {
		cl := &m.classes[i]
		cl.bracket = bySize[cl.size]
		if cl.exclusion != 0 && int(m.members[cl.exclusion.counter()]) >= many {
			of := part{cl.bracket, cl.exclusion}
			if _, known := exclusive[of]; !known {
				own := m.brackets[cl.bracket]
				own.exclusion, exclusive[of] = cl.exclusion, bracketID(len(m.brackets))
				m.brackets = append(m.brackets, own)
			}
			cl.bracket = exclusive[of]
		}
	}
}

// bracketSizes puts together the sizes that agree in their first binary digits. It stops once that makes too many brackets.
func (c *Compiler) bracketSizes(digits int) (brackets []bracket, bySize []bracketID) {
	ids := map[string]bracketID{}
	for _, size := range c.sizes {
		c.key.start()
		c.key.amounts(size, digits)
		id, isNew := intern(ids, c.key.bytes)
		if id == maxBrackets {
			break
		}
		if isNew {
			brackets = append(brackets, bracket{requests: slices.Clone(size)})
		} else {
			brackets[id].requests.LowerTo(size)
			brackets[id].rough = true
		}
		bySize = append(bySize, id)
	}
	return brackets, bySize
}

func (e ExclusionID) counter() counterID { return counterID(e - 1) }
