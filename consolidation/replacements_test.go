package consolidation_test

import (
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func TestAReplacementListsEveryCheaperLaunch(t *testing.T) {
	s := newOversized()
	s.DaemonSet("agent", 100, 64)

	cmd := s.command(t)

	name := "default-" + cmd.ID + "-1"
	assert.Equal(t, consolidation.Command{
		ID: cmd.ID, Method: consolidation.MethodSingleNode, Reason: nodepool.ReasonUnderutilized, Nodes: []string{"a"},
		Targets: []consolidation.Target{{Node: "a", UID: s.a.UID, NodePool: "default", Price: 0.40}},
		Replacements: []consolidation.Replacement{{
			Name: name, NodePool: "default", InstanceTypes: []string{"small", "medium"}, Zones: []string{"zone-a", "zone-b", "zone-c"},
			CapacityTypes: []cloudprovider.CapacityType{cloudprovider.OnDemand}, MaxPrice: 0.20,
			Cheapest: consolidation.Launch{InstanceType: "small", Zone: "zone-a", CapacityType: cloudprovider.OnDemand, Price: 0.10},
			Requests: scheduling.Resources{scheduling.CPU: 1100, scheduling.Memory: 1088 * scheduling.MiB, scheduling.Pods: 2},
		}},
		Moves: []consolidation.Move{{Pod: "default/web-1", From: "a", To: name}}, MovesPredicted: true,
		Savings: 0.30, Outages: []string{"default/ReplicaSet/web"},
	}, cmd)
}

func TestACommandsIDFollowsItsNodes(t *testing.T) {
	s := newOversized()
	first := s.command(t).ID

	s.Now = s.Now.Add(time.Hour)
	s.Pod("web-2", "a", 1500, 1)
	assert.Equal(t, first, s.command(t).ID, "the same node, for the same reason")

	s.a.UID = "reborn"
	assert.NotEqual(t, first, s.command(t).ID)
}

func TestAllPoolsAndCommandsShareAReservation(t *testing.T) {
	s := newScene()
	reserve(s.large, 2)
	for _, pool := range []string{"red", "green", "blue"} {
		s.loaded(pool, pool, "large", 7000)
	}

	simulation := s.simulate(t)

	assert.InDelta(t, 0.40, simulation.CostAfter, 1e-9, "two of three nodes move into it")
	assert.Zero(t, simulation.Final.Catalog.InstanceTypes[2].Offerings[3].Remaining)
	assert.InDelta(t, 0.80, lo.SumBy(s.plan(t).Commands, func(cmd consolidation.Command) float64 { return cmd.Savings }), 1e-9)
}
