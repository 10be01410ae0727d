package fit

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

const (
	hostname = scheduling.LabelHostname
	zone     = scheduling.LabelZone

	gpu scheduling.ResourceName = "example.com/gpu"
)

var drainTaint = scheduling.Taint{Key: "karpenter.sh/disrupted", Effect: scheduling.NoSchedule}

type labels = map[string]string

// testNode has 4 cores, 16 GiB and 10 slots. An empty zone leaves the label out.
func testNode(name, inZone string, changes ...func(*scheduling.Node)) *scheduling.Node {
	n := &scheduling.Node{
		Name: name, Labels: lo.OmitByValues(labels{hostname: name, zone: inZone}, []string{""}),
		Allocatable: scheduling.Resources{scheduling.CPU: 4 * scheduling.Core, scheduling.Memory: 16 * scheduling.GiB, scheduling.Pods: 10},
	}
	for _, change := range changes {
		change(n)
	}
	return n
}

// threeNodes are a1 and a2 in zone a, and b1 in zone b, with the pods.
func threeNodes(pods ...scheduling.Pod) Input {
	return Input{Nodes: []*scheduling.Node{testNode("a1", "a"), testNode("a2", "a"), testNode("b1", "b")}, Pods: pods, DrainTaint: drainTaint}
}

func on(node string, p scheduling.Pod) scheduling.Pod {
	p.NodeName = node
	return p
}

func sized(milliCores, gibibytes int64) scheduling.Pod {
	return scheduling.Pod{Requests: scheduling.Resources{scheduling.CPU: milliCores, scheduling.Memory: gibibytes * scheduling.GiB}}
}

func podOf(name string) scheduling.Pod { return scheduling.Pod{Labels: labels{"app": name}} }

func app(name string) *scheduling.Selector {
	return &scheduling.Selector{MatchLabels: labels{"app": name}}
}

// terms returns one required term for each of the apps.
func terms(topologyKey string, apps ...string) []scheduling.PodAffinityTerm {
	return lo.Map(apps, func(name string, _ int) scheduling.PodAffinityTerm {
		return scheduling.PodAffinityTerm{TopologyKey: topologyKey, Selector: app(name)}
	})
}

func nodesWith(key string, operator scheduling.Operator, values ...string) scheduling.NodeAffinity {
	return scheduling.NodeAffinity{{MatchExpressions: scheduling.Requirements{{Key: key, Operator: operator, Values: values}}}}
}

// named names the pods in their order.
func named(in Input) Input {
	in.Pods = slices.Clone(in.Pods)
	for i := range in.Pods {
		in.Pods[i].Name = fmt.Sprintf("pod-%04d", i)
	}
	return in
}

// withPending compiles the cluster, which must have no other unbound pod, with one to be judged.
func withPending(in Input, p scheduling.Pod) (*State, PodID) {
	in.Pods = append(slices.Clip(in.Pods), p)
	s := Compile(named(in))
	return s, PodID(s.Model().NumPods() - 1)
}

// verdicts returns, for each node in turn, the rule by which it refuses the pod.
func verdicts(s *State, p PodID) []Rule {
	return lo.Map(allNodes(s), func(n NodeID, _ int) Rule {
		rule := s.Refusal(p, n).Rule
		lo.Must0(s.Fits(p, n) == (rule == None), "Fits and Refusal disagree")
		return rule
	})
}

func judge(in Input, p scheduling.Pod) []Rule { return verdicts(withPending(in, p)) }
