package manifest

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/nodepool"
)

// ParseGroupSize reads "MIN:MAX", in which the maximum may be left out.
func ParseGroupSize(text string) (nodepool.Group, error) {
	least, most, found := strings.Cut(text, ":")
	minSize, minErr := strconv.ParseUint(least, 10, 31)
	maxSize, maxErr := strconv.ParseUint(most, 10, 31)
	switch {
	case !found || minErr != nil || most != "" && maxErr != nil:
		return nodepool.Group{}, fmt.Errorf("%.40q is not MIN:MAX, such as 1:10", text)
	case most == "":
		return nodepool.Group{MinSize: int(minSize)}, nil
	case maxSize < minSize:
		return nodepool.Group{}, fmt.Errorf("the maximum of %d is below the minimum of %d", maxSize, minSize)
	}
	return nodepool.Group{MinSize: int(minSize), MaxSize: lo.ToPtr(int(maxSize))}, nil
}

// FormatGroupSize is the reverse of ParseGroupSize.
func FormatGroupSize(g *nodepool.Group) string {
	if g.MaxSize == nil {
		return fmt.Sprintf("%d:", g.MinSize)
	}
	return fmt.Sprintf("%d:%d", g.MinSize, *g.MaxSize)
}
