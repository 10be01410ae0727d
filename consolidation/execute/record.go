package execute

import (
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
)

// Record is all that an executor remembers: the commands that run, the pods on their way, and
// what failed lately. The zero value is where it starts. Store it as JSON.
type Record struct {
	// Revision is the driver's, to tell whether another process has saved since. A step hands it on, and it is not in the JSON.
	Revision string
	memory   memory
}

// memory is a record's content.
type memory struct {
	Jobs  []*job  `json:"commands,omitempty"` // oldest first
	Waves []*wave `json:"waves,omitempty"`
	// Avoid is that of the plan that is being followed, and Door the one node that SteerTaints leaves open.
	Avoid []string `json:"avoid,omitempty"`
	Door  string   `json:"door,omitempty"`
	// Failures counts commands that failed in a row. Those that were running at the last failure do not add to it.
	Failures    int       `json:"failures,omitempty"`
	LastFailure time.Time `json:"lastFailure,omitzero"`
}

// Phase is how far a command has come. A release may add some.
type Phase string

// The phases.
const (
	Launching   Phase = "Launching"   // its nodes are closed, and its replacements are awaited
	Confirming  Phase = "Confirming"  // it is validated again, strictly
	Draining    Phase = "Draining"    // pods are evicted, and each node is deleted once it is empty
	Done        Phase = "Done"        // its nodes have gone
	RollingBack Phase = "RollingBack" // its nodes are opened, and unused replacements deleted
	RolledBack  Phase = "RolledBack"
	Refused     Phase = "Refused" // it never started, and is not recorded
)

// job is a command and its progress.
type job struct {
	// Command loses each move once the pod has arrived.
	Command consolidation.Command `json:"command"`
	Phase   Phase                 `json:"phase"`
	Since   time.Time             `json:"since"`
	Started time.Time             `json:"started"`
	Exact   bool                  `json:"exact,omitempty"`
	Pods    int                   `json:"pods,omitempty"` // to evict, in all
	Saved   float64               `json:"saved,omitempty"`
	// Grace is, by NodeClaim, how long a drain may take before the claim is deleted all the same.
	Grace map[string]time.Duration `json:"grace,omitempty"`

	// Seen has when each replacement's launch, or later its node, was first seen. It is not made again after that.
	Seen map[string]time.Time `json:"seen,omitempty"`
	// Released has the machines that are given up, and until when their deletion is tried.
	Released map[string]time.Time `json:"released,omitempty"`
	// Kept lists the replacements that a rollback found in use.
	Kept []string `json:"kept,omitempty"`
	// Stalled is since when a pod has had nowhere to go, with no other on its way.
	Stalled time.Time `json:"stalled,omitzero"`
	// Shrunk lists the workloads of which an evicted pod got no successor.
	Shrunk []string `json:"shrunk,omitempty"`

	// Failure says why it is rolled back, and FailedLaunches which replacements are to blame.
	Failure        string   `json:"failure,omitempty"`
	FailedLaunches []string `json:"failedLaunches,omitempty"`
	// Strikes counts the failures on its nodes, this one included. It is 0 for a command that was only called off.
	Strikes int `json:"strikes,omitempty"`
}

func (j *job) running() bool   { return j.Phase != Done && j.Phase != RolledBack }
func (j *job) advancing() bool { return j.running() && j.Phase != RollingBack }

func (j *job) removes(node string) bool { return slices.Contains(j.Command.Nodes, node) }

func (j *job) status() Status {
	return Status{Command: j.Command, Phase: j.Phase, Since: j.Since, Pods: j.Pods, Saved: j.Saved, Failure: j.Failure}
}

// Status is where a command stands.
type Status struct {
	// Command has only the moves that are still to come. Pods is how many it evicts in all.
	Command consolidation.Command
	Pods    int
	Phase   Phase
	Since   time.Time
	// Saved is what it has taken off the bill per hour, once it is Done or RolledBack. Command.Savings is what was planned.
	Saved float64
	// Failure says why it was refused or is rolled back.
	Failure string
}

// Running lists the commands that have started and not ended, oldest first.
func (r Record) Running() []Status {
	return lo.FilterMap(r.memory.Jobs, func(j *job, _ int) (Status, bool) { return j.status(), j.running() })
}

// Idle reports whether no command runs and no pod is on its way.
func (r Record) Idle() bool {
	return len(r.memory.Waves) == 0 && !r.memory.busy()
}

func (m *memory) busy() bool { return slices.ContainsFunc(m.Jobs, (*job).running) }

// Awaited lists the workloads, as "namespace/Kind/name", whose next pods a driver should hold back for a Steer.
func (r Record) Awaited() []string {
	return lo.FilterMap(r.memory.Waves, func(w *wave, _ int) (string, bool) { return w.Workload, len(w.awaited()) > 0 })
}

// With returns the record with those commands of another that it lacks. It joins
// the records of Dovetail's first release, which had one for each command.
func (r Record) With(other Record) Record {
	r.memory.Jobs = slices.Concat(r.memory.Jobs, lo.Reject(other.memory.Jobs, func(j *job, _ int) bool {
		return slices.ContainsFunc(r.memory.Jobs, func(own *job) bool { return own.Command.ID == j.Command.ID })
	}))
	return r
}

// clone copies all that a step changes in place.
func (m memory) clone() memory {
	m.Jobs, m.Waves = slices.Clone(m.Jobs), slices.Clone(m.Waves)
	for i, old := range m.Jobs {
		j := *old
		j.Command.Moves, j.Command.Unplaced = slices.Clone(j.Command.Moves), slices.Clone(j.Command.Unplaced)
		j.Command.Replacements, j.Kept, j.Shrunk = slices.Clone(j.Command.Replacements), slices.Clone(j.Kept), slices.Clone(j.Shrunk)
		j.Seen, j.Released = maps.Clone(j.Seen), maps.Clone(j.Released)
		m.Jobs[i] = &j
	}
	for i, old := range m.Waves {
		w := *old
		w.Flights = slices.Clone(w.Flights)
		m.Waves[i] = &w
	}
	return m
}

func (m *memory) in(phase Phase) []*job {
	return lo.Filter(m.Jobs, func(j *job, _ int) bool { return j.Phase == phase })
}

// evicting returns the command that drains the node, or nil.
func (m *memory) evicting(node string) *job {
	return lo.FindOrElse(m.Jobs, nil, func(j *job) bool { return j.Phase == Draining && j.removes(node) })
}
