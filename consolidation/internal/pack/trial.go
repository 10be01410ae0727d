package pack

import (
	"slices"

	"github.com/dovetail/dovetail/consolidation/internal/fit"
)

const (
	// usualLoss is the share of its pods' value that a well-chosen new node loses for good, to its size and its shape.
	usualLoss = 0.015
	// wasteWeight is the share of a node's waste that counts as lost if it is left to another command.
	wasteWeight = 0.2
)

// trial is the outcome of placing the pods of a set of nodes.
type trial struct {
	set     []*node
	terms   Terms
	mode    packMode
	cushion fit.Vector
	moves   []fit.Move
	bins    []bin
	// leftover is what the pods that found no hole ask for.
	leftover fit.Vector
	placed   bool
	// changedSite means that a pod whose zone matters to others has left it.
	changedSite bool
	// price, minimum saving and value are those of the set, and spent is the price of the bins.
	price, minSaving, value, spent float64
	// loss is the value of the room that the trial uses up or buys, less that of its pods.
	loss float64
	// score compares sets of different nodes: each node earns its credit, and the loss is taken off.
	score   float64
	work    float64
	pricing Pricing // of the next bin
}

// bin is a node that a trial launches.
type bin struct {
	*option
	// spare is the room that it is to keep free, as a cushion or for later commands.
	spare fit.Vector
}

// credit is what it is worth to have the node in this command rather than in another, or in none.
func (n *node) credit() float64 {
	gain := n.waste() - n.minSaving
	return min(gain, usualLoss*n.value+wasteWeight*gain)
}

// try places the set's pods in holes and then on new nodes. It leaves no trace in the state.
func (k *packer) try(set []*node, terms Terms, mode packMode) *trial {
	defer k.state.Rollback(k.state.Mark())
	t := k.begin(set, terms, mode)
	if t.tooLarge() {
		return t
	}
	pods := k.lineUp(t)
	k.setCushion(pods)
	pods = k.fillHoles(pods)
	clear(t.leftover)
	for _, p := range pods {
		t.leftover.Add(k.model.Requests(p))
	}
	t.placed = k.cover(pods)
	t.score -= t.loss
	return t
}

// begin starts a trial, and drains the set.
func (k *packer) begin(set []*node, terms Terms, mode packMode) *trial {
	t := &k.trial
	*t = trial{set: set, terms: terms, mode: mode, cushion: t.cushion, moves: t.moves[:0], bins: t.bins[:0], pricing: terms.Pricing, leftover: t.leftover}
	clear(t.cushion)
	for _, n := range set {
		k.state.Drain(n.id)
		t.price, t.minSaving, t.value, t.score = t.price+n.Price, t.minSaving+n.minSaving, t.value+n.value, t.score+n.credit()
	}
	t.price, t.score = t.price+terms.Extra, t.score+terms.Extra
	return t
}

func (t *trial) tooLarge() bool { return len(t.set) > t.terms.MaxNodes }

// addBin returns the bin's price.
func (t *trial) addBin(b bin) (price float64) {
	price = t.priceOf(b.option)
	if t.bins, t.spent = append(t.bins, b), t.spent+price; t.pricing != nil {
		t.pricing = t.pricing.After(b.ID)
	}
	return price
}

// priceOf returns what the option costs as the trial's next bin.
func (t *trial) priceOf(o *option) float64 {
	if o.Group == 0 || t.pricing == nil {
		return o.Price
	}
	return o.Price + t.pricing.Change(o.ID)
}

// lineUp returns the trial's pods in the order in which to place them.
func (k *packer) lineUp(t *trial) []fit.PodID {
	k.keys, k.pods = k.keys[:0], k.pods[:0]
	for _, n := range t.set {
		for _, p := range n.Pods {
			k.keys = append(k.keys, uint64(k.class(p).rank)<<32|uint64(p))
		}
	}
	slices.Sort(k.keys)
	for _, key := range k.keys {
		k.pods = append(k.pods, fit.PodID(uint32(key)))
	}
	t.work += float64(len(k.pods))
	return k.pods
}

func (k *packer) place(p fit.PodID, n fit.NodeID, to fit.Target, site fit.SiteID) {
	k.state.Place(p, n)
	k.trial.moves = append(k.trial.moves, fit.Move{Pod: p, To: to})
	k.trial.changedSite = k.trial.changedSite || k.changesSite(p, site)
}

// changesSite reports whether the site is not the pod's own, and that matters to other pods.
func (k *packer) changesSite(p fit.PodID, site fit.SiteID) bool {
	return k.model.Zonal(p) && k.siteOf(p) != site
}

func (k *packer) siteOf(p fit.PodID) fit.SiteID {
	if site, waits := k.sites[p]; waits {
		return site
	}
	return k.nodes[k.model.Home(p)].site
}

func (k *packer) setCushion(pods []fit.PodID) {
	t := &k.trial
	if t.mode.cushion == 0 {
		return
	}
	smallest := k.free
	copy(smallest, k.boundless)
	for _, p := range pods {
		t.cushion.RaiseTo(k.model.Requests(p))
		smallest.LowerTo(k.model.Requests(p))
	}
	for d, largest := range t.cushion {
		t.cushion[d] = int64(t.mode.cushion * float64(largest-smallest[d]))
	}
}
