package execute_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/dovetail/dovetail/cloudprovider"
	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/internal/fit"
	"github.com/dovetail/dovetail/nodepool"
	"github.com/dovetail/dovetail/scheduling"
)

const tick = 5 * time.Second

// world is a cluster that runs by itself: a cloud, workload controllers, kubelets and a scheduler.
type world struct {
	execute.Observation // what a driver would see this moment; Gated and Launches are never changed in place
	weather
	random *rand.Rand
	serial int

	workloads []*workload
	awaited   []string // as the stored record has it
	// due has when a pod has started or ended, by its key, and when a machine has stopped, by its node.
	due     map[string]time.Time
	booting []boot
	// casualties are the pods that went down with a machine which was deleted.
	casualties []string
}

// weather is what goes wrong. The zero value is a fine day.
type weather struct {
	stockOut, launchHangs, dearest bool // for the next launches
	nothingStarts, nothingBinds    bool
	nothingIsCreated, nothingStops bool
}

type workload struct {
	template scheduling.Pod
	replicas int
	// owed counts the evicted pods that have no successor yet, and starting has the successors that are not ready.
	owed     int
	starting []string
	// disturbed means that more than the executor has had a hand in it.
	disturbed bool
}

func (w *workload) key() string {
	return w.template.Namespace + "/" + w.template.Owner.Kind + "/" + w.template.Owner.Name
}

func (w *workload) ordinal(i int) string { return fmt.Sprint(w.template.Owner.Name, "-", i) }

type boot struct {
	name, pool string
	launch     consolidation.Launch
	ready      time.Time // zero: never
}

// newWorld gives each node a UID and, unless it is a group's, a claim.
func newWorld(c consolidation.Cluster, seed uint64) *world {
	w := &world{random: rand.New(rand.NewPCG(seed, 1)), due: map[string]time.Time{}}
	w.Cluster = c
	for i := range c.Nodes {
		n := &c.Nodes[i]
		n.UID = "uid-" + n.Name
		if pool := w.pool(n.Labels[nodepool.LabelNodePool]); !pool.IsGroup() && w.claim(n.Name) == nil {
			w.Cluster.NodeClaims = append(w.Cluster.NodeClaims, nodepool.NodeClaim{Name: n.Name, NodeName: n.Name, Labels: n.Labels})
		}
	}
	for _, p := range c.Pods {
		if p.NeedsHome() && w.workloadOf(&p) == nil {
			w.workloads = append(w.workloads, &workload{template: p})
		}
		if owner := w.workloadOf(&p); owner != nil {
			owner.replicas++
		}
	}
	return w
}

func (w *world) now() time.Time { return w.Cluster.Now }

func (w *world) soon(most int) time.Time {
	return w.now().Add(tick * time.Duration(1+w.random.IntN(most)))
}

func find[T scheduling.Node | scheduling.Pod | nodepool.NodeClaim | nodepool.NodePool](items []T, is func(*T) bool) *T {
	return lo.FindOrElse(lo.ToSlicePtr(items), nil, is)
}

func (w *world) node(name string) *scheduling.Node {
	return find(w.Cluster.Nodes, func(n *scheduling.Node) bool { return n.Name == name })
}

func (w *world) pod(key string) *scheduling.Pod {
	return find(w.Cluster.Pods, func(p *scheduling.Pod) bool { return p.Key() == key })
}

func (w *world) pool(name string) *nodepool.NodePool {
	return find(w.Cluster.NodePools, func(p *nodepool.NodePool) bool { return p.Name == name })
}

// claim goes by the claim's name or its node's.
func (w *world) claim(name string) *nodepool.NodeClaim {
	return find(w.Cluster.NodeClaims, func(c *nodepool.NodeClaim) bool { return c.Name == name || c.NodeName == name && name != "" })
}

func (w *world) workloadOf(p *scheduling.Pod) *workload {
	return lo.FindOrElse(w.workloads, nil, func(l *workload) bool { return l.template.Owner == p.Owner })
}

func (w *world) podsOf(l *workload) []*scheduling.Pod {
	return lo.Filter(lo.ToSlicePtr(w.Cluster.Pods), func(p *scheduling.Pod, _ int) bool { return p.Owner == l.template.Owner })
}

func serves(p *scheduling.Pod) bool { return p.NodeName != "" && !p.Unready && !p.Terminating }

// snapshot shares nothing with the world that will change.
func (w *world) snapshot() execute.Observation {
	seen := w.Observation
	c := &seen.Cluster
	c.Nodes, c.Pods, c.NodeClaims = slices.Clone(c.Nodes), slices.Clone(c.Pods), slices.Clone(c.NodeClaims)
	c.NodePools, c.PodDisruptionBudgets = slices.Clone(c.NodePools), slices.Clone(c.PodDisruptionBudgets)
	return seen
}

func (w *world) advance() {
	w.Cluster.Now = w.now().Add(tick)
	w.runMachines()
	w.runKubelets()
	for _, l := range w.workloads {
		w.reconcile(l)
	}
	w.schedule()
}

func (w *world) order(name, pool string, launch consolidation.Launch) {
	w.booting = append(w.booting, boot{name, pool, launch, lo.Ternary(w.launchHangs, time.Time{}, w.soon(5))})
	if !w.pool(pool).IsGroup() {
		w.Cluster.NodeClaims = append(w.Cluster.NodeClaims, nodepool.NodeClaim{Name: name, Labels: map[string]string{nodepool.LabelNodePool: pool}})
	}
}

func (w *world) runMachines() {
	w.booting = slices.DeleteFunc(w.booting, func(b boot) bool {
		up := !b.ready.IsZero() && !w.now().Before(b.ready)
		if up {
			w.register(b)
		}
		return up
	})
	for _, n := range slices.Clone(w.Cluster.Nodes) {
		if n.Deleting && !w.now().Before(w.due[n.Name]) {
			w.casualties = append(w.casualties, w.stop(n.Name)...)
		}
	}
}

// register names the node as a cloud would.
func (w *world) register(b boot) {
	w.serial++
	pool, name := w.pool(b.pool), fmt.Sprint("machine-", w.serial)
	t := lo.Must(lo.Find(w.Cluster.Catalog.InstanceTypes, func(t cloudprovider.InstanceType) bool { return t.Name == b.launch.InstanceType }))
	n := cloudprovider.NewNode(name, pool, &t, &cloudprovider.Offering{Zone: b.launch.Zone, CapacityType: b.launch.CapacityType})
	n.UID, n.Created = "uid-"+name, w.now()
	w.Cluster.Nodes = append(w.Cluster.Nodes, n)
	if claim := w.claim(b.name); claim != nil {
		claim.NodeName, claim.Labels, claim.Initialized = name, n.Labels, w.now()
	}
}

// stop returns the workloads' pods that were on the node.
func (w *world) stop(node string) (lost []string) {
	c := &w.Cluster
	c.Nodes = slices.DeleteFunc(c.Nodes, func(n scheduling.Node) bool { return n.Name == node })
	c.NodeClaims = slices.DeleteFunc(c.NodeClaims, func(claim nodepool.NodeClaim) bool { return claim.NodeName == node })
	c.Pods = slices.DeleteFunc(c.Pods, func(p scheduling.Pod) bool {
		if p.NodeName == node && !p.TiedToNode() && !p.Finished() {
			lost, w.workloadOf(&p).disturbed = append(lost, p.Key()), true
		}
		return p.NodeName == node
	})
	return lost
}

func (w *world) runKubelets() {
	w.Cluster.Pods = slices.DeleteFunc(w.Cluster.Pods, func(p scheduling.Pod) bool { return p.Terminating && !w.now().Before(w.due[p.Key()]) })
	for _, p := range lo.ToSlicePtr(w.Cluster.Pods) {
		if p.NodeName != "" && p.Unready && !w.nothingStarts && !w.now().Before(w.due[p.Key()]) {
			p.Unready = false
		}
	}
	for _, d := range w.Cluster.DaemonSets {
		for _, n := range w.Cluster.Nodes {
			p := d.Template
			p.Name, p.NodeName = d.Name+"-"+n.Name, n.Name
			admitted := lo.EveryBy(n.Taints, func(t scheduling.Taint) bool { return t.Effect == scheduling.PreferNoSchedule || p.Tolerates(t) })
			if admitted && !slices.ContainsFunc(w.Cluster.Pods, func(q scheduling.Pod) bool { return q.Owner == p.Owner && q.NodeName == n.Name }) {
				w.Cluster.Pods = append(w.Cluster.Pods, p)
			}
		}
	}
}

func (w *world) terminate(p *scheduling.Pod) {
	p.Terminating, w.due[p.Key()] = true, lo.Ternary(p.NodeName == "", w.now(), w.soon(3))
	w.Gated = lo.Without(w.Gated, p.Key())
	w.notePodEvent(p.NodeName)
}

func (w *world) notePodEvent(node string) {
	if claim := w.claim(node); claim != nil {
		claim.LastPodEvent = w.now()
	}
}

// reconcile makes a StatefulSet's pod anew only once the old one has gone, and under its name. Its ordinals have no gaps.
func (w *world) reconcile(l *workload) {
	stateful := l.template.Owner.Kind == scheduling.KindStatefulSet
	l.starting = lo.Filter(l.starting, func(key string, _ int) bool { return w.pod(key) != nil && !serves(w.pod(key)) })
	pods := lo.Filter(w.podsOf(l), func(p *scheduling.Pod, _ int) bool { return stateful || !p.Terminating })
	surplus, missing := lo.Drop(pods, l.replicas), make([]string, max(l.replicas-len(pods), 0))
	if stateful {
		ordinals := lo.Times(l.replicas, l.ordinal)
		surplus = lo.Reject(pods, func(p *scheduling.Pod, _ int) bool { return p.Terminating || slices.Contains(ordinals, p.Name) })
		missing = lo.Without(ordinals, lo.Map(pods, func(p *scheduling.Pod, _ int) string { return p.Name })...)
	}
	if len(surplus) > 0 {
		w.terminate(surplus[len(surplus)-1])
	}
	for _, name := range lo.Ternary(w.nothingIsCreated, nil, missing) {
		p := l.template
		w.serial++
		p.Name = cmp.Or(name, fmt.Sprint(p.Owner.Name, "-new", w.serial))
		p.NodeName, p.Phase, p.Unready, p.Started = "", "", true, time.Time{}
		if p.Gated = w.Steering == execute.SteerPods && slices.Contains(w.awaited, l.key()); p.Gated {
			w.Gated = slices.Concat(w.Gated, []string{p.Key()})
		}
		if l.owed > 0 {
			l.owed, l.starting = l.owed-1, append(l.starting, p.Key())
		}
		w.Cluster.Pods, w.due[p.Key()] = append(w.Cluster.Pods, p), w.now()
	}
}

func (w *world) pending() []*scheduling.Pod {
	return lo.Filter(lo.ToSlicePtr(w.Cluster.Pods), func(p *scheduling.Pod, _ int) bool { return p.NodeName == "" && !p.Gated && !p.Terminating })
}

// schedule tries a pod's nominated node first, and else takes one of those that score best.
func (w *world) schedule() {
	if w.nothingBinds || len(w.pending()) == 0 {
		return
	}
	nodes := lo.ToSlicePtr(w.Cluster.Nodes)
	state := fit.Compile(fit.Input{Nodes: nodes, Pods: w.Cluster.Pods, Scores: true})
	first, end := state.Model().Residents(fit.Nowhere)
	for _, i := range w.random.Perm(int(end - first)) {
		id := first + fit.PodID(i)
		p := state.Model().Pod(id)
		if p.Gated || p.Terminating {
			continue
		}
		choices := state.Favourites(id, false)
		if n := slices.IndexFunc(nodes, func(n *scheduling.Node) bool { return n.Name == p.NominatedNodeName }); n >= 0 && state.Fits(id, fit.NodeID(n)) {
			choices = []fit.NodeID{fit.NodeID(n)}
		}
		if len(choices) > 0 {
			n := choices[w.random.IntN(len(choices))]
			state.Place(id, n)
			defer func() { // the model reads the pods until the last is placed
				p.NodeName, p.NominatedNodeName, p.Started, w.due[p.Key()] = nodes[n].Name, "", w.now(), w.soon(3)
				w.notePodEvent(p.NodeName)
			}()
		}
	}
}

// state sums up the nodes, as in "a(closed) machine-1", and then the claims that have none.
func (w *world) state() string {
	var words []string
	for _, n := range w.Cluster.Nodes {
		marks := lo.Map(n.Taints, func(t scheduling.Taint, _ int) string {
			return lo.Ternary(t.Effect == scheduling.NoSchedule, "(closed)", "(avoided)")
		})
		words = append(words, n.Name+strings.Join(marks, ""))
	}
	for _, b := range w.booting {
		words = append(words, "booting:"+cmp.Or(b.launch.InstanceType, b.name))
	}
	return strings.Join(words, " ")
}
