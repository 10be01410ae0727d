package market

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation/internal/clock"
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
	// Abandon, if not nil, is asked now and then whether to give up. It must be safe for concurrent calls, and once true stay so.
	Abandon func() bool
}

func (in *Input) abandoned() bool { return in.Abandon != nil && in.Abandon() }

// Blueprint says what one pool's new nodes are like. It is read-only, and safe for concurrent use.
type Blueprint struct {
	*Listing
	pool     *nodepool.NodePool
	template template
	// class is empty if the cluster has none for the pool.
	class      *nodepool.NodeClass
	classFault error
	now        time.Time

	evidence
	labelling
	customising
	restriction
	sizing
	tainting
	agentSets []agentSet
}

// Learn returns each pool's blueprint, in the order of the pools, or nil if it is abandoned.
func Learn(in Input) []*Blueprint {
	keysOf := lo.SliceToMap(lo.Uniq(in.Listings), func(l *Listing) (*Listing, catalogKeys) { return l, l.findKeys() })
	blueprints := make([]*Blueprint, len(in.Pools))
	for i := range in.Pools {
		b := &Blueprint{Listing: in.Listings[i], pool: &in.Pools[i], class: classOf(&in.Pools[i], in.NodeClasses), now: in.Now}
		b.template, b.classFault, b.catalogKeys = template{&b.pool.Template}, b.class.Validate(), keysOf[b.Listing]
		blueprints[i] = b
	}
	s := takeSurvey(&in, blueprints)
	for _, b := range blueprints {
		if !clock.InTurn(in.abandoned,
			func() { b.evidence = s.evidenceFor(b) },
			func() { b.learnLabels(s) },
			func() { b.learnCustom(s) },
			func() {
				b.sizing = learnSizes(b.Listing, newKubelet(b.template, b.class, b.autoMode), b.evidence, s.lowestVolumeLimits)
			},
			func() { b.learnRestrictions(s) },
			func() { b.tainting = learnTaints(b.template, lo.Ternary(b.pool.IsGroup(), b.evidence, evidence{})) },
			func() { b.agentSets = learnAgents(b, s) },
		) {
			return nil
		}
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

// Traits is the same only for types whose new nodes have the same taints and features.
func (b *Blueprint) Traits(t *cloudprovider.InstanceType) string {
	if len(b.byType[t.Name]) == 0 { // no witness sets it apart
		return ""
	}
	return fmt.Sprintf("%#v", []any{b.Taints(t), b.features(t)})
}

// features returns those that all witnesses of the type declare. They come with the image, and another type may boot another.
func (b *Blueprint) features(t *cloudprovider.InstanceType) []string {
	return onAll(b.byType[t.Name], func(w *witness) []string { return w.Features })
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
	started.Taints = slices.DeleteFunc(slices.Clone(n.Taints), b.template.liftsOnStart)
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
