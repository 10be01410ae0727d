package backtest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/consolidation/internal/snapshot"
	"github.com/dovetail/dovetail/internal/syntax"
	"github.com/dovetail/dovetail/scheduling"
)

const (
	kindDeployment    = "Deployment"
	kindJob           = "Job"
	labelTemplateHash = "pod-template-hash"
	// maxUnknown is how many unknown workloads one error names.
	maxUnknown = 20
)

// templateHash ends the name of a Deployment's ReplicaSet. It has no vowel, and no digit that could pass for one.
var templateHash = regexp.MustCompile(`-[bcdfghjklmnpqrstvwxz2456789]{5,10}$`)

func deploymentOf(p *scheduling.Pod) string {
	if name, labelled := strings.CutSuffix(p.Owner.Name, "-"+p.Labels[labelTemplateHash]); labelled {
		return name
	}
	return templateHash.ReplaceAllString(p.Owner.Name, "")
}

// workload is a controller of pods, as its pods show it.
type workload struct {
	namespace, kind, name string
	// template is its newest pod. Those of another Owner are being rolled out of service.
	template scheduling.Pod
	// members are the pods that it had at the start.
	members  []scheduling.Pod
	replicas int
	// changing means that its pods may not be as it wants them.
	changing bool
}

func (w *workload) String() string { return w.namespace + "/" + w.kind + "/" + w.name }

// workloads lists them in the order of their first pods.
type workloads struct {
	all     []*workload
	byOwner map[snapshot.Workload]*workload
	// byName has each under every name that a load may use for it, in lower case.
	byName map[string][]*workload
}

func workloadsOf(pods []scheduling.Pod) *workloads {
	ws := &workloads{byOwner: map[snapshot.Workload]*workload{}, byName: map[string][]*workload{}}
	for _, p := range pods {
		if p.Owner.Kind == "" || !p.NeedsHome() {
			continue
		}
		w := ws.of(&p)
		if w.members, w.replicas = append(w.members, p), w.replicas+1; p.Started.After(w.template.Started) {
			w.template = p
		}
	}
	return ws
}

// of returns the pod's workload, which is new if the pod is its first.
func (ws *workloads) of(p *scheduling.Pod) *workload {
	owner := snapshot.WorkloadOf(p)
	if w := ws.byOwner[owner]; w != nil {
		return w
	}
	w := &workload{namespace: p.Namespace, kind: p.Owner.Kind, name: p.Owner.Name, template: *p}
	if p.Owner.Kind == scheduling.KindReplicaSet {
		w.kind, w.name = kindDeployment, deploymentOf(p)
	}
	if known := ws.byName[strings.ToLower(w.String())]; len(known) > 0 {
		w = known[0]
	} else {
		ws.all = append(ws.all, w)
	}
	ws.byOwner[owner] = w
	for _, name := range []string{w.String(), owner.String(), w.namespace + "/" + w.name, w.namespace + "/" + p.Owner.Name, w.name} {
		name = strings.ToLower(name)
		ws.byName[name] = lo.Union(ws.byName[name], []*workload{w})
	}
	return w
}

// scripted is a change with its workload.
type scripted struct {
	Change
	of *workload
}

// resolve puts the changes in order of time. It leaves out those of a workload that never has a pod, and returns the names of these.
func (ws *workloads) resolve(changes []Change) (script []scripted, podless []string, err error) {
	for _, c := range changes {
		if c.Template != nil {
			ws.of(c.Template)
		}
	}
	var faults []error
	told := map[string]bool{}
	for i, c := range changes {
		switch found := ws.byName[strings.ToLower(c.Workload)]; {
		case len(found) > 1:
			return nil, nil, c.fault(i, "workload", fmt.Errorf("%q could be %s or %s", c.Workload, found[0], found[1]))
		case len(found) == 1 && c.Rollout && found[0].kind != kindDeployment:
			return nil, nil, c.fault(i, "workload", errors.New("only a Deployment can be rolled out"))
		case len(found) == 1:
			script = append(script, scripted{c, found[0]})
		case c.Replicas == 0 && !c.Rollout:
			podless = append(podless, c.Workload)
		case !told[c.Workload] && len(told) < maxUnknown:
			told[c.Workload], faults = true, append(faults, c.fault(i, "workload", ws.unknown(c.Workload)))
		}
	}
	slices.SortStableFunc(script, func(a, b scripted) int { return cmp.Compare(a.At, b.At) })
	return script, lo.Uniq(podless), errors.Join(faults...)
}

func (ws *workloads) unknown(name string) error {
	err := fmt.Errorf("the cluster has no pod of %q to show what its pods are like", name)
	if near := lo.Filter(lo.Keys(ws.byName), func(known string, _ int) bool { return syntax.OneSlipApart(known, strings.ToLower(name)) }); len(near) > 0 {
		return fmt.Errorf("%w; did you mean %s?", err, ws.byName[slices.Min(near)][0])
	}
	return err
}

// rollOut gives the workload a new ReplicaSet. Its pods keep their labels, which their own rules select by.
func (ws *workloads) rollOut(w *workload, at time.Duration) {
	w.template.Owner.Name = fmt.Sprintf("%s-at.%d", w.name, at/time.Second)
	ws.byOwner[snapshot.WorkloadOf(&w.template)] = w
}
