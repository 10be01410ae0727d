package fit

import (
	"slices"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/scheduling"
)

// anonymous is the name and hostname of a kind's example. No selector can mention it.
const anonymous = "\x00"

type kind struct {
	example    scheduling.Node // with the labels that anything reads
	domains    []int32         // by keyID
	scopes     []scopeID       // that include it
	site       SiteID
	launchable bool
	daemons    []ClassID // that run on a new node of the kind, agents included
	overhead   Vector
}

func (c *Compiler) kindOf(n *scheduling.Node, hasHostname bool, agents []ClassID) KindID {
	k := &c.key
	k.start(hasHostname, n.Cordoned, agents, n.Taints)
	k.values(n.Labels, c.read.node)
	for _, feature := range c.read.features {
		k.flag(slices.Contains(n.Features, feature))
	}
	id, isNew := intern(c.kindIDs, k.bytes)
	if isNew {
		labels := lo.PickByKeys(n.Labels, c.read.node)
		if hasHostname {
			labels[scheduling.LabelHostname] = anonymous
		}
		example := scheduling.Node{Name: anonymous, Labels: labels, Taints: n.Taints, Features: n.Features, Cordoned: n.Cordoned}
		c.m.kinds = append(c.m.kinds, kind{example: example, daemons: agents})
	}
	return id
}

// numberDomains gives each kind its domain under each topology key, and its site.
func (c *Compiler) numberDomains() {
	domains, sites := map[string]int32{}, map[string]SiteID{}
	for k := range c.m.kinds {
		kd := &c.m.kinds[k]
		for _, name := range c.read.topology {
			id := int32(noDomain)
			if value, ok := kd.example.Labels[name]; ok {
				id, _ = intern(domains, value)
			}
			kd.domains = append(kd.domains, id)
		}
		c.key.start(kd.domains)
		kd.site, _ = intern(sites, c.key.bytes)
	}
}
