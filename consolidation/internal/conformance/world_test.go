package conformance

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/nodepool"
)

// Names and values are few, so that selectors often match.
const (
	labelRack       = "example.com/rack"
	labelGeneration = "example.com/generation"
	labelDriverZone = "topology.ebs.csi.aws.com/zone"
	labelWorkload   = "pod-template-hash"

	resourceGPU       corev1.ResourceName = "example.com/gpu"
	resourceHugePages corev1.ResourceName = "hugepages-2Mi"
)

var (
	zones           = []string{"zone-a", "zone-b", "zone-c"}
	namespaceLabels = map[string]map[string]string{"red": {"team": "x"}, "green": {"team": "x", "env": "prod"}, "blue": {"team": "y"}}
	namespaces      = []string{"red", "red", "red", "green", "blue"}
	podLabelValues  = map[string][]string{"app": {"web", "db", "cache", "queue"}, "tier": {"front", "back"}, "revision": {"1", "2"}}
	nodeLabelValues = map[string][]string{
		corev1.LabelTopologyZone:   zones,
		corev1.LabelArchStable:     {"amd64", "arm64"},
		nodepool.LabelCapacityType: {"spot", "on-demand"},
		labelRack:                  {"r1", "r2", "r3", "r4", ""},
		labelGeneration:            {"3", "5", "7", "10", "new"},
	}
	drainTaint = corev1.Taint{Key: nodepool.TaintDisrupted, Effect: corev1.TaintEffectNoSchedule}
)

// world is a cluster. Its pods without a node are the ones to judge.
type world struct {
	kube.Objects
	ReplicaSets []appsv1.ReplicaSet
}

// recipe says what kind of world to make.
type recipe struct {
	pending int
	// forBinding gives the pending pods replicas and more preferences, and leaves out
	// what only a storage provisioner could bind.
	forBinding bool
}

type generator struct {
	*rand.Rand
	recipe
	world
	traits []trait
	serial int
}

func generate(seed uint64, r recipe) world {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), recipe: r}
	// Each world lacks some traits and abounds in others. With all at once, the first filters would hide the rest.
	for _, t := range traits() {
		t.percent *= pick(g, 0, 0, 1, 1, 2)
		g.traits = append(g.traits, t)
	}
	for i := range g.between(7, 18) {
		g.addNode(fmt.Sprintf("node-%02d", i))
	}
	g.addStorageClasses()
	g.addPods()
	if r.forBinding {
		g.addServices()
	}
	return g.world
}

func (g *generator) percent(p int) bool { return g.IntN(100) < p }

func (g *generator) between(least, most int) int { return least + g.IntN(most-least+1) }

func (g *generator) name(prefix string) string {
	g.serial++
	return prefix + "-" + strconv.Itoa(g.serial)
}

func pick[T any](g *generator, options ...T) T { return options[g.IntN(len(options))] }

// some picks from one to most of the options, each at most once.
func some[T any](g *generator, most int, options ...T) []T {
	chosen := g.Perm(len(options))[:g.between(1, min(most, len(options)))]
	return lo.Map(chosen, func(i, _ int) T { return options[i] })
}

// several makes from one to most values.
func several[T any](g *generator, most int, one func() T) []T {
	return lo.Times(g.between(1, most), func(int) T { return one() })
}

func (g *generator) quantity(options ...string) resource.Quantity {
	return resource.MustParse(pick(g, options...))
}

func (g *generator) anyNode() *corev1.Node { return &g.Nodes[g.IntN(len(g.Nodes))] }

// labels gives each key one of its values, but leaves some keys out.
func (g *generator) labels(values map[string][]string) map[string]string {
	labels := map[string]string{}
	for _, key := range sortedKeys(values) {
		if g.percent(88) {
			labels[key] = pick(g, values[key]...)
		}
	}
	return labels
}

func (g *generator) addNode(name string) {
	node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: g.labels(nodeLabelValues)}}
	if len(g.Nodes) > 0 && g.percent(30) { // a twin, which the model folds into one kind
		twin := g.anyNode().DeepCopy()
		node.Labels, node.Spec = twin.Labels, twin.Spec
		delete(node.Labels, corev1.LabelHostname)
	} else {
		node.Spec = g.nodeSpec()
		if len(g.Nodes) == 0 { // a cluster with the driver's volumes runs the driver somewhere
			node.Labels[corev1.LabelTopologyZone] = pick(g, zones...)
		}
		if zone, ok := node.Labels[corev1.LabelTopologyZone]; ok && (len(g.Nodes) == 0 || g.percent(85)) {
			node.Labels[labelDriverZone] = zone
		}
	}
	switch {
	case g.percent(93):
		node.Labels[corev1.LabelHostname] = name
	case g.percent(60) && !g.forBinding:
		node.Labels[corev1.LabelHostname] = "shared-host"
	}

	room := corev1.ResourceList{
		corev1.ResourceCPU:              g.quantity("1930m", "8", "16", "16", "32"),
		corev1.ResourceMemory:           g.quantity("4Gi", "15G", "32Gi", "64Gi", "64Gi"),
		corev1.ResourceEphemeralStorage: g.quantity("10Gi", "50Gi"),
		corev1.ResourcePods:             g.quantity("4", "12", "110", "110", "110", "110", "110"),
	}
	if g.percent(40) {
		room[resourceGPU] = g.quantity("1", "2", "4")
	}
	if g.percent(50) {
		room[resourceHugePages] = g.quantity("64Mi", "256Mi")
	}
	node.Status = corev1.NodeStatus{
		Capacity: room, Allocatable: room,
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}
	g.Nodes = append(g.Nodes, node)
	g.CSINodes = append(g.CSINodes, g.csiNode(name))
}

func (g *generator) nodeSpec() corev1.NodeSpec {
	spec := corev1.NodeSpec{Unschedulable: g.percent(8)}
	if g.percent(7) {
		spec.Taints = append(spec.Taints, drainTaint)
	}
	if g.percent(25) {
		for _, key := range some(g, 2, taintKeys...) {
			spec.Taints = append(spec.Taints, corev1.Taint{Key: key, Value: pick(g, taintValues...), Effect: pick(g, taintEffects...)})
		}
	}
	return spec
}

// csiNode is what every kubelet registers. It says that in-tree volumes are handled by CSI drivers.
func (g *generator) csiNode(name string) storagev1.CSINode {
	node := storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{
		Name: name, Annotations: map[string]string{corev1.MigratedPluginsAnnotationKey: "kubernetes.io/aws-ebs"},
	}}
	node.Spec.Drivers = []storagev1.CSINodeDriver{}
	for _, driver := range lo.Filter(drivers, func(string, int) bool { return g.percent(90) }) {
		entry := storagev1.CSINodeDriver{Name: driver, NodeID: name}
		if g.percent(85) {
			entry.Allocatable = &storagev1.VolumeNodeResources{Count: lo.ToPtr(pick[int32](g, 0, 1, 1, 2, 3, 25))}
		}
		node.Spec.Drivers = append(node.Spec.Drivers, entry)
	}
	return node
}

func (g *generator) addServices() {
	for _, app := range some(g, 3, podLabelValues["app"]...) {
		g.Services = append(g.Services, corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: pick(g, namespaces...), Name: app},
			Spec:       corev1.ServiceSpec{Selector: map[string]string{"app": app}, ClusterIP: corev1.ClusterIPNone},
		})
	}
}
