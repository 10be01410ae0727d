package consolidation

import (
	"strings"
	"time"
)

// Unless the operator sets a price per eviction, a command must save a share of
// what its nodes cost, plus a little for each pod. The share is above the
// day-to-day noise in spot prices; the flat part stops thirty pods from being
// evicted for a tenth of a cent.
const (
	defaultTollShare  = 0.01
	defaultTollPerPod = 0.00005
)

// toll is the least saving that is worth evicting the node's pods.
func (n *node) toll() money {
	pods := float64(len(n.movers))
	if price := n.pool.brakes.EvictionPrice; price != nil || pods == 0 {
		if price == nil {
			return 0
		}
		return toMoney(*price * pods)
	}
	return n.price.times(defaultTollShare) + toMoney(defaultTollPerPod*pods)
}

func (p *pool) surcharge() money { return toMoney(p.brakes.NodeSurcharge) }

// surcharges returns by how much the command raises the sum of all surcharges, or 0.
func (r *run) surcharges(c *command) money { return max(r.surchargeChange(c), 0) }

func (r *run) surchargeChange(c *command) (change money) {
	for _, b := range c.change.Bins {
		change += r.offers[b.Option].pool.surcharge()
	}
	for _, n := range c.nodes {
		change -= n.pool.surcharge()
	}
	return change
}

func minSavings(nodes []*node) (least money) {
	for _, p := range poolsIn(nodes) {
		least = max(least, toMoney(p.brakes.MinSavings), priceOf(nodes).times(p.brakes.MinSavingsPercent/100))
	}
	return least
}

// sizeRefusal applies the caps on one command.
func sizeRefusal(c *command) *refusal {
	for _, p := range poolsIn(c.nodes) {
		if most := p.brakes.MaxNodes; most > 0 && len(c.nodes) > most {
			return refusef(CodeCommandSize, "NodePool %s allows %s in a command, and this takes %d", p.Name, plural(most, "node", "nodes"), len(c.nodes))
		}
		if most := p.brakes.MaxReplacements; most > 0 && c.replacements() > most {
			return refusef(CodeCommandSize, "NodePool %s allows %s in a command, and this takes %d",
				p.Name, plural(most, "replacement", "replacements"), c.replacements())
		}
	}
	return nil
}

// worthRefusal says why a consolidating command that has its launches is not worth its disruption, or returns nil.
func (r *run) worthRefusal(c *command) *refusal {
	if !c.method.consolidates() {
		return nil
	}
	if why := r.brakeRefusal(c); why != nil {
		if len(c.launches) > 0 {
			why.nearest = c.launches[0].cheapest()
		}
		return why
	}
	for _, p := range poolsIn(c.nodes) {
		if why := r.proposalRefusal(c, p); why != nil {
			return why
		}
	}
	return nil
}

func (r *run) brakeRefusal(c *command) *refusal {
	if c.method == MethodEmpty {
		return nil
	}
	savings, evictions, toll := c.savings(), 0, money(0)
	for _, n := range c.nodes {
		evictions, toll = evictions+len(n.movers), min(toll+n.toll(), anyPrice)
		if c.replacements() > 0 && n.expiring(r.cluster.Now) {
			left, _ := n.lifeLeft(r.cluster.Now)
			return refusef(CodeExpiring, "node %s expires in %s, too soon to pay for a replacement", n.Name, max(left, 0).Round(time.Second))
		}
	}
	net := savings - r.surchargeChange(c)
	switch least := minSavings(c.nodes); {
	case savings <= 0:
		return refusef(CodeNotCheaper, "removing it would save nothing")
	case net <= 0:
		return refusef(CodeNodeSurcharge, "it would save %s, and add %s in node surcharges", savings, savings-net)
	case min(net, savings) < least:
		return refusef(CodeMinSavings, "it would save %s, and the minimum is %s", min(net, savings), least)
	case net < toll:
		return refusef(CodeEvictionPrice, "it would save %s, and %s must save %s", net, plural(evictions, "eviction", "evictions"), toll)
	}
	if r.ForbidOutages {
		if down := r.outagesOf(c.nodes, r.leaving); len(down) > 0 {
			return refusef(CodeOutage, "%s would lose all ready replicas at once", strings.Join(down[:min(len(down), 3)], ", "))
		}
	}
	return nil
}
