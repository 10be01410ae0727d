package execute_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

var errConflict = errors.New("the record has changed")

// fleet is a world's driver. It guards against no more than the verbs say, and fails the test if an action does harm.
type fleet struct {
	*world
	t       require.TestingT
	options execute.Options

	stored   []byte
	loaded   execute.Record // from stored
	revision int
	// targets has every node that a command was to remove.
	targets map[string]bool
	// excusedUntil is until when the executor cannot know of a PodDisruptionBudget's state, and the fleet must refuse for it.
	excusedUntil time.Time

	evicted   []string
	evictedAt []time.Time
	bought    []consolidation.Launch
	diary     []string
}

func newFleet(t require.TestingT, w *world, o execute.Options) *fleet {
	return &fleet{world: w, t: t, options: o, targets: map[string]bool{}}
}

func (f *fleet) note(format string, args ...any) {
	f.diary = append(f.diary, f.now().Format(time.TimeOnly)+" "+fmt.Sprintf(format, args...))
}

func (f *fleet) must(holds bool, format string, args ...any) {
	if !holds {
		require.Failf(f.t, fmt.Sprintf(format, args...), "%s\n%s", f.state(), strings.Join(lo.Subset(f.diary, -60, 60), "\n"))
	}
}

func (f *fleet) record() execute.Record {
	f.loaded.Revision = strconv.Itoa(f.revision)
	return f.loaded
}

func (f *fleet) Observe(context.Context) (execute.Record, execute.Observation, error) {
	return f.record(), f.snapshot(), nil
}

func (f *fleet) Save(_ context.Context, r execute.Record) error {
	if r.Revision != strconv.Itoa(f.revision) {
		return errConflict
	}
	f.stored, f.revision, f.awaited = lo.Must(json.Marshal(r)), f.revision+1, r.Awaited()
	require.NoError(f.t, json.Unmarshal(f.stored, &f.loaded))
	for _, running := range r.Running() {
		for _, node := range running.Command.Nodes {
			f.targets[node] = true
		}
	}
	return nil
}

func (f *fleet) Do(_ context.Context, a execute.Action) error {
	f.note("%s", a)
	n := f.node(a.Node)
	if a.Node != "" && (n == nil || n.UID != a.UID) {
		return nil
	}
	switch a.Verb {
	case execute.Launch:
		f.launch(a.Replacement)
	case execute.Taint:
		n.Taints = lo.Union(n.Taints, []scheduling.Taint{a.Taint})
		f.checkNodeBudgets()
	case execute.Undo:
		n.Taints = lo.Without(n.Taints, a.Taint)
	case execute.Evict:
		f.evict(a)
	case execute.Steer:
		if p := f.pod(a.Pod); p != nil && p.NodeName == "" {
			p.Gated, p.NominatedNodeName, f.Gated = false, a.To, lo.Without(f.Gated, a.Pod)
		}
	case execute.Delete:
		f.delete(a, n)
	case execute.Keep:
		f.Launches = lo.OmitByKeys(f.Launches, []string{a.NodeClaim})
	}
	return nil
}

func (f *fleet) launch(r *consolidation.Replacement) {
	if lo.HasKey(f.Launches, r.Name) || f.claim(r.Name) != nil {
		return
	}
	launch := r.Cheapest
	for _, t := range lo.Ternary(f.dearest, f.Cluster.Catalog.InstanceTypes, nil) {
		for _, o := range t.Offerings {
			capacityType := lo.CoalesceOrEmpty(o.CapacityType, cloudprovider.OnDemand)
			if slices.Contains(r.InstanceTypes, t.Name) && slices.Contains(r.Zones, o.Zone) && slices.Contains(r.CapacityTypes, capacityType) && o.Price >= launch.Price {
				launch = consolidation.Launch{InstanceType: t.Name, Zone: o.Zone, CapacityType: capacityType, Price: o.Price}
			}
		}
	}
	f.Launches = lo.Assign(f.Launches, map[string]execute.Launched{r.Name: {Failure: lo.Ternary(f.stockOut, "out of stock", "")}})
	if f.bought = append(f.bought, launch); !f.stockOut {
		f.order(r.Name, r.NodePool, launch)
	}
}

func (f *fleet) evict(a execute.Action) {
	p := f.pod(a.Pod)
	if p == nil || p.NodeName != a.Node || p.Terminating {
		return
	}
	if l := f.workloadOf(p); l != nil {
		if b := f.budgetThatHolds(p, l); b != "" {
			f.must(f.now().Before(f.excusedUntil) || l.disturbed, "evicting %s breaks PodDisruptionBudget %s", a.Pod, b)
			return
		}
		spreads := len(p.Spread)+len(p.AntiAffinity) > 0
		f.must(!spreads || l.owed+len(l.starting) == 0 || l.disturbed, "%s is evicted while another replica is on its way", a.Pod)
		l.owed++
		f.evictedAt = append(f.evictedAt, f.now())
		lastHour := lo.CountBy(f.evictedAt, func(at time.Time) bool { return f.now().Sub(at) < time.Hour })
		f.must(f.options.MaxEvictionsPerHour == 0 || lastHour <= f.options.MaxEvictionsPerHour, "%d evictions within an hour", lastHour)
	}
	f.evicted = append(f.evicted, p.Name)
	f.terminate(p)
}

func (f *fleet) budgetThatHolds(p *scheduling.Pod, l *workload) string {
	for _, b := range f.Cluster.PodDisruptionBudgets {
		covered := lo.Filter(f.workloads, func(l *workload, _ int) bool { return b.Selector.Matches(l.template.Labels) })
		down := lo.SumBy(covered, func(l *workload) int { return l.replicas - lo.CountBy(f.podsOf(l), serves) })
		if serves(p) && slices.Contains(covered, l) && down >= lo.Must(strconv.Atoi(b.MaxUnavailable)) {
			l.disturbed = lo.SomeBy(covered, func(l *workload) bool { return l.disturbed })
			return b.Name
		}
	}
	return ""
}

func (f *fleet) delete(a execute.Action, n *scheduling.Node) {
	if n == nil {
		if claim := f.claim(a.NodeClaim); claim != nil && claim.NodeName != "" {
			return
		}
		f.booting = slices.DeleteFunc(f.booting, func(b boot) bool { return b.name == a.NodeClaim })
		f.Cluster.NodeClaims = slices.DeleteFunc(f.Cluster.NodeClaims, func(c nodepool.NodeClaim) bool { return c.Name == a.NodeClaim })
	} else if !n.Deleting && !f.nothingStops {
		left := lo.Filter(f.Cluster.Pods, func(p scheduling.Pod, _ int) bool { return p.NodeName == n.Name && !p.TiedToNode() && !p.Finished() })
		f.must(a.Force || len(left) == 0, "node %s is deleted with %d pods", n.Name, len(left))
		n.Deleting, f.due[n.Name] = true, f.soon(3)
		f.checkNodeBudgets()
	}
	f.Launches = lo.OmitByKeys(f.Launches, []string{a.NodeClaim})
}

func (f *fleet) checkNodeBudgets() {
	for _, pool := range f.Cluster.NodePools {
		going := lo.CountBy(f.Cluster.Nodes, func(n scheduling.Node) bool {
			return n.Labels[nodepool.LabelNodePool] == pool.Name && f.targets[n.Name] && nodepool.Leaving(&n)
		})
		for _, budget := range pool.Disruption.Budgets {
			f.must(going <= lo.Must(strconv.Atoi(budget.Nodes)), "%d nodes of %s are going, under a budget of %s", going, pool.Name, budget.Nodes)
		}
	}
}
