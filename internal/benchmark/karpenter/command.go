package karpenter

import (
	"errors"
	"fmt"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	kcloud "sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	kscheduler "sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
)

// commandsOf puts Karpenter's commands in Dovetail's terms.
func commandsOf(d decision, round int) ([]consolidation.Command, error) {
	commands := make([]consolidation.Command, len(d.commands))
	for i := range d.commands {
		command, err := commandOf(&d.commands[i], fmt.Sprintf("karpenter-%d-%d", round, i))
		if err != nil {
			return nil, err
		}
		command.Method = d.method
		command.Reason = lo.Ternary(d.method == consolidation.MethodEmpty, nodepool.ReasonEmpty, nodepool.ReasonUnderutilized)
		commands[i] = command
	}
	return commands, nil
}

func commandOf(theirs *disruption.Command, id string) (consolidation.Command, error) {
	command := consolidation.Command{ID: id, Nodes: theirs.SourceNodeNames(), Savings: theirs.SourceCost()}
	for _, c := range theirs.Candidates {
		command.Targets = append(command.Targets, consolidation.Target{Node: c.Name(), NodePool: c.NodePool.Name, Price: c.Price})
	}
	// Karpenter's simulation also places pending pods, and those of nodes that are going already.
	moveTo := func(destination string, pods []*corev1.Pod) {
		for _, pod := range pods {
			if lo.Contains(command.Nodes, pod.Spec.NodeName) {
				command.Moves = append(command.Moves, consolidation.Move{Pod: pod.Namespace + "/" + pod.Name, From: pod.Spec.NodeName, To: destination})
			}
		}
	}
	for _, node := range theirs.Results.ExistingNodes {
		moveTo(node.Name(), node.Pods)
	}
	for i, r := range theirs.Replacements {
		replacement, err := replacementOf(r.NodeClaim, fmt.Sprintf("%s-r%d", id, i))
		if err != nil {
			return consolidation.Command{}, err
		}
		command.Replacements = append(command.Replacements, replacement)
		command.Savings -= replacement.Cheapest.Price
		moveTo(replacement.Name, r.Pods)
	}
	return command, nil
}

// replacementOf grants Karpenter the cheapest launch that its NodeClaim permits, as a simulation does Dovetail.
func replacementOf(theirs *kscheduler.NodeClaim, name string) (consolidation.Replacement, error) {
	launch, ok := cheapestLaunch(theirs)
	if !ok {
		// Karpenter pins a claim to spot wherever its pool allows that, even if no type on its list is sold so.
		delete(theirs.Requirements, v1.CapacityTypeLabelKey)
		launch, ok = cheapestLaunch(theirs)
	}
	if !ok {
		return consolidation.Replacement{}, errors.New("no offering meets the requirements of Karpenter's replacement")
	}
	return consolidation.Replacement{
		Name:          name,
		NodePool:      theirs.NodePoolName,
		InstanceTypes: []string{launch.InstanceType},
		Zones:         []string{launch.Zone},
		CapacityTypes: []cloudprovider.CapacityType{launch.CapacityType},
		Cheapest:      launch,
		MaxPrice:      launch.Price,
		Labels:        theirs.ToNodeClaim().Labels,
	}, nil
}

func cheapestLaunch(r *kscheduler.NodeClaim) (consolidation.Launch, bool) {
	var launches []consolidation.Launch
	for _, t := range r.InstanceTypeOptions {
		for _, o := range t.Offerings.Available().Compatible(r.Requirements) {
			launches = append(launches, launchOf(t, o))
		}
	}
	return lo.MinBy(launches, func(a, b consolidation.Launch) bool { return a.Price < b.Price }), len(launches) > 0
}

func launchOf(t *kcloud.InstanceType, o *kcloud.Offering) consolidation.Launch {
	launch := consolidation.Launch{InstanceType: t.Name, Zone: o.Zone(), CapacityType: cloudprovider.CapacityType(o.CapacityType()), Price: o.Price}
	if launch.CapacityType == cloudprovider.Reserved {
		launch.ReservationID = o.ReservationID()
	}
	return launch
}
