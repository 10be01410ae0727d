package market

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/scheduling"
)

// Assumption is something that is taken to be true of a pool's new nodes, and the ground for it.
type Assumption struct{ Claim, Source string }

// Assumptions lists all in which a new node differs from the catalog's row with the template's labels.
func (b *Blueprint) Assumptions() []Assumption {
	a := &account{Blueprint: b}
	a.launches()
	a.labels()
	a.sizes()
	for _, p := range b.Agents() {
		a.add(a.nodes(), "runs %s %s/%s (%s)", agentKind(p), p.Namespace, p.Name, cmp.Or(p.Requests.String(), "no requests"))
	}
	if learnt := lo.Without(lo.Uniq(lo.Flatten(lo.Values(b.ofType))), b.pool.Template.Taints...); len(learnt) > 0 {
		a.add(a.nodes(), "has those taints that all of its type have: %s", list(lo.Map(learnt, func(t scheduling.Taint, _ int) string { return t.String() })))
	}
	if slices.ContainsFunc(b.witnesses, func(w *witness) bool { return len(w.Features) > 0 }) {
		a.add(a.nodes(), "declares only the features that all running nodes of its instance type do")
	}
	a.add("the catalog and the pool's template", "is otherwise as listed")
	return lo.Uniq(a.assumptions)
}

// Warnings says what keeps the pool from launching all that it might.
func (b *Blueprint) Warnings() (warnings []string) {
	if b.classFault != nil {
		warnings = append(warnings, fmt.Sprintf("it launches nothing, as its %s is faulty: %s", b.className(), strings.ReplaceAll(b.classFault.Error(), "\n", "; ")))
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

func (b *Blueprint) className() string {
	return cmp.Or(b.class.Kind, "node class") + " " + b.class.Name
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

// account gathers a blueprint's assumptions.
type account struct {
	*Blueprint
	assumptions []Assumption
}

func (a *account) add(source, format string, args ...any) {
	a.assumptions = append(a.assumptions, Assumption{fmt.Sprintf(format, args...), source})
}

// nodes names the witnesses.
func (a *account) nodes() string {
	count := lo.Ternary(len(a.witnesses) == 1, "node", fmt.Sprint(len(a.witnesses), " nodes"))
	switch {
	case len(a.witnesses) == 0:
		return "the nodes of other pools, as it has none"
	case a.borrows():
		return "the " + count + " of other pools with its node class"
	case a.secondHand():
		return "the pool's drifted " + strings.TrimPrefix(count, fmt.Sprint(len(a.witnesses), " "))
	}
	return "the pool's " + count
}

func (a *account) launches() {
	if len(a.class.Zones) > 0 {
		a.add(a.className(), "is in a zone with a subnet: %s", list(a.class.Zones))
	}
	if len(a.images) > 0 {
		a.add(a.className(), "can boot one of the images: %s", list(lo.Map(a.images, func(image scheduling.Requirements, _ int) string {
			return "(" + list(lo.Map(image, func(r scheduling.Requirement, _ int) string { return r.String() })) + ")"
		})))
	}
	if len(a.class.Reservations) > 0 {
		a.add(a.className(), "is in no reservation but %s", list(lo.Keys(a.class.Reservations)))
	}
	for _, scope := range lo.Union(a.ownScopes(), lo.Map(a.unknown, func(r scheduling.Requirement, _ int) nodelabel.Scope { return unknownScope(r.Key) })) {
		a.add(a.nodes(), "has no %s but %s", scopeNames[scope], cmp.Or(list(a.within[scope]), "none"))
	}
	for _, key := range a.shunned {
		scope := a.learnt[key].scope
		a.add(a.nodes(), "has no %s but %s, as another might get the label %s, which a pod shuns", scopeNames[scope], cmp.Or(list(a.within[scope]), "none"), key)
	}
	if a.OwnTypesOnly() {
		a.add("its being a node group", "is of the group's own types, and comes up in whichever of its zones the cloud likes")
	}
}

func (a *account) labels() {
	var constant []string
	scoped := map[nodelabel.Scope][]string{}
	for key, label := range a.learnt {
		if label.scope == nodelabel.PerPool {
			constant = append(constant, key+"="+label.values[""])
		} else {
			scoped[label.scope] = append(scoped[label.scope], key)
		}
	}
	if len(constant) > 0 {
		a.add(lo.Ternary(len(a.witnesses) > 0, a.nodes(), "the pool's requirements"), "has the labels %s", list(constant))
	}
	for _, scope := range slices.Sorted(maps.Keys(scoped)) {
		a.add(a.nodes(), "has these labels only as running nodes of its %s do: %s", scopeNames[scope], list(scoped[scope]))
	}
	for _, key := range slices.Sorted(maps.Keys(a.aliases)) {
		if strings.HasPrefix(a.aliases[key], nodelabel.EC2Prefix) {
			a.add("EKS Auto Mode's keys", "has the catalog's %s* labels as %s*", nodelabel.EC2Prefix, nodelabel.AutoModePrefix)
		} else {
			a.add(a.nodes(), "repeats %s as %s", a.aliases[key], key)
		}
	}
	if len(a.absent) > 0 {
		a.add(a.nodes(), "lacks the labels %s", list(lo.Map(a.absent, func(key string, _ int) string {
			return lo.Ternary(strings.HasPrefix(key, nodelabel.EC2Prefix), nodelabel.EC2Prefix+"*", key)
		})))
	}
	for _, key := range slices.Sorted(maps.Keys(lo.Assign(a.customs...))) {
		a.add("the pool's requirements, and what pods ask for", "has for %s what its pods need, of: %s", key,
			list(lo.Compact(lo.Map(a.customs, func(custom map[string]string, _ int) string { return custom[key] }))))
	}
}

// sizes names, for each resource, the types that have another amount than the catalog lists.
func (a *account) sizes() {
	types := map[int]bool{}
	for i := range a.Allowed() {
		types[i] = true
	}
	type cause struct {
		resource scheduling.ResourceName
		source   string
	}
	examples := map[cause][]string{}
	for i := range types {
		t := &a.Types[i]
		configured := a.configured(t, 0)
		for name, amount := range a.Allocatable(t) {
			if amount == t.Allocatable[name] {
				continue
			}
			c := cause{name, a.nodes() + ", carried over to other types"}
			if amount == configured[name] {
				c.source = a.settingsOf(name)
			} else if lo.HasKey(a.observed[t.Name].allocatable, name) {
				c.source = "the least that a running node of the type reports"
			}
			examples[c] = append(examples[c], fmt.Sprintf("%s as %s, not %s",
				scheduling.FormatAmount(name, amount), t.Name, scheduling.FormatAmount(name, t.Allocatable[name])))
		}
	}
	for _, c := range slices.SortedFunc(maps.Keys(examples), func(a, b cause) int {
		return cmp.Or(cmp.Compare(a.resource, b.resource), cmp.Compare(a.source, b.source))
	}) {
		more := lo.Ternary(len(examples[c]) > 1, fmt.Sprintf(" (and likewise as %d more)", len(examples[c])-1), "")
		a.add(c.source, "has %s %s%s", c.resource, slices.Min(examples[c]), more)
	}
}

// settingsOf names what has configured a resource.
func (a *account) settingsOf(name scheduling.ResourceName) string {
	switch {
	case a.autoMode && name == scheduling.Pods:
		return "EKS Auto Mode's limit"
	case a.kubelet == &a.class.Kubelet || name == scheduling.EphemeralStorage && a.class.Disk > 0:
		return a.className()
	}
	return "the pool's kubelet settings"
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
