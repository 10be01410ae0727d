package market

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// Input is the part of a cluster that says what new nodes are like.
type Input struct {
	Now         time.Time
	Pools       []nodepool.NodePool
	Listings    []*Listing // by pool
	NodeClasses []nodepool.NodeClass
	NodeClaims  []nodepool.NodeClaim
	Nodes       []scheduling.Node
	Pods        []scheduling.Pod
	DaemonSets  []scheduling.DaemonSet
}

// Blueprint says what one pool's new nodes are like. It is read-only, and safe for concurrent use.
type Blueprint struct {
	*Listing
	pool *nodepool.NodePool
	// class is empty if the cluster has none for the pool.
	class      *nodepool.NodeClass
	classFault error
	kubelet    *nodepool.Kubelet // the pool's own, or else its class's
	now        time.Time
	witnesses  []*witness
	byType     map[string][]*witness

	labelling
	customising
	restriction
	sizing
	tainting
	crews []crew
}

// Learn returns each pool's blueprint, in the order of the pools.
func Learn(in Input) []*Blueprint {
	blueprints := make([]*Blueprint, len(in.Pools))
	keysOf := map[*Listing]catalogKeys{}
	for i := range in.Pools {
		b := &Blueprint{Listing: in.Listings[i], pool: &in.Pools[i], class: classOf(&in.Pools[i], in.NodeClasses), now: in.Now}
		b.kubelet = lo.Ternary(reflect.ValueOf(b.pool.Template.Kubelet).IsZero(), &b.class.Kubelet, &b.pool.Template.Kubelet)
		if _, known := keysOf[b.Listing]; !known {
			keysOf[b.Listing] = b.findKeys()
		}
		b.catalogKeys, b.classFault, blueprints[i] = keysOf[b.Listing], b.class.Validate(), b
	}
	s := takeSurvey(&in, blueprints)
	for _, b := range blueprints {
		b.witnesses = s.witnessesOf(b)
		b.byType = lo.GroupBy(b.witnesses, func(w *witness) string { return w.within(nodelabel.PerType) })
		b.learnLabels(s)
		b.learnCustom(s)
		b.learnRestrictions(s)
		b.learnSizes(s)
		b.learnTaints()
		b.learnAgents(s)
	}
	return blueprints
}

// classOf also serves a v1beta1 reference, which may have no more than a name.
func classOf(pool *nodepool.NodePool, classes []nodepool.NodeClass) *nodepool.NodeClass {
	ref := pool.Template.NodeClass
	matches := lo.Filter(lo.ToSlicePtr(classes), func(c *nodepool.NodeClass, _ int) bool {
		return c.Name == ref.Name && cmp.Or(ref.Kind, c.Kind) == c.Kind && cmp.Or(ref.Group, c.Group) == c.Group
	})
	if len(matches) != 1 {
		return &nodepool.NodeClass{}
	}
	return matches[0]
}

// Witnessed reports whether the pool runs a node of the type. If not, a new one has the taints and features of any other such type.
func (b *Blueprint) Witnessed(t *cloudprovider.InstanceType) bool { return len(b.byType[t.Name]) > 0 }

// features returns those that all witnesses of the type declare. They come with the image, and another type may boot another.
func (b *Blueprint) features(t *cloudprovider.InstanceType) []string {
	witnesses := b.byType[t.Name]
	if len(witnesses) == 0 || len(witnesses[0].Features) == 0 {
		return nil
	}
	return lo.Filter(witnesses[0].Features, func(feature string, _ int) bool {
		return lo.EveryBy(witnesses, func(w *witness) bool { return slices.Contains(w.Features, feature) })
	})
}

// NewNode returns the ready node that a launch becomes, given one of [Blueprint.Customs].
func (b *Blueprint) NewNode(name string, t *cloudprovider.InstanceType, o *cloudprovider.Offering, custom map[string]string) scheduling.Node {
	bare := *b.pool
	bare.Template.Requirements = nil // or each custom key would get its first value
	n := cloudprovider.NewNode(name, &bare, t, o)
	b.completeLabels(&n, t, o, custom)
	n.Allocatable, n.VolumeLimits, n.Taints, n.Features = b.Allocatable(t), b.VolumeLimits(t), b.Taints(t), b.features(t)
	return n
}

// Started returns a node that is still starting as it will be, which is what the pods that wait for it need to know.
func (b *Blueprint) Started(n *scheduling.Node) *scheduling.Node {
	started := *n
	started.Taints = slices.DeleteFunc(slices.Clone(n.Taints), b.liftsOnStart)
	if t, o := b.OfferingOf(n); o != nil {
		started.Labels = lo.Assign(b.learntLabels(t, o), n.Labels)
	}
	return &started
}

// AsScheduled returns the node without the labels that only the model gives it.
func AsScheduled(n *scheduling.Node) *scheduling.Node {
	madeUp, has := n.Annotations[nodelabel.AnnotationMadeUp]
	if !has {
		return n
	}
	visible := *n
	visible.Labels = lo.OmitByKeys(n.Labels, strings.Split(madeUp, ","))
	return &visible
}
