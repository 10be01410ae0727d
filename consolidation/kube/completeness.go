package kube

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/scheduling"
)

const systemNamespace = "kube-system"

// evidence is what the files give away about objects that they lack. A node
// whose pods were left out of a dump looks empty, and a plan would remove it.
type evidence struct {
	// complete means that the caller gave Objects, and so knows what there is.
	complete bool
	// listed holds the kinds of which a typed list came, so that none means none.
	listed map[string]bool
	// podListSources has the source of each list of pods. Dumping tools write one for each namespace, and an empty one does not say for which.
	podListSources []int
	emptyPodLists  int
	barePodLists   bool
	// endsInLog names a file that is cut off within a pod's log, after which other namespaces may have come.
	endsInLog string
	// nodeReplaced means that two sources have a node in common.
	nodeReplaced bool
	// liveNodes and fromKubectl tell a dump from a hand-written cluster, which may well have no pods.
	liveNodes, fromKubectl bool
	// witnesses names, by namespace, an object whose status counts running pods there.
	witnesses map[string]string
}

func (e *evidence) noteList(list endedList, source int) {
	head := list.itemType()
	if head.kind == "" {
		e.fromKubectl = e.fromKubectl || list.Metadata.ResourceVersion != nil
	}
	if readerFor(head) == nil || list.Metadata.Continue != "" {
		return
	}
	if e.listed == nil {
		e.listed = map[string]bool{}
	}
	e.listed[head.kind] = true
	if head.kind == kindPod {
		e.podListSources = append(e.podListSources, source)
		e.barePodLists = e.barePodLists || list.bare
		e.emptyPodLists += lo.Ternary(list.items == 0, 1, 0)
	}
}

func (e *evidence) notePods(witness object, running int) {
	if running <= 0 || e.witnesses[witness.key.Namespace] != "" {
		return
	}
	if e.witnesses == nil {
		e.witnesses = map[string]string{}
	}
	e.witnesses[witness.key.Namespace] = witness.kind + " " + witness.key.String()
}

func (a *assembly) checkCompleteness() error {
	e, c := &a.store.evidence, &a.cluster
	if e.complete {
		return nil
	}
	if err := a.checkOneCluster(); err != nil {
		return err
	}
	a.warnOfRecaptures()
	switch {
	case len(c.Nodes) == 0 && len(a.store.pools.rows) == 0:
		return errors.New("the snapshot has no nodes and no NodePools; take one with: " + a.dumpCommand())
	case len(c.Nodes) == 0:
		if slices.ContainsFunc(c.Pods, func(pod scheduling.Pod) bool { return pod.NodeName != "" }) {
			a.warnIncomplete("the snapshot has running pods but no nodes")
		}
		return nil
	case len(c.Pods) == 0 && !e.listed[kindPod]:
		const problem = "the snapshot has nodes but no pods, so every node looks empty"
		if e.liveNodes || e.fromKubectl || len(e.witnesses) > 0 || len(a.store.pools.rows) == 0 {
			return errors.New(problem + "; take one with: " + a.dumpCommand())
		}
		a.warnIncomplete(problem)
		return nil
	}
	if sign := a.signOfMissingPods(); sign != "" {
		a.warnIncomplete("the snapshot seems to have the pods of only some namespaces (" + sign + "), so nodes may look emptier than they are")
		c.Nodes[0].Annotations = lo.Assign(c.Nodes[0].Annotations, map[string]string{manifest.AnnotationPartial: "true"})
	}
	if len(c.PodDisruptionBudgets) == 0 && !e.listed[kindBudget] {
		a.warnIncomplete("the snapshot has no PodDisruptionBudgets; if the cluster has any, the plan may evict pods that they protect")
	}
	if e.liveNodes {
		a.warnOfMissingKinds()
	}
	return nil
}

// warnOfRecaptures is needed because two dumps from different days look like one that took a moment.
func (a *assembly) warnOfRecaptures() {
	s := a.store
	changed := slices.Concat(s.nodes.recaptured, s.pods.recaptured, s.budgets.recaptured, s.pools.recaptured, s.nodeClaims.recaptured)
	if changed = lo.Uniq(changed); len(changed) > 0 {
		a.warnf("%s is there as it was at two times%s, and the later counts; if the input holds two dumps, give only one",
			changed[0], andOthers(len(changed)))
	}
}

// warnOfMissingKinds is for a dump that has none of a kind which its other objects imply.
func (a *assembly) warnOfMissingKinds() {
	s, pods := a.store, a.cluster.Pods
	check := func(kind string, count int, implied bool, effect string) {
		if count == 0 && implied && !s.evidence.listed[kind] {
			a.warnIncomplete("the snapshot has no " + kind + "s, so " + effect)
		}
	}
	check(kindNamespace, len(s.namespaces.rows), slices.ContainsFunc(pods, selectsNamespaces),
		"affinity rules that select namespaces by label match none")
	check(kindCSINode, len(s.attachLimits.rows), slices.ContainsFunc(pods, attachesVolumes),
		"the limits on attached volumes are not known")
}

func selectsNamespaces(pod scheduling.Pod) bool {
	byLabel := func(term scheduling.PodAffinityTerm) bool {
		s := term.NamespaceSelector
		return s != nil && len(s.MatchLabels)+len(s.MatchExpressions) > 0
	}
	return slices.ContainsFunc(pod.Affinity, byLabel) || slices.ContainsFunc(pod.AntiAffinity, byLabel)
}

func attachesVolumes(pod scheduling.Pod) bool {
	return slices.ContainsFunc(pod.Volumes, func(volume scheduling.Volume) bool { return volume.Driver != "" })
}

func (a *assembly) warnIncomplete(problem string) {
	a.warnings = append(a.warnings, Warning{Message: problem + "; a whole one comes from: " + a.dumpCommand(), Incomplete: true})
}

// dumpCommand allows for a cluster without Karpenter, where kubectl would refuse the command as it is.
func (a *assembly) dumpCommand() string {
	if len(a.store.pools.rows) > 0 {
		return manifest.DumpCommand
	}
	return manifest.DumpCommand + " (without Karpenter, leave out the last two kinds)"
}

// signOfMissingPods returns a reason to think that kubectl ran without -A, or "".
func (a *assembly) signOfMissingPods() string {
	e := &a.store.evidence
	if slices.ContainsFunc(a.cluster.Nodes, func(n scheduling.Node) bool { return n.Annotations[manifest.AnnotationPartial] != "" }) {
		return "so did the dump that it was saved from"
	}
	// inLists has the namespaces of the pods that came with the lists, and not in some other file.
	hasPods, inLists, sources := map[string]bool{}, map[string]bool{}, lo.Uniq(e.podListSources)
	for _, pod := range a.store.pods.rows {
		if hasPods[pod.value.Namespace] = true; slices.Contains(sources, pod.source) {
			inLists[pod.value.Namespace] = true
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(e.witnesses)) {
		if !hasPods[namespace] {
			return fmt.Sprintf("%s counts pods, but there are none in %s", e.witnesses[namespace], namespace)
		}
	}
	listed := lo.Map(a.cluster.Namespaces, func(namespace scheduling.Namespace, _ int) string { return namespace.Name })
	unused := lo.Without(listed, systemNamespace, "default", "kube-public", "kube-node-lease")
	switch {
	case !e.liveNodes && !slices.Contains(listed, systemNamespace):
		return ""
	case e.listed[kindPod] && inLists[systemNamespace] == hasPods[systemNamespace]: // or else another file has all pods
		return e.signOfMissingLists(slices.Sorted(maps.Keys(inLists)), listed)
	case !hasPods[systemNamespace]:
		return "there are none in " + systemNamespace
	case len(hasPods) == 1 && len(unused) > 0:
		return "all are in " + systemNamespace
	}
	return ""
}

// builtinNamespaces are in every cluster, so a list of namespaces that lacks one is a selection.
var builtinNamespaces = []string{"default", "kube-public", systemNamespace}

// signOfMissingLists is signOfMissingPods for pods that came in typed lists: one for the cluster, or one for each namespace.
func (e *evidence) signOfMissingLists(withPods, namespaces []string) string {
	podLists, knowsAll := len(e.podListSources), lo.Every(namespaces, builtinNamespaces)
	switch {
	case len(withPods) > podLists, knowsAll && (podLists == 1 || podLists >= len(namespaces)):
		return ""
	case !knowsAll && len(namespaces) > 0 && podLists > 1:
		return "it lacks the Namespace " + lo.Without(builtinNamespaces, namespaces...)[0]
	case e.barePodLists && e.emptyPodLists == 0 && slices.Contains(withPods, systemNamespace): // as Sonobuoy writes no empty list
		return ""
	case knowsAll:
		return fmt.Sprintf("it lists those of %d out of %d", podLists, len(namespaces))
	case podLists < len(builtinNamespaces) || e.emptyPodLists == 0: // kube-public has no pods
		return "it has " + lo.Ternary(len(withPods) == 0, "none", "those of "+strings.Join(withPods, ", ")) +
			"; without -A, kubectl cluster-info dump leaves out the others"
	case e.endsInLog != "":
		return e.endsInLog + " is cut off within a log"
	}
	return ""
}
