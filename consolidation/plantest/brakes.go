package plantest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

func checkBrakes(c *clusterView, cmd *command) error {
	if !consolidates(cmd.Method) {
		return nil
	}
	for _, pool := range cmd.sourcePools {
		brakes := brakesOf(pool, cmd.options.Brakes)
		err := cmp.Or(checkSavings(c, cmd, brakes), checkSize(cmd, brakes), checkAge(c, cmd, pool, brakes))
		if err != nil {
			return fmt.Errorf("pool %s: %w", pool.Name, err)
		}
	}
	return cmp.Or(checkHeadroom(c, cmd), checkEvictionCap(cmd), checkOutages(c, cmd))
}

// brakesOf lays the pool's annotations over the planner's brakes.
func brakesOf(pool *nodepool.NodePool, brakes nodepool.Brakes) nodepool.Brakes {
	number := func(key string, otherwise float64) float64 {
		value, err := strconv.ParseFloat(strings.TrimSuffix(pool.Annotations[key], "%"), 64)
		return lo.Ternary(err == nil, value, otherwise)
	}
	brakes.MinSavings = number(nodepool.AnnotationMinSavings, brakes.MinSavings)
	brakes.MinSavingsPercent = number(nodepool.AnnotationMinSavingsPercent, brakes.MinSavingsPercent)
	brakes.EvictionPrice = lo.ToPtr(number(nodepool.AnnotationEvictionPrice, lo.FromPtr(brakes.EvictionPrice)))
	brakes.MaxNodes = int(number(nodepool.AnnotationMaxNodes, float64(brakes.MaxNodes)))
	brakes.MaxReplacements = int(number(nodepool.AnnotationMaxReplacements, float64(brakes.MaxReplacements)))
	brakes.HeadroomPercent = number(nodepool.AnnotationHeadroomPercent, brakes.HeadroomPercent)
	brakes.NodeSurcharge = number(nodepool.AnnotationNodeSurcharge, brakes.NodeSurcharge)
	if age, err := time.ParseDuration(pool.Annotations[nodepool.AnnotationMinNodeAge]); err == nil {
		brakes.MinNodeAge = age
	}
	return brakes
}

func checkSavings(c *clusterView, cmd *command, brakes nodepool.Brakes) error {
	evictionCost := lo.SumBy(cmd.removed, func(node *scheduling.Node) float64 { // each pod at its own pool's price
		return *brakesOf(c.poolOf(node), cmd.options.Brakes).EvictionPrice * float64(len(c.displaced(node.Name)))
	})
	// The surcharges that it saves help to pay for the evictions.
	evictionCost -= lo.SumBy(cmd.removed, func(node *scheduling.Node) float64 { return brakesOf(c.poolOf(node), cmd.options.Brakes).NodeSurcharge })
	evictionCost += lo.SumBy(cmd.Replacements, func(r consolidation.Replacement) float64 {
		return brakesOf(c.pool(r.NodePool), cmd.options.Brakes).NodeSurcharge
	})
	least := max(brakes.MinSavings, priceRemoved(c, cmd)*brakes.MinSavingsPercent/100, evictionCost)
	if len(cmd.Moves) > 0 && cmd.Savings < least-tolerance {
		return fmt.Errorf("it saves %g, and must save %g", cmd.Savings, least)
	}
	return nil
}

func checkSize(cmd *command, brakes nodepool.Brakes) error {
	if brakes.MaxNodes > 0 && len(cmd.Nodes) > brakes.MaxNodes || brakes.MaxReplacements > 0 && len(cmd.Replacements) > brakes.MaxReplacements {
		return fmt.Errorf("%d nodes into %d is more than a command may do", len(cmd.Nodes), len(cmd.Replacements))
	}
	return nil
}

func checkAge(c *clusterView, cmd *command, pool *nodepool.NodePool, brakes nodepool.Brakes) error {
	for _, node := range cmd.removed {
		age := c.Now.Sub(cmp.Or(c.claimOf(node).Created, node.Created))
		if c.poolOf(node) == pool && brakes.MinNodeAge > 0 && age < brakes.MinNodeAge {
			return fmt.Errorf("%s is %s old, and must be %s", node.Name, age, brakes.MinNodeAge)
		}
	}
	return nil
}

// checkHeadroom goes by the pool of the node that receives the pods.
func checkHeadroom(c *clusterView, cmd *command) error {
	w := worldAfter(c, cmd.soFar, nil)
	for _, move := range cmd.Moves {
		node, pod := w.node(move.To), c.pod(move.Pod)
		if node == nil || pod == nil {
			continue
		}
		brakes := brakesOf(cmp.Or(c.poolOf(node.Node), &nodepool.NodePool{}), cmd.options.Brakes)
		for _, resource := range []scheduling.ResourceName{scheduling.CPU, scheduling.Memory} {
			usable := math.Ceil(float64(node.Allocatable[resource]) * (1 - brakes.HeadroomPercent/100))
			if used := node.requested(resource); brakes.HeadroomPercent > 0 && pod.Requests[resource] > 0 && float64(used) > usable {
				return fmt.Errorf("%s is left with less than %g%% of its %s", node.Name, brakes.HeadroomPercent, resource)
			}
		}
	}
	return nil
}

func checkEvictionCap(cmd *command) error {
	moves := lo.SumBy(cmd.soFar, consolidation.Command.Evictions)
	if most := cmd.options.EvictionCap; most > 0 && len(cmd.Moves) > 0 && moves > most {
		return fmt.Errorf("it brings the evictions to %d, and the cap is %d", moves, most)
	}
	return nil
}

func checkOutages(c *clusterView, cmd *command) error {
	if !cmd.options.ForbidOutages {
		return nil
	}
	for _, pod := range cmd.displaced {
		replicas := findAll(c.Pods, func(p *scheduling.Pod) bool { return sameWorkload(p, pod) })
		survives := slices.ContainsFunc(replicas, func(p *scheduling.Pod) bool { return healthy(p) && !slices.Contains(cmd.Nodes, p.NodeName) })
		if healthy(pod) && pod.Owner != (scheduling.Owner{}) && !survives && len(c.pdbsOver(pod)) == 0 {
			return fmt.Errorf("%s/%s would lose all its ready replicas", pod.Namespace, pod.Owner.Name)
		}
	}
	return nil
}

func sameWorkload(a, b *scheduling.Pod) bool { return a.Namespace == b.Namespace && a.Owner == b.Owner }
