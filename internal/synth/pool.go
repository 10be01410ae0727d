package synth

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	labelTeam      = "example.com/team"
	taintDedicated = "example.com/dedicated"
)

// pool is a NodePool, with what its pods need to get there.
type pool struct {
	poolProfile
	object      nodepool.NodePool
	selector    map[string]string
	tolerations []scheduling.Toleration
	zones       [zoneCount]poolZone
}

// poolZone is the part of a pool that is in one zone.
type poolZone struct {
	offers []offer // cheapest first
	nodes  []*node
	// pending is the node whose batch is still gathering, and whose type is thus still open.
	pending *node
}

type offer struct {
	instanceType *cloudprovider.InstanceType
	allocatable  amounts
	price        float64
}

func newPool(profile poolProfile, alone bool, types []cloudprovider.InstanceType) *pool {
	in := func(key string, values ...string) scheduling.Requirement {
		return scheduling.Requirement{Key: key, Operator: scheduling.In, Values: values}
	}
	ofType := scheduling.Requirements{
		in(scheduling.LabelArch, profile.arch),
		in(scheduling.LabelOS, "linux"),
		in(labelCategory, profile.categories...),
		{Key: labelCores, Operator: scheduling.Lt, Values: []string{strconv.Itoa(profile.maxCores + 1)}},
	}
	p := &pool{poolProfile: profile, object: nodepool.NodePool{
		Name: profile.name,
		UID:  "pool-" + profile.name,
		Template: nodepool.Template{
			Labels:       map[string]string{labelTeam: profile.name},
			Requirements: slices.Concat(ofType, scheduling.Requirements{in(nodepool.LabelCapacityType, string(profile.capacityType))}),
			NodeClass:    nodepool.NodeClassRef{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass", Name: "default"},
		},
		Disruption: nodepool.Disruption{
			Policy:           nodepool.WhenEmptyOrUnderutilized,
			ConsolidateAfter: time.Minute,
			Budgets:          []nodepool.Budget{{Nodes: profile.budget}},
		},
	}}
	if profile.capacityType == cloudprovider.Spot {
		p.object.Annotations = map[string]string{nodepool.AnnotationSpotToSpot: "true"}
	}
	if !alone {
		p.selector = p.object.Template.Labels
	}
	if profile.tainted {
		p.object.Template.Taints = []scheduling.Taint{{Key: taintDedicated, Value: profile.name, Effect: scheduling.NoSchedule}}
		p.tolerations = []scheduling.Toleration{{Key: taintDedicated, Value: profile.name, Effect: scheduling.NoSchedule}}
	}
	for zone := range p.zones {
		p.zones[zone].offers = offersOf(types, ofType, zoneName(zone), profile.capacityType)
	}
	return p
}

func offersOf(types []cloudprovider.InstanceType, allowed scheduling.Requirements, zone string, capacityType cloudprovider.CapacityType) []offer {
	var offers []offer
	for i := range types {
		t := &types[i]
		for _, o := range t.Offerings {
			if o.Zone == zone && o.CapacityType == capacityType && o.Launchable() && allowed.Matches(t.Labels) {
				offers = append(offers, offer{t, amountsOf(t.Allocatable), o.Price})
			}
		}
	}
	slices.SortStableFunc(offers, func(a, b offer) int { return cmp.Compare(a.price, b.price) })
	return offers
}

// sells reports whether any type holds this much.
func (z *poolZone) sells(need amounts) bool {
	for i := len(z.offers) - 1; i >= 0; i-- { // the dearest are the likeliest
		if z.offers[i].allocatable.holds(need) {
			return true
		}
	}
	return false
}

// spotChoices is how many of the cheapest types a spot launch picks from, as clouds weigh price against spare capacity.
const spotChoices = 10

// launch buys the pending node of a zone, if there is one.
func (p *pool) launch(z *poolZone, random *rand.Rand) {
	n := z.pending
	if n == nil {
		return
	}
	skip := random.IntN(lo.Ternary(p.capacityType == cloudprovider.Spot, spotChoices, 1))
	for i := 0; i < len(z.offers) && skip >= 0; i++ {
		if z.offers[i].allocatable.holds(n.used) {
			n.offer = &z.offers[i]
			skip--
		}
	}
	z.nodes, z.pending = append(z.nodes, n), nil
}
