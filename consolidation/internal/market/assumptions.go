package market

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

// Assumption is something that is taken to be true of a pool's new nodes, and the ground for it.
type Assumption struct{ Claim, Source string }

// Assumptions lists all in which a new node differs from the catalog's row with the template's labels.
func (b *Blueprint) Assumptions() []Assumption {
	var a assumptions
	a.launches(b)
	a.labels(b)
	a.sizes(b)
	for _, p := range b.Agents() {
		a.add(b.whoseNodes(), "runs %s %s/%s (%s)", agentKind(p), p.Namespace, p.Name, cmp.Or(p.Requests.String(), "no requests"))
	}
	if learnt := lo.Without(lo.Uniq(lo.Flatten(lo.Values(b.ofType))), b.template.Taints...); len(learnt) > 0 {
		a.add(b.whoseNodes(), "has those taints that all of its type have: %s", listOf(learnt))
	}
	if slices.ContainsFunc(b.witnesses, func(w *witness) bool { return len(w.Features) > 0 }) {
		a.add(b.whoseNodes(), "declares only the features that all running nodes of its instance type do")
	}
	a.add("the catalog and the pool's template", "is otherwise as listed")
	return lo.Uniq(a)
}

// Warnings says what keeps the pool from launching all that it might.
func (b *Blueprint) Warnings() (warnings []string) {
	if b.classFault != nil {
		warnings = append(warnings, fmt.Sprintf("it launches nothing, as its %s is faulty: %s", className(b.class), strings.ReplaceAll(b.classFault.Error(), "\n", "; ")))
	}
	for _, r := range b.unknown {
		warnings = append(warnings, fmt.Sprintf("the catalog does not know the label %s, so the pool launches only %s that its running nodes show to meet %s",
			r.Key, scopeNames[unknownScope(r.Key)]+"s", r))
	}
	if b.kubelet.Computed {
		warnings = append(warnings, "a kubelet setting is not a plain number, so the pool launches only instance types whose size its running nodes show")
	}
	if b.moreCustoms {
		warnings = append(warnings, fmt.Sprintf("its pods tell apart more values of its own labels than the %d combinations that are tried", len(b.customs)))
	}
	return warnings
}

var scopeNames = map[nodelabel.Scope]string{nodelabel.PerType: "instance type", nodelabel.PerZone: "zone", nodelabel.PerCapacityType: "capacity type"}

func className(class *nodepool.NodeClass) string {
	return cmp.Or(class.Kind, "node class") + " " + class.Name
}

func agentKind(p *scheduling.Pod) string {
	switch p.Owner.Kind {
	case scheduling.KindNode:
		return "the static pod"
	case scheduling.KindDaemonSet:
		return "perhaps, by a label that cannot be foreseen, the DaemonSet"
	}
	return "the daemonset-pod"
}

// assumptions gathers them in order.
type assumptions []Assumption

func (a *assumptions) add(source, format string, args ...any) {
	*a = append(*a, Assumption{fmt.Sprintf(format, args...), source})
}

// whoseNodes names the witnesses.
func (e *evidence) whoseNodes() string {
	count := lo.Ternary(len(e.witnesses) == 1, "node", fmt.Sprint(len(e.witnesses), " nodes"))
	switch {
	case len(e.witnesses) == 0:
		return "the nodes of other pools, as it has none"
	case e.borrowed:
		return "the " + count + " of other pools with its node class"
	case e.outdated:
		return "the pool's drifted " + lo.Ternary(len(e.witnesses) == 1, "node", "nodes")
	}
	return "the pool's " + count
}

func (a *assumptions) launches(b *Blueprint) {
	if len(b.class.Zones) > 0 {
		a.add(className(b.class), "is in a zone with a subnet: %s", list(b.class.Zones))
	}
	if len(b.images) > 0 {
		images := lo.Map(b.images, func(image scheduling.Requirements, _ int) string { return "(" + listOf(image) + ")" })
		a.add(className(b.class), "can boot one of the images: %s", list(images))
	}
	if len(b.class.Reservations) > 0 {
		a.add(className(b.class), "is in no reservation but %s", list(lo.Keys(b.class.Reservations)))
	}
	for _, scope := range lo.Union(b.ownScopes(), lo.Map(b.unknown, func(r scheduling.Requirement, _ int) nodelabel.Scope { return unknownScope(r.Key) })) {
		a.add(b.whoseNodes(), "has no %s but %s", scopeNames[scope], cmp.Or(list(b.within[scope]), "none"))
	}
	for _, key := range b.shunned {
		scope := b.learnt[key].scope
		a.add(b.whoseNodes(), "has no %s but %s, as another might get the label %s, which a pod shuns", scopeNames[scope], cmp.Or(list(b.within[scope]), "none"), key)
	}
	if b.OwnTypesOnly() {
		a.add("its being a node group", "is of the group's own types, and comes up in whichever of its zones the cloud likes")
	}
}

func (a *assumptions) labels(b *Blueprint) {
	var constant []string
	scoped := map[nodelabel.Scope][]string{}
	for key, label := range b.learnt {
		if label.scope == nodelabel.PerPool {
			constant = append(constant, key+"="+label.values[""])
		} else {
			scoped[label.scope] = append(scoped[label.scope], key)
		}
	}
	if len(constant) > 0 {
		a.add(lo.Ternary(len(b.witnesses) > 0, b.whoseNodes(), "the pool's requirements"), "has the labels %s", list(constant))
	}
	for _, scope := range slices.Sorted(maps.Keys(scoped)) {
		a.add(b.whoseNodes(), "has these labels only as running nodes of its %s do: %s", scopeNames[scope], list(scoped[scope]))
	}
	for _, key := range slices.Sorted(maps.Keys(b.aliases)) {
		if strings.HasPrefix(b.aliases[key], nodelabel.EC2Prefix) {
			a.add("EKS Auto Mode's keys", "has the catalog's %s* labels as %s*", nodelabel.EC2Prefix, nodelabel.AutoModePrefix)
		} else {
			a.add(b.whoseNodes(), "repeats %s as %s", b.aliases[key], key)
		}
	}
	if len(b.absent) > 0 {
		a.add(b.whoseNodes(), "lacks the labels %s", list(lo.Map(b.absent, func(key string, _ int) string {
			return lo.Ternary(strings.HasPrefix(key, nodelabel.EC2Prefix), nodelabel.EC2Prefix+"*", key)
		})))
	}
	for _, key := range slices.Sorted(maps.Keys(lo.Assign(b.customs...))) {
		a.add("the pool's requirements, and what pods ask for", "has for %s what its pods need, of: %s", key,
			list(lo.Compact(lo.Map(b.customs, func(custom map[string]string, _ int) string { return custom[key] }))))
	}
}

// sizes names, for each resource, the types that have another amount than the catalog lists.
func (a *assumptions) sizes(b *Blueprint) {
	types := map[int]bool{}
	for i := range b.Allowed() {
		types[i] = true
	}
	type cause struct {
		resource scheduling.ResourceName
		source   string
	}
	examples := map[cause][]string{}
	for i := range types {
		t := &b.Types[i]
		configured := b.kubelet.configured(t, 0)
		for name, amount := range b.Allocatable(t) {
			if amount == t.Allocatable[name] {
				continue
			}
			c := cause{name, b.whoseNodes() + ", carried over to other types"}
			if amount == configured[name] {
				c.source = b.kubelet.sourceOf(name)
			} else if lo.HasKey(b.observed[t.Name].allocatable, name) {
				c.source = "the least that a running node of the type reports"
			}
			examples[c] = append(examples[c], fmt.Sprintf("%s as %s, not %s",
				scheduling.FormatAmount(name, amount), t.Name, scheduling.FormatAmount(name, t.Allocatable[name])))
		}
	}
	for _, c := range slices.SortedFunc(maps.Keys(examples), func(x, y cause) int {
		return cmp.Or(cmp.Compare(x.resource, y.resource), cmp.Compare(x.source, y.source))
	}) {
		more := lo.Ternary(len(examples[c]) > 1, fmt.Sprintf(" (and likewise as %d more)", len(examples[c])-1), "")
		a.add(c.source, "has %s %s%s", c.resource, slices.Min(examples[c]), more)
	}
}

// list joins the first few of the distinct words, in order.
func list(words []string) string {
	const shown = 12
	words = slices.Compact(slices.Sorted(slices.Values(words)))
	if len(words) > shown {
		words = append(words[:shown], fmt.Sprintf("and %d more", len(words)-shown))
	}
	return strings.Join(words, ", ")
}

func listOf[T fmt.Stringer](items []T) string {
	return list(lo.Map(items, func(item T, _ int) string { return item.String() }))
}
