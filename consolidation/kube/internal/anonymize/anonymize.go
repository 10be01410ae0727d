// Package anonymize renames everything in a cluster that could tell whose it is.
//
// The planner breaks ties by the order of names, so new names keep that order.
// The caller has dropped all annotations but the planner's.
package anonymize

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/internal/nodelabel"
	"github.com/dovetail/dovetail/internal/safeguard"
	"github.com/dovetail/dovetail/internal/syntax"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

type anonymizer struct {
	// nodes also names NodeClaims and replacements, which are matched with nodes by name.
	nodes, pools, classes, namespaces, pods, workloads, volumes, others *names
	keys, values, ids, addresses, kinds, commitments                    *names

	catalogKeys  map[string]bool // labels that the catalog gives new nodes
	classKeys    map[string]bool // labels that name a node class
	comparedKeys map[string]bool // labels under Gt or Lt, whose numbers must stay
	// The planner recognises these values under any key: zones, types and the like, which stay, and the names of nodes.
	machineValues, nodeNames map[string]bool
}

// Cluster returns a renamed copy of c.
func Cluster(c consolidation.Cluster) consolidation.Cluster {
	var all []*names
	sort := func(prefix string) *names {
		all = append(all, newNames(prefix))
		return all[len(all)-1]
	}
	a := &anonymizer{
		nodes: sort("node"), pools: sort("pool"), classes: sort("class"), namespaces: sort("namespace"), pods: sort("pod"),
		workloads: sort("workload"), volumes: sort("volume"), others: sort("object"), commitments: sort("commitment"),
		keys: sort("label"), values: sort("value"), ids: sort("id"), addresses: sort("address"), kinds: sort("Kind"),
		catalogKeys: c.Catalog.LabelKeys(), classKeys: map[string]bool{}, comparedKeys: map[string]bool{},
	}
	for _, pool := range c.NodePools {
		if class := pool.Template.NodeClass; class.Kind != "" {
			a.classKeys[class.Group+"/"+strings.ToLower(class.Kind)] = true
		}
	}
	a.namespaces.fixed = "kube-system"
	a.noteMachines(c.Nodes, c.Catalog)
	a.cluster(c)
	for _, n := range all {
		n.settle()
	}
	return a.cluster(c)
}

func (a *anonymizer) cluster(c consolidation.Cluster) consolidation.Cluster {
	c.Nodes = each(c.Nodes, a.node)
	c.Pods = each(c.Pods, a.pod)
	c.NodePools = each(c.NodePools, a.pool)
	c.NodeClaims = each(c.NodeClaims, a.nodeClaim)
	c.NodeClasses = each(c.NodeClasses, func(class nodepool.NodeClass) nodepool.NodeClass {
		class.Name, class.Invalid = a.classes.of(class.Name), withheld(class.Invalid)
		class.Images = each(class.Images, func(image scheduling.Requirements) scheduling.Requirements { return each(image, a.requirement) })
		return class
	})
	c.CapacityBuffers = each(c.CapacityBuffers, func(b scheduling.CapacityBuffer) scheduling.CapacityBuffer {
		if b.Namespace, b.Name = a.namespaces.of(b.Namespace), a.pods.of(b.Name); b.Template != nil {
			b.Template = lo.ToPtr(a.pod(*b.Template))
		}
		return b
	})
	c.InFlight = each(c.InFlight, a.command)
	c.DaemonSets = each(c.DaemonSets, func(set scheduling.DaemonSet) scheduling.DaemonSet {
		return scheduling.DaemonSet{Namespace: a.namespaces.of(set.Namespace), Name: a.workloads.of(set.Name), Template: a.pod(set.Template)}
	})
	c.PodDisruptionBudgets = each(c.PodDisruptionBudgets, func(b scheduling.PodDisruptionBudget) scheduling.PodDisruptionBudget {
		b.Namespace, b.Name, b.Selector, b.Invalid = a.namespaces.of(b.Namespace), a.others.of(b.Name), a.selector(b.Selector), withheld(b.Invalid)
		return b
	})
	c.Namespaces = each(c.Namespaces, func(n scheduling.Namespace) scheduling.Namespace {
		return scheduling.Namespace{Name: a.namespaces.of(n.Name), Labels: a.labels(n.Labels)}
	})
	c.Services = each(c.Services, func(s scheduling.Service) scheduling.Service {
		return scheduling.Service{Namespace: a.namespaces.of(s.Namespace), Name: a.others.of(s.Name), Selector: a.labels(s.Selector)}
	})
	c.Overlays = each(c.Overlays, func(o cloudprovider.Overlay) cloudprovider.Overlay {
		o.Name, o.Requirements = a.others.of(o.Name), each(o.Requirements, a.requirement)
		return o
	})
	c.Catalog.Commitments = each(c.Catalog.Commitments, func(m cloudprovider.Commitment) cloudprovider.Commitment {
		m.Name = a.commitments.of(m.Name)
		return m
	})
	if c.Catalog.ByPool != nil {
		c.Catalog.ByPool = lo.MapKeys(c.Catalog.ByPool, func(_ []cloudprovider.InstanceType, pool string) string { return a.pools.of(pool) })
	}
	return c
}

func (a *anonymizer) node(n scheduling.Node) scheduling.Node {
	n.Name, n.UID, n.ProviderID = a.nodes.of(n.Name), a.ids.of(n.UID), a.ids.of(n.ProviderID)
	n.Labels, n.Taints, n.Invalid = a.labels(n.Labels), each(n.Taints, a.taint), withheld(n.Invalid)
	return n
}

// builtInOwners keep their kind. That of a custom controller may be its maker's own.
var builtInOwners = []string{
	scheduling.KindReplicaSet, scheduling.KindStatefulSet, scheduling.KindDaemonSet, scheduling.KindNode, "ReplicationController", "Job",
}

func (a *anonymizer) pod(p scheduling.Pod) scheduling.Pod {
	ofControlPlane := nodelabel.OfControlPlane(&p)
	p.Namespace, p.Name, p.Labels = a.namespaces.of(p.Namespace), a.pods.of(p.Name), a.labels(p.Labels)
	if ofControlPlane {
		p.Labels = lo.Assign(p.Labels, map[string]string{"component": "kube-apiserver"})
	}
	p.LocalVolumes = each(p.LocalVolumes, a.volumes.of)
	if safe, ok := p.Annotations[scheduling.AnnotationSafeLocalVolumes]; ok {
		safe = strings.Join(each(strings.Split(safe, ","), a.volumes.of), ",")
		p.Annotations = lo.Assign(p.Annotations, map[string]string{scheduling.AnnotationSafeLocalVolumes: safe})
	}
	p.Owner.Name = lo.Ternary(p.Owner.Kind == scheduling.KindNode, a.nodes, a.workloads).of(p.Owner.Name)
	if !slices.Contains(builtInOwners, p.Owner.Kind) {
		p.Owner.Kind = a.kinds.of(p.Owner.Kind)
	}
	p.NodeName, p.NominatedNodeName = a.nodes.of(p.NodeName), a.nodes.of(p.NominatedNodeName)
	p.Unsupported, p.Invalid = withheld(p.Unsupported), withheld(p.Invalid)

	p.NodeSelector, p.NodeAffinity = a.labels(p.NodeSelector), each(p.NodeAffinity, a.nodeSelectorTerm)
	p.Tolerations = each(p.Tolerations, a.toleration)
	p.Affinity, p.AntiAffinity = each(p.Affinity, a.podAffinityTerm), each(p.AntiAffinity, a.podAffinityTerm)
	p.NodePreferences = each(p.NodePreferences, func(preference scheduling.NodePreference) scheduling.NodePreference {
		preference.Term = a.nodeSelectorTerm(preference.Term)
		return preference
	})
	p.Spread = each(p.Spread, func(c scheduling.SpreadConstraint) scheduling.SpreadConstraint {
		c.TopologyKey, c.Selector, c.MatchLabelKeys = a.key(c.TopologyKey), a.selector(c.Selector), each(c.MatchLabelKeys, a.key)
		return c
	})
	p.HostPorts = each(p.HostPorts, func(port scheduling.HostPort) scheduling.HostPort {
		port.IP = a.addresses.address(port.IP)
		return port
	})
	p.Volumes = each(p.Volumes, func(v scheduling.Volume) scheduling.Volume {
		v.Name, v.NodeAffinity = a.volumes.of(v.Name), each(v.NodeAffinity, a.nodeSelectorTerm)
		return v
	})
	return p
}

func (a *anonymizer) podAffinityTerm(t scheduling.PodAffinityTerm) scheduling.PodAffinityTerm {
	t.TopologyKey, t.Selector = a.key(t.TopologyKey), a.selector(t.Selector)
	t.Namespaces, t.NamespaceSelector = each(t.Namespaces, a.namespaces.of), a.selector(t.NamespaceSelector)
	t.MatchLabelKeys, t.MismatchLabelKeys = each(t.MatchLabelKeys, a.key), each(t.MismatchLabelKeys, a.key)
	return t
}

func (a *anonymizer) pool(p nodepool.NodePool) nodepool.NodePool {
	p.Name, p.UID, p.Invalid = a.pools.of(p.Name), a.ids.of(p.UID), withheld(p.Invalid)
	if key, set := p.Annotations[safeguard.TenantLabel]; set {
		key = strings.TrimSpace(key)
		renamed := lo.Ternary(syntax.LabelKey(key) == nil, a.key, withheld)(key) // a faulty key must stay faulty
		p.Annotations = lo.Assign(p.Annotations, map[string]string{safeguard.TenantLabel: renamed})
	}
	t := &p.Template
	t.Labels, t.Requirements, t.NodeClass.Name = a.labels(t.Labels), each(t.Requirements, a.requirement), a.classes.of(t.NodeClass.Name)
	t.Taints, t.StartupTaints = each(t.Taints, a.taint), each(t.StartupTaints, a.taint)
	return p
}

func (a *anonymizer) nodeClaim(c nodepool.NodeClaim) nodepool.NodeClaim {
	c.Name, c.NodeName, c.UID, c.ProviderID = a.nodes.of(c.Name), a.nodes.of(c.NodeName), a.ids.of(c.UID), a.ids.of(c.ProviderID)
	c.Labels, c.Requirements, c.Taints = a.labels(c.Labels), each(c.Requirements, a.requirement), each(c.Taints, a.taint)
	c.Invalid = withheld(c.Invalid)
	return c
}

func (a *anonymizer) command(c consolidation.Command) consolidation.Command {
	c.Nodes, c.Unplaced = each(c.Nodes, a.nodes.of), each(c.Unplaced, a.podKey)
	c.Outages, c.PacedBy = nil, nil // remarks for people, which no plan depends on
	c.Targets = each(c.Targets, func(t consolidation.Target) consolidation.Target {
		t.Node, t.NodeClaim, t.UID, t.NodePool = a.nodes.of(t.Node), a.nodes.of(t.NodeClaim), a.ids.of(t.UID), a.pools.of(t.NodePool)
		return t
	})
	c.Replacements = each(c.Replacements, func(r consolidation.Replacement) consolidation.Replacement {
		r.Name, r.Node, r.NodePool, r.Labels = a.nodes.of(r.Name), a.nodes.of(r.Node), a.pools.of(r.NodePool), a.labels(r.Labels)
		return r
	})
	c.Moves = each(c.Moves, func(m consolidation.Move) consolidation.Move {
		return consolidation.Move{Pod: a.podKey(m.Pod), From: a.nodes.of(m.From), To: a.nodes.of(m.To)}
	})
	return c
}

func (a *anonymizer) podKey(key string) string {
	namespace, name, _ := strings.Cut(key, "/")
	return a.namespaces.of(namespace) + "/" + a.pods.of(name)
}

// withheld replaces a text that may quote anything.
func withheld(text string) string {
	if text == "" {
		return ""
	}
	return "(withheld)"
}

func each[List ~[]T, T any](list List, rename func(T) T) List {
	renamed := slices.Clone(list)
	for i := range renamed {
		renamed[i] = rename(renamed[i])
	}
	return renamed
}
