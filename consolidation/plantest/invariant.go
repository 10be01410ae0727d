package plantest

import (
	"errors"
	"fmt"

	"github.com/dovetail/dovetail/consolidation"
)

// Case is a plan, with what it was made from.
type Case struct {
	Options consolidation.Options
	Cluster consolidation.Cluster
	Plan    consolidation.Plan
}

// Invariant is something that every plan must keep.
type Invariant struct {
	Name string
	// Check says how the case breaks the invariant, or returns nil. It must not change the case.
	Check func(Case) error
}

// Invariants returns the built-in invariants, in the order in which they are checked:
//
//	input-unchanged  neither the planner nor a Constraint writes to what it is given
//	determinism      the same cluster, in any order, gives the same plan
//	commands         each has the shape of its method, and no node is removed twice
//	candidates       only nodes that may go are removed
//	pdbs             the Eviction API would let every evicted pod go
//	budgets          no pool loses more nodes than its budgets allow
//	policy           every source pool's policy, built-in or custom, allows the command
//	launches         replacements are what their pools and node classes may launch, minValues included
//	limits           replacements fit their pools' limits and their reservations
//	groups           node groups keep to their sizes and their types, in whichever zone their cloud chooses
//	pods-placed      every pod has a home, whichever permitted launch comes up, while draining and after
//	disks            pods that share a ReadWriteOnce disk stay together
//	waiting-pods     a pod that is waiting for a node keeps its room
//	preferences      no workload that prefers to spread is gathered in one place
//	price            even the dearest launches are cheaper, and the figures are right
//	spot             spot replaces spot only where allowed, and with enough types
//	brakes           minimum savings, size caps, node age, headroom and outages are respected
//	static           static pools move towards their replicas, and no further
//	kept             every other node has one reason, and the right one
//	validate         Validate accepts each command, alone and with the earlier ones in flight
//	convergence      a simulation ends, above its lower bound and with no rise in cost, and then plans nothing
func Invariants() []Invariant {
	return []Invariant{
		{"input-unchanged", checkInputUnchanged},
		{"determinism", checkDeterminism},
		{"commands", checkCommands},
		{"candidates", checkCandidates},
		{"pdbs", checkPDBs},
		{"budgets", checkBudgets},
		{"policy", checkPolicy},
		{"launches", checkLaunches},
		{"limits", checkLimits},
		{"groups", checkGroups},
		{"pods-placed", checkPodsPlaced},
		{"disks", checkDisks},
		{"waiting-pods", checkWaitingPods},
		{"preferences", checkPreferences},
		{"price", checkPrice},
		{"spot", checkSpot},
		{"brakes", checkBrakes},
		{"static", checkStatic},
		{"kept", checkKept},
		{"validate", checkValidate},
		{"convergence", checkConvergence},
	}
}

// Verify holds one case to the given invariants, or to all the built-in ones if
// none is given. The error has a line for each that is broken, which starts with its name.
func Verify(c Case, invariants ...Invariant) error {
	if len(invariants) == 0 {
		invariants = Invariants()
	}
	var broken []error
	for _, invariant := range invariants {
		if err := invariant.Check(c); err != nil {
			broken = append(broken, fmt.Errorf("%s: %w", invariant.Name, err))
		}
	}
	return errors.Join(broken...)
}

// eachCommand calls check on the plan's commands in order, each with those before it, until one fails.
func (c *Case) eachCommand(check func(cmd *consolidation.Command, earlier []consolidation.Command) error) error {
	for i := range c.Plan.Commands {
		cmd := &c.Plan.Commands[i]
		if err := check(cmd, c.Plan.Commands[:i]); err != nil {
			return fmt.Errorf("%s command %d on %v: %w", cmd.Method, i+1, cmd.Nodes, err)
		}
	}
	return nil
}

// consolidates reports whether the command is there to save money, unlike drift and static ones.
func consolidates(cmd *consolidation.Command) bool {
	return cmd.Method != consolidation.MethodDrift && cmd.Method != consolidation.MethodStatic
}
