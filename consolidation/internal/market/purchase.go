package market

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// Purchase is how a node is paid for.
type Purchase struct {
	// Price is its own, or else the list price. It is zero unless Priced.
	Price     Money
	Priced    bool
	Cover     *Cover
	PaidUntil time.Time
}

// Usage returns what the node asks of commitments.
func (p Purchase) Usage() Usage { return p.Cover.Of(p.Price) }

// PurchaseOf prices a node by its annotations and the listing. With an error, it goes by the listing alone.
func (b *Bill) PurchaseOf(l *Listing, n *scheduling.Node) (listed Purchase, err error) {
	if t, o := l.OfferingOf(n); o != nil {
		listed = Purchase{Price: ToMoney(o.Price), Priced: true, Cover: b.CoverOf(l, t, o)}
	}
	p := listed
	if text, set := n.Annotations[nodepool.AnnotationPrice]; set {
		price, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !(price >= 0 && price <= cloudprovider.MaxPrice) {
			return listed, fmt.Errorf("annotation %s: %q is not a price from 0 to %d", nodepool.AnnotationPrice, text, cloudprovider.MaxPrice)
		}
		p = Purchase{Price: ToMoney(price), Priced: true}
	}
	if text, set := n.Annotations[nodepool.AnnotationPaidUntil]; set {
		if p.PaidUntil, err = time.Parse(time.RFC3339, strings.TrimSpace(text)); err != nil {
			return listed, fmt.Errorf("annotation %s: %q is not a time such as 2027-03-31T00:00:00Z", nodepool.AnnotationPaidUntil, text)
		}
	}
	return p, nil
}

// Foreign returns the usage of those nodes that are of none of the pools. It is no part of their cost, but it takes of the same commitments.
func (b *Bill) Foreign(nodes []scheduling.Node, pools []nodepool.NodePool, catalog cloudprovider.Catalog) (u Usage, unpriced []string) {
	if !b.Committed() {
		return nil, nil
	}
	l, own := newListing(catalog.InstanceTypes, catalog.InstanceTypes), lo.KeyBy(pools, func(p nodepool.NodePool) string { return p.Name })
	for i := range nodes {
		if n := &nodes[i]; !lo.HasKey(own, n.Labels[nodepool.LabelNodePool]) && !nodepool.Leaving(n) &&
			nodelabel.CapacityType(n.Labels) == string(cloudprovider.OnDemand) {
			p, _ := b.PurchaseOf(l, n)
			if u = u.Plus(p.Usage(), 1); !p.Priced {
				unpriced = append(unpriced, n.Name)
			}
		}
	}
	return u, unpriced
}
