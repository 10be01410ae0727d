package conformance

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

const (
	podsPerCluster  = 100
	defaultClusters = 12
	// The default run must show every filter at work, and so must one of this size from any seed.
	coveringClusters = 50
)

var (
	firstSeed = flag.Uint64("seed", 1, "seed of the first cluster; the others count up from it")
	clusters  = flag.Int("clusters", defaultClusters, "clusters on which to compare feasible nodes, each with 100 pending pods")
)

// refusals are kube-scheduler's words for each filter. A run must hear them all.
var refusals = []string{
	"Insufficient cpu", "Insufficient memory", "Insufficient ephemeral-storage", "Too many pods",
	"Insufficient " + string(resourceGPU), "Insufficient " + string(resourceHugePages),
	"were unschedulable", "untolerated taint", "didn't match Pod's node affinity/selector", "didn't have free ports",
	"didn't match pod affinity rules", "didn't match pod anti-affinity rules", "didn't satisfy existing pods anti-affinity rules",
	"didn't match pod topology spread constraints", "(missing required label)",
	"didn't match PersistentVolume's node affinity", "had no available volume zone",
	"didn't find available persistent volumes to bind", "exceed max volume count",
}

// filterRun adds up a run's figures. A verdict is one pod's whole set of feasible nodes on one cluster.
type filterRun struct {
	clusters, verdicts, pairs, feasiblePairs, empty int
	laxer, stricter                                 int            // verdicts in which Dovetail allows, or refuses, a node too many
	heard, decided                                  map[string]int // verdicts by refusal, and by feature
}

func TestFeasibleNodesAreTheSchedulers(t *testing.T) {
	s := startServer(t)
	run := &filterRun{heard: map[string]int{}, decided: map[string]int{}}
	for seed := *firstSeed; seed < *firstSeed+uint64(max(*clusters, 0)); seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			w := s.load(t, generate(seed, recipe{pending: podsPerCluster}))
			run.compare(t, w, s.schedule(t, "LeastAllocated", false))
		})
	}
	t.Logf("%d clusters, %d verdicts (%d with no feasible node), %d pod-node pairs (%d feasible); Dovetail was laxer in %d verdicts, stricter in %d",
		run.clusters, run.verdicts, run.empty, run.pairs, run.feasiblePairs, run.laxer, run.stricter)
	if covers := run.clusters >= coveringClusters || *firstSeed == 1 && run.clusters >= defaultClusters; !covers {
		return
	}
	for _, words := range refusals {
		t.Logf("%6d verdicts with %q", run.heard[words], words)
		assert.Positive(t, run.heard[words], "kube-scheduler never said %q", words)
	}
	for _, f := range features() {
		assert.Positive(t, run.decided[f.name], "a model without %s would have passed", f.name)
	}
}

func (run *filterRun) compare(t *testing.T, w world, o outcome) {
	t.Helper()
	run.clusters++
	pending := lo.Filter(w.Pods, func(pod corev1.Pod, _ int) bool { return isPending(pod) })
	want := lo.SliceToMap(o.attempts, func(a attempt) (string, []string) { return a.pod, a.feasible })
	cluster := convert(t, w)
	fresh := compile(cluster)
	changed, draining := compileMidCommand(cluster)

	for _, pod := range pending {
		feasible, refusal := want[pod.Name], refusalOf(o.pods[pod.Name])
		run.count(len(w.Nodes), feasible, refusal)
		laxer, stricter := lo.Difference(fresh.feasible(pod.Name), feasible)
		// A plan sends no pod to a draining node, not even one that tolerates the taint.
		laxerLater, stricterLater := lo.Difference(changed.feasible(pod.Name), lo.Without(feasible, draining...))
		run.laxer += min(len(laxer)+len(laxerLater), 1)
		run.stricter += min(len(stricter)+len(stricterLater), 1)
		if nodes := slices.Concat(laxer, stricter); len(nodes) > 0 {
			t.Error(disagreement("as compiled", fresh, pod, nodes, refusal))
		} else if nodes := slices.Concat(laxerLater, stricterLater); len(nodes) > 0 {
			t.Error(disagreement("in mid-command", changed, pod, nodes, refusal))
		}
	}

	for _, f := range features() {
		if run.decided[f.name] > 0 {
			continue
		}
		blind := compile(convert(t, f.without(w)))
		run.decided[f.name] += lo.CountBy(pending, func(pod corev1.Pod) bool {
			return slices.Equal(fresh.feasible(pod.Name), want[pod.Name]) && !slices.Equal(blind.feasible(pod.Name), want[pod.Name])
		})
	}
}

func (run *filterRun) count(nodes int, feasible []string, refusal string) {
	run.verdicts++
	run.pairs += nodes
	run.feasiblePairs += len(feasible)
	if len(feasible) == 0 {
		run.empty++
	}
	for _, words := range refusals {
		if strings.Contains(refusal, words) {
			run.heard[words]++
		}
	}
}

func disagreement(when string, m model, pod corev1.Pod, nodes []string, refusal string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s, pod %s/%s %v\nkube-scheduler: %s\n", when, pod.Namespace, pod.Name, pod.Labels, refusal)
	for _, node := range nodes {
		if p, n := m.pods[pod.Name], m.node(node); m.Fits(p, n) {
			fmt.Fprintf(&text, "Dovetail alone allows %s\n", node)
		} else {
			fmt.Fprintf(&text, "Dovetail alone refuses %s: %v\n", node, m.Refusal(p, n).Reasons)
		}
	}
	text.Write(lo.Must(json.Marshal(pod.Spec)))
	return text.String()
}
