package scheduling_test

import (
	"fmt"

	"github.com/dovetail/dovetail/scheduling"
)

func Example() {
	node := scheduling.Node{
		Name:   "gpu-1",
		Labels: map[string]string{"team": "ml"},
		Taints: []scheduling.Taint{{Key: "team", Value: "ml", Effect: scheduling.NoSchedule}},
	}
	pod := scheduling.Pod{
		Namespace:    "ml",
		Name:         "train-0",
		Requests:     scheduling.Resources{scheduling.CPU: 1500, scheduling.Memory: 4 * scheduling.GiB},
		NodeSelector: map[string]string{"team": "ml"},
	}
	fmt.Println(pod.Key(), "asks for", pod.Requests)
	fmt.Println("selects the node:", pod.Selects(&node))
	fmt.Printf("tolerates %s: %t\n", node.Taints[0], pod.Tolerates(node.Taints[0]))
	// Output:
	// ml/train-0 asks for cpu=1500m,memory=4Gi
	// selects the node: true
	// tolerates team=ml:NoSchedule: false
}

func ExampleParseAmount() {
	fmt.Println(scheduling.ParseAmount(scheduling.CPU, "0.25"))
	fmt.Println(scheduling.ParseAmount(scheduling.Memory, "1.5Ki"))
	fmt.Println(scheduling.ParseAmount(scheduling.Memory, "2GB"))
	// Output:
	// 250 <nil>
	// 1536 <nil>
	// 0 "2GB" is not a quantity, such as 250m, 2 or 1.5Gi
}

func ExampleRequirements_Allowed() {
	requirements := scheduling.Requirements{
		{Key: "generation", Operator: scheduling.Gt, Values: []string{"4"}},
		{Key: "generation", Operator: scheduling.Lte, Values: []string{"7"}},
		{Key: "generation", Operator: scheduling.NotIn, Values: []string{"5"}, MinValues: 3},
	}
	allowed := requirements.Allowed("generation")
	fmt.Println(allowed.Len(), allowed.Has("5"), allowed.Has("6"))
	fmt.Println(requirements.CheckSatisfiable())
	// Output:
	// 2 false true
	// generation needs 3 values (minValues), and its requirements leave 2
}

func ExampleSelector() {
	selector := &scheduling.Selector{
		MatchLabels:      map[string]string{"app": "web"},
		MatchExpressions: scheduling.Requirements{{Key: "canary", Operator: scheduling.DoesNotExist}},
	}
	fmt.Println(selector, selector.Matches(map[string]string{"app": "web"}))
	// Output: app=web,!canary true
}
