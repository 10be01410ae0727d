package execute

import (
	"cmp"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// Verb is the kind of an action. To do one twice must be the same as to do it once, and one whose object is gone is done.
type Verb string

// The verbs, with the fields of an Action that each has.
const (
	// Launch starts a machine for Replacement in Pool, unless there is one of that name.
	Launch Verb = "launch"
	// Taint puts Taint on Node.
	Taint Verb = "taint"
	// Undo takes Taint off Node.
	Undo Verb = "undo"
	// Evict ends Pod gracefully, if it is still on Node. To, unless it is empty, has room for its successor.
	// If two processes can lead at once, the fleet must refuse what a PodDisruptionBudget forbids, as the Eviction API does.
	Evict Verb = "evict"
	// Steer lets go of Pod, which has no node yet, and sends it To a node. If To is empty, it takes back an earlier choice.
	Steer Verb = "steer"
	// Delete stops the machine of Node, which has been emptied. If Node is empty, it calls off the launch NodeClaim, unless
	// that has a node by now. Force is set once a terminationGracePeriod has run out, and pods may then be left.
	Delete Verb = "delete"
	// Keep makes an ordinary node of Node, which the launch NodeClaim made: whatever has kept other autoscalers off it can go.
	Keep Verb = "keep"
)

// Action is one thing for a driver to do.
type Action struct {
	Verb Verb
	// Node and UID identify a node. Leave alone another that has taken its name.
	Node, UID string
	// NodeClaim names the node's claim, if it has one, or the replacement that it was launched as.
	NodeClaim string

	Taint       scheduling.Taint
	Pod         string // namespace/name
	To          string
	Replacement *consolidation.Replacement
	Pool        *nodepool.NodePool
	Force       bool
}

// String sums the action up, as in "evict shop/web-1 node-a to node-b".
func (a Action) String() string {
	words := []string{string(a.Verb), a.Pod, cmp.Or(a.Node, a.NodeClaim), a.Taint.Key, lo.Ternary(a.To == "", "", "to "+a.To)}
	return strings.Join(lo.Compact(words), " ")
}

// urgency puts first what pods wait for, and last what there can be thousands of.
var urgency = map[Verb]int{Steer: 0, Evict: 1, Launch: 2, Delete: 3, Keep: 4, Undo: 5, Taint: 5}
