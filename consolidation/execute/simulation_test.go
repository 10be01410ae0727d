package execute_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

var (
	seeds     = flag.Int("seeds", 300, "how many worlds each simulation runs")
	firstSeed = flag.Int("first-seed", 0, "the seed of the first")
)

const (
	maxStaleness = 2 // ticks
	maxDelay     = 3
	lag          = (maxStaleness + maxDelay + 1) * tick
	stormTicks   = 120
	maxTicks     = 20_000
	planEvery    = 3
)

func pick[T string | int | execute.Steering | time.Duration](r *rand.Rand, choices ...T) T {
	return choices[r.IntN(len(choices))]
}

// drawWorld returns a loosely packed cluster in which every pod runs.
func drawWorld(seed uint64) (*world, execute.Options) {
	r := rand.New(rand.NewPCG(seed, 0))
	b := sizes()
	pool := b.Pool("pool")
	pool.Disruption.Budgets = []nodepool.Budget{{Nodes: pick(r, "1", "2", "3", "20")}}
	pool.Disruption.ConsolidateAfter = pick(r, 0, 0, time.Minute)
	zones := []string{"zone-a", "zone-b", "zone-c"}[:1+r.IntN(3)]
	pool.Template.Requirements = scheduling.Requirements{{Key: scheduling.LabelZone, Operator: scheduling.In, Values: zones}}
	if r.IntN(5) == 0 {
		pool.Group = &nodepool.Group{AnyType: true}
	}
	if r.IntN(2) == 0 {
		b.DaemonSet("agent", 100, 100).Template.Tolerations = lo.Ternary(r.IntN(2) == 0, nil, []scheduling.Toleration{{Exists: true}})
	}
	for i := range 3 + r.IntN(7) {
		name := fmt.Sprint("node-", i)
		b.Node(name, "pool", pick(r, "medium", "large", "large"), zones[i%len(zones)])
		if pool.Group == nil && r.IntN(12) == 0 {
			b.Claim(name).Drifted = true
		}
	}
	for i := range 2 + r.IntN(5) {
		drawWorkload(r, b, fmt.Sprint("app", i))
	}
	if r.IntN(6) == 0 { // one budget over several workloads
		b.PDB("shared", "1").Selector = &scheduling.Selector{MatchLabels: map[string]string{"budget": "shared"}}
	}

	w := newWorld(b.Cluster(), seed)
	for _, p := range w.pending() {
		p.Unready = true
	}
	for range 4 {
		w.advance()
	}
	for _, p := range w.pending() {
		w.workloadOf(p).replicas--
	}
	w.Cluster.Pods = slices.DeleteFunc(w.Cluster.Pods, func(p scheduling.Pod) bool { return p.NodeName == "" })
	for _, l := range w.workloads {
		for i, p := range w.podsOf(l) {
			p.Name = l.ordinal(i)
		}
	}
	w.Steering = pick(r, execute.SteerNone, execute.SteerTaints, execute.SteerPods, execute.SteerPods)
	return w, execute.Options{
		Planner: consolidation.Options{Placement: consolidation.PlacementExact, Seed: seed}, MaxEvictionsPerHour: pick(r, 0, 0, 0, 8),
	}
}

func drawWorkload(r *rand.Rand, b *plantest.Builder, name string) {
	cpu, rule, stateful := int64(pick(r, 200, 400, 700, 1300)), r.IntN(6), r.IntN(4) == 0
	selector := &scheduling.Selector{MatchLabels: map[string]string{"app": name}}
	budget := pick(r, "", "shared", "1", "1", "2")
	if budget != "" && budget != "shared" {
		b.PDB(name, budget)
	}
	for i := range 1 + r.IntN(6) {
		p := b.Pod(fmt.Sprint(name, "-", i), "", cpu, 256)
		p.Labels["budget"] = budget
		if stateful {
			p.Owner.Kind = scheduling.KindStatefulSet
		}
		switch rule {
		case 0, 1:
			p.Spread = []scheduling.SpreadConstraint{{TopologyKey: scheduling.LabelZone, MaxSkew: 1, Selector: selector}}
		case 2:
			p.AntiAffinity = []scheduling.PodAffinityTerm{{TopologyKey: scheduling.LabelHostname, Selector: selector}}
		}
	}
}

// simulation runs leaders over a fleet. While it storms, anything may go wrong.
type simulation struct {
	*fleet
	executor *execute.Executor
	stormy   bool
	history  []execute.Observation
	late     map[int][]execute.Action // by the tick at which they take effect
	leaders  [2]leader
	// rescues counts the nodes that another autoscaler has launched for Pending pods.
	rescues int
	// usedLaunches counts the replacements of the commands that succeeded.
	usedLaunches int
	tally
}

// tally adds up outcomes.
type tally struct {
	evictions, asPlanned, elsewhere int
	phases                          map[execute.Phase]int
}

func (t *tally) add(o execute.Outcome) {
	t.evictions, t.asPlanned, t.elsewhere = t.evictions+o.Evicted, t.asPlanned+o.AsPlanned, t.elsewhere+o.Elsewhere
}

// leader is one process, and the driver that it sees the fleet through.
type leader struct {
	*simulation
	cursor  int // in the history
	plan    consolidation.Plan
	crashed bool
	// meanwhile runs once, just before its next request.
	meanwhile func()
}

func (s *simulation) strikes(oneIn int) bool { return s.stormy && s.random.IntN(oneIn) == 0 }

func (l *leader) interrupted() bool {
	if l.meanwhile != nil && l.strikes(2) {
		run := l.meanwhile
		l.meanwhile = nil
		run()
	}
	l.crashed = l.crashed || l.strikes(25)
	return l.crashed
}

var errLost = errors.New("connection lost")

func (l *leader) Observe(context.Context) (execute.Record, execute.Observation, error) {
	l.cursor = max(l.cursor, len(l.history)-1-lo.Ternary(l.stormy, l.random.IntN(maxStaleness+1), 0))
	seen := l.history[l.cursor]
	seen.Cluster.Now = l.now()
	return l.record(), seen, nil
}

func (l *leader) Save(ctx context.Context, r execute.Record) error {
	if l.interrupted() {
		return errLost
	}
	if err := l.fleet.Save(ctx, r); err != nil || !l.strikes(20) {
		return err
	}
	return errLost // only the answer
}

func (l *leader) Do(ctx context.Context, a execute.Action) error {
	if l.interrupted() || l.strikes(10) {
		return errLost
	}
	if at := len(l.history) + l.random.IntN(maxDelay); l.strikes(5) {
		if l.late[at] = append(l.late[at], a); l.strikes(2) { // else it is repeated
			return nil
		}
	}
	return l.fleet.Do(ctx, a)
}

// turn starts the plan that it made a tick ago, and makes the next. It reports whether there was anything to do.
func (l *leader) turn(ctx context.Context) (busy bool) {
	l.crashed = false
	outcome, err := l.executor.Turn(ctx, l, l.plan)
	l.must(err == nil || errors.Is(err, errLost) || errors.Is(err, errConflict), "the turn failed: %v", err)
	for _, status := range outcome.Progress {
		l.phases[status.Phase]++
		l.note("%s %s %v %s", status.Command.ID, status.Phase, status.Command.Nodes, status.Failure)
		l.must(status.Phase != execute.Done || status.Saved > 0 || status.Command.Method == consolidation.MethodDrift, "a command saved nothing")
		l.usedLaunches += lo.Ternary(status.Phase == execute.Done, len(status.Command.Replacements), 0)
	}
	l.add(outcome)
	if l.plan = (consolidation.Plan{}); len(l.history)%planEvery == 0 {
		record, seen, _ := l.Observe(ctx)
		l.plan, err = l.executor.Plan(ctx, record, seen)
		require.NoError(l.t, err)
	}
	return len(outcome.Actions) > 0 || !l.record().Idle()
}

// disturb does what happens to a cluster without the executor.
func (s *simulation) disturb(steering execute.Steering) {
	s.weather = weather{stockOut: s.strikes(4), launchHangs: s.strikes(12), dearest: s.strikes(2)}
	s.Paused = s.stormy && s.Paused != s.strikes(lo.Ternary(s.Paused, 5, 200))
	if s.Steering = lo.Ternary(s.strikes(30), execute.SteerNone, steering); s.Paused {
		for _, l := range s.workloads { // a pause forgets a wave that is stuck
			l.disturbed = true
		}
	}
	if l := s.workloads[s.random.IntN(len(s.workloads))]; s.strikes(40) {
		l.replicas, l.disturbed = max(l.replicas+pick(s.random, -1, 1, 2), 0), true
	}
	if nodes := s.Cluster.Nodes; len(nodes) > 0 && s.strikes(80) {
		name := nodes[s.random.IntN(len(nodes))].Name
		s.note("spot interruption of %s", name)
		s.stop(name)
	}
	for _, b := range lo.ToSlicePtr(s.Cluster.PodDisruptionBudgets) {
		if closed := b.MaxUnavailable == "0"; closed && (!s.stormy || s.strikes(20)) {
			b.MaxUnavailable = "1"
		} else if !closed && s.strikes(60) {
			b.MaxUnavailable, s.excusedUntil = "0", s.now().Add(lag)
		}
	}
}

// rescue is Karpenter: it launches a node for a pod that stays Pending, unless that is nominated.
func (s *simulation) rescue() {
	stranded := lo.SomeBy(s.pending(), func(p *scheduling.Pod) bool { return p.NominatedNodeName == "" && s.now().Sub(s.due[p.Key()]) > 6*tick })
	if stranded && !slices.ContainsFunc(s.booting, func(b boot) bool { return !b.ready.IsZero() }) {
		s.rescues, s.launchHangs = s.rescues+1, false
		zone := pick(s.random, s.pool("pool").Template.Requirements[0].Values...)
		s.order(fmt.Sprint("rescue-", s.rescues), "pool", consolidation.Launch{InstanceType: "large", Zone: zone})
	}
}

// run goes on until nothing has happened for two days, which outlasts any back-off.
func (s *simulation) run(ctx context.Context, storm int) {
	steering, idle := s.Steering, 0
	for i := 0; idle < 12*planEvery; i++ {
		s.must(i < maxTicks, "it does not go quiet")
		s.stormy = i < storm
		s.disturb(steering)
		s.advance()
		s.rescue()
		for _, a := range s.late[len(s.history)] {
			require.NoError(s.t, s.Do(ctx, a))
		}
		s.history = append(s.history, s.snapshot())

		first, second := &s.leaders[0], &s.leaders[1]
		if first.meanwhile = nil; s.strikes(10) {
			first.meanwhile = func() { second.turn(ctx) }
			if second.cursor = first.cursor; s.strikes(2) { // with a cache of its own, it may see what is long over
				second.cursor = 0
				lo.ForEach(s.workloads, func(l *workload, _ int) { l.disturbed = true })
			}
			record, seen, _ := second.Observe(ctx)
			second.plan = lo.Must(s.executor.Plan(ctx, record, seen))
		}
		busy := first.turn(ctx)
		first.cursor = max(first.cursor, second.cursor)
		settled := lo.EveryBy(lo.ToSlicePtr(s.Cluster.Pods), serves)
		if idle++; busy || !settled || i < storm+int(lag/tick) {
			idle = 0
		}
		if idle > 0 && idle%(2*planEvery) == 0 {
			s.Cluster.Now = s.now().Add(10 * time.Hour)
		}
	}
}

func simulate(t *testing.T, seed, storm int) *simulation {
	w, options := drawWorld(uint64(seed))
	options.Lag = lo.Ternary(storm > 0, lag, 0)
	executor, err := execute.New(options)
	require.NoError(t, err)
	s := &simulation{fleet: newFleet(t, w, options), executor: executor, late: map[int][]execute.Action{}, tally: tally{phases: map[execute.Phase]int{}}}
	s.leaders = [2]leader{{simulation: s}, {simulation: s}}
	nodes := len(w.Cluster.Nodes)
	s.run(t.Context(), storm)

	s.must(len(s.casualties) == 0, "pods went down with their node: %v", s.casualties)
	s.must(len(s.booting) == 0 && len(s.Launches) == 0, "launches are left: %v %v", s.booting, s.Launches)
	s.must(len(s.Gated) == 0, "pods are left gated: %v", s.Gated)
	// Commands that succeed cannot go on for ever, as each must save.
	s.must(len(s.bought)-s.usedLaunches <= 4*(nodes+s.rescues), "%d launches were asked for, and %d of use", len(s.bought), s.usedLaunches)
	for _, n := range s.Cluster.Nodes {
		s.must(len(n.Taints) == 0, "node %s is left tainted", n.Name)
		s.must(slices.ContainsFunc(s.Cluster.Pods, func(p scheduling.Pod) bool { return p.NodeName == n.Name && p.NeedsHome() }), "node %s is left empty", n.Name)
	}
	return s
}

// eachSeed runs the simulations side by side, and returns their sum.
func eachSeed(t *testing.T, run func(t *testing.T, seed int) tally) (sum tally) {
	tallies := make([]tally, *seeds)
	t.Run("seed", func(t *testing.T) {
		for i := range tallies {
			t.Run(fmt.Sprint(*firstSeed+i), func(t *testing.T) {
				t.Parallel()
				tallies[i] = run(t, *firstSeed+i)
			})
		}
	})
	sum.phases = map[execute.Phase]int{}
	for _, one := range tallies {
		sum.evictions, sum.asPlanned, sum.elsewhere = sum.evictions+one.evictions, sum.asPlanned+one.asPlanned, sum.elsewhere+one.elsewhere
		for phase, count := range one.phases {
			sum.phases[phase] += count
		}
	}
	t.Logf("%+v", sum)
	return sum
}

func TestInAFaultyWorldItDoesNoHarmAndGoesQuiet(t *testing.T) {
	sum := eachSeed(t, func(t *testing.T, seed int) tally { return simulate(t, seed, stormTicks).tally })
	assert.Greater(t, sum.phases[execute.Done], *seeds, "the worlds give it too little to do")
	assert.Greater(t, sum.phases[execute.RolledBack], *seeds/4, "the worlds are too kind")
}

func TestInASoundWorldExactPlansComeTrue(t *testing.T) {
	sum := eachSeed(t, func(t *testing.T, seed int) tally {
		s := simulate(t, seed, 0)
		s.must(s.Steering != execute.SteerPods || s.rescues+s.elsewhere == 0, "%d pods landed elsewhere, and %d nodes were launched for them", s.elsewhere, s.rescues)
		assert.Len(t, s.evicted, s.evictions)
		return s.tally
	})
	assert.Greater(t, sum.asPlanned, 100*sum.elsewhere)
	assert.Greater(t, sum.phases[execute.Done], 50*sum.phases[execute.RolledBack])
}
