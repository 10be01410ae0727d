package backtest

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/internal/words"
	"github.com/dovetail/dovetail/scheduling"
)

// fleet is a cluster that runs by itself: a cloud, workload controllers, kubelets and a scheduler.
// It changes its own lists in place, but none of the maps and lists that their items have.
type fleet struct {
	consolidation.Cluster
	options *Options
	load    Load
	start   time.Time
	random  *rand.Rand

	machines   map[string]*machine // by node
	listPrices cloudprovider.Catalog
	billed     *float64 // nil if the nodes or the prices have changed since

	workloads *workloads
	script    []scripted // the changes still to come
	// deletionCosts is by node, for all its pods.
	deletionCosts map[string]int
	// headingFor has, for each terminating pod that is to get a successor, the node to try first, or "".
	headingFor map[string]string
	serial     int

	// waiting has since when each pod has found no room. stirred means that it may be worth trying again.
	waiting map[string]time.Time
	stirred bool

	record   execute.Record
	asked    []execute.Action
	counts   Counts
	warnings []string
}

func newFleet(c consolidation.Cluster, load Load, o *Options) (*fleet, error) {
	c.Nodes, c.NodeClaims, c.InFlight = slices.Clone(c.Nodes), slices.Clone(c.NodeClaims), nil
	slices.SortFunc(c.Nodes, func(a, b scheduling.Node) int { return strings.Compare(a.Name, b.Name) })
	c.Pods = livePods(&c)
	c.PodDisruptionBudgets = lo.Map(c.PodDisruptionBudgets, func(b scheduling.PodDisruptionBudget, _ int) scheduling.PodDisruptionBudget {
		b.Status = nil // it follows the pods from now on
		return b
	})
	f := &fleet{
		Cluster: c, options: o, load: load, start: c.Now, random: randomFor(load.Seed, "scheduler"), listPrices: c.Catalog,
		machines: map[string]*machine{}, workloads: workloadsOf(c.Pods), headingFor: map[string]string{}, stirred: true,
	}
	for _, p := range lo.ToSlicePtr(f.Pods) {
		if p.Terminating && p.NeedsHome() {
			f.headingFor[p.Key()] = ""
		}
	}
	f.adoptMachines()
	script, podless, err := f.workloads.resolve(load.Changes)
	if f.script = script; len(podless) > 0 {
		f.warnings = []string{fmt.Sprintf("the load gives 0 replicas to %s that the cluster has no pod of; the first is %q", words.Plural(len(podless), "workload"), podless[0])}
	}
	return f, err
}

// livePods returns, in a fixed order, those that have not finished and whose node, if any, is there.
func livePods(c *consolidation.Cluster) []scheduling.Pod {
	nodes := lo.SliceToMap(c.Nodes, func(n scheduling.Node) (string, bool) { return n.Name, true })
	pods := lo.Filter(c.Pods, func(p scheduling.Pod, _ int) bool {
		return !p.Finished() && (nodes[p.NodeName] || p.NodeName == "" && !p.TiedToNode())
	})
	slices.SortFunc(pods, func(a, b scheduling.Pod) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return pods
}

// randomFor gives each thing a sequence of its own, so that its fate is the same under every setting.
func randomFor(seed uint64, names ...string) *rand.Rand {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(strings.Join(names, "/")))
	return rand.New(rand.NewPCG(seed, hash.Sum64()))
}

func (f *fleet) elapsed() time.Duration { return f.Now.Sub(f.start) }

func (f *fleet) cost() float64 {
	if f.billed == nil {
		f.billed = lo.ToPtr(f.Bill().Total)
	}
	return *f.billed
}

// node returns nil if there is none.
func (f *fleet) node(name string) *scheduling.Node {
	return lo.FindOrElse(lo.ToSlicePtr(f.Nodes), nil, func(n *scheduling.Node) bool { return n.Name == name })
}

// pod returns nil if there is none.
func (f *fleet) pod(key string) *scheduling.Pod {
	namespace, name, _ := strings.Cut(key, "/")
	for i := range f.Pods {
		if p := &f.Pods[i]; p.Name == name && p.Namespace == namespace {
			return p
		}
	}
	return nil
}

// podsWhere is good until a pod is added or dropped.
func (f *fleet) podsWhere(wanted func(*scheduling.Pod) bool) (pods []*scheduling.Pod) {
	for i := range f.Pods {
		if wanted(&f.Pods[i]) {
			pods = append(pods, &f.Pods[i])
		}
	}
	return pods
}

// notePodEvent starts the node's consolidateAfter again.
func (f *fleet) notePodEvent(node string) {
	if claim := f.claimOf(node); claim != nil {
		claim.LastPodEvent = f.Now
	}
	f.stirred = true
}
