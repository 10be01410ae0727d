package kube_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dovetail/dovetail/consolidation"
	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/consolidation/plantest"
	"github.com/dovetail/dovetail/internal/manifest"
	"github.com/dovetail/dovetail/nodepool"
)

func asking(memory string) string {
	return fmt.Sprintf("{resources: {requests: {memory: %q}}}", memory)
}

func budget(spec string) string {
	return "{kind: PodDisruptionBudget, metadata: {name: db, namespace: shop}, spec: {" + spec + "}}"
}

func pool(spec string) string {
	return "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {" + spec + "}}"
}

const anyMachine = "template: {spec: {requirements: []}}, "

// faultyObjects each touch the sample's node.
var faultyObjects = map[string]struct{ object, want string }{
	"quantity":   {pod("a", "containers: ["+asking("2 gigs")+"]"), `Pod shop/a: spec.containers[0].resources.requests.memory: "2 gigs" is not a quantity`},
	"negative":   {pod("a", "overhead: {cpu: -1}"), `Pod shop/a: spec.overhead.cpu: "-1" is negative`},
	"int64":      {pod("a", "initContainers: ["+asking("9223372036854775807")+"]"), `requests.memory: "9223372036854775807" is above 1Pi`},
	"exponent":   {pod("a", "containers: ["+asking("1e2147483647")+"]"), "is above 1Pi"},
	"sum":        {pod("a", "containers: ["+strings.Repeat(asking("1Pi")+",", 20)+"]"), "the requests of memory add up to more than 1Pi"},
	"containers": {pod("a", "containers: ["+strings.Repeat("{},", 1001)+"]"), "spec.containers: the pod has more than 1000 containers"},
	"volumes": {
		pod("a", "volumes: ["+strings.Repeat("{persistentVolumeClaim: {}},", 1001)+"]"), "spec.volumes: the pod has more than 1000 persistent volumes",
	},
	"type":       {pod("a", "tolerations: all"), "Pod shop/a: spec.tolerations: must be a list"},
	"toleration": {pod("a", "tolerations: [{operator: exists}]"), `spec.tolerations[0].operator: "exists" is not one of Equal, Exists`},
	"spread":     {pod("a", "topologySpreadConstraints: [{topologyKey: zone}]"), "spec.topologySpreadConstraints[0].maxSkew: 0 is less than 1"},
	"port":       {pod("a", "containers: [{ports: [{hostPort: 70000}]}]"), "spec.containers[0].ports[0]: 70000"},
	"pod's name": {"{kind: Pod, spec: {nodeName: node-a, containers: [{}]}}", "Pod default/(unnamed 2.1): metadata.name: is missing"},

	"share":    {budget("minAvailable: half, selector: {}"), "PodDisruptionBudget shop/db: spec.minAvailable: "},
	"selector": {budget("minAvailable: 1, selector: {matchLabels: [app]}"), "spec.selector.matchLabels: must be an object"},
	"operator": {budget("minAvailable: 1, selector: {matchExpressions: [{key: a, operator: Is}]}"), "spec.selector.matchExpressions[0].operator"},

	"policy":   {pool(anyMachine + "disruption: {consolidationPolicy: Always}"), `NodePool default: spec.disruption.consolidationPolicy: unknown policy "Always"`},
	"cron":     {pool(anyMachine + "disruption: {budgets: [{schedule: never, duration: 1h}]}"), "spec.disruption.budgets[0].schedule: "},
	"duration": {pool(anyMachine + "disruption: {consolidateAfter: 1d}"), `spec.disruption.consolidateAfter: "1d" is not a duration`},
	"weight":   {pool(anyMachine + "weight: 0"), "spec.weight: 0 is not between 1 and 100"},
	"number":   {`{"kind": "NodePool", "metadata": {"name": "default"}, "spec": {"template": {"spec": {"requirements": []}}, "x": 1e999}}`, "NodePool default: manifest: "},
	"version":  {strings.Replace(pool(anyMachine), "/v1", "/v2", 1), `apiVersion: "karpenter.sh/v2" is not one of`},

	"node":      {strings.Replace(toYAML(sampleObjects()[3]), "1930m", "lots", 1), `Node node-a: status.allocatable.cpu: "lots" is not a quantity`},
	"readiness": {strings.Replace(toYAML(sampleObjects()[3]), "Ready", "ready", 1), "Node node-a: status.conditions: none has the type Ready"},
	"condition": {strings.Replace(toYAML(sampleObjects()[3]), "True", "OK", 1), `status.conditions[Ready].status: "OK" is not True, False or Unknown`},
	"CSINode":   {"{kind: CSINode, metadata: {name: node-a}, spec: {drivers: [{allocatable: {count: -1}}]}}", "spec.drivers[0].allocatable.count: -1 is negative"},
	"claim": {
		"{kind: NodeClaim, metadata: {name: default-a}, status: {nodeName: node-a, lastPodEventTime: noon}}",
		`NodeClaim default-a: status.lastPodEventTime: "noon" is not a time`,
	},
}

const otherPool = "{kind: NodePool, metadata: {name: other}, spec: {weight: 1}}"

func planOf(t require.TestingT, c consolidation.Cluster) consolidation.Plan {
	planner, err := consolidation.NewPlanner(consolidation.Options{})
	require.NoError(t, err)
	plan, err := planner.Plan(context.Background(), c)
	require.NoError(t, err)
	return plan
}

// planSample plans a cluster that was read, with a catalog that has the sample's node.
func planSample(t *testing.T, c consolidation.Cluster) consolidation.Plan {
	t.Helper()
	var b plantest.Builder
	b.Type("m5.large", 2, 8, 0.1)
	c.Catalog, c.Now = b.Cluster().Catalog, at("2026-06-01T12:00:00Z")
	return planOf(t, c)
}

func TestAFaultyObjectIsAWarningAndKeepsItsNode(t *testing.T) {
	for name, test := range faultyObjects {
		t.Run(name, func(t *testing.T) {
			c, warnings := mustRead(t, documents(sample(), otherPool), test.object)
			require.Len(t, warnings, 1)
			assert.True(t, strings.HasPrefix(warnings[0], "2.yaml: "), warnings[0])
			assert.Contains(t, warnings[0], test.want)

			kept := planSample(t, c).Kept
			require.Len(t, kept, 1)
			assert.Equal(t, consolidation.CodeInvalid, kept[0].Code)
		})
	}
}

func TestAFaultThatHidesItsNodeIsAProminentWarning(t *testing.T) {
	for _, object := range []string{
		"{kind: Pod, metadata: {name: a}}",
		"{kind: Pod, metadata: {name: a}, spec: {nodename: node-a, containers: [{}]}, status: {phase: Running}}",
		"{kind: Pod, metadata: {name: a}, spec: {nodeName: [node-a], containers: [{}]}}",
		"{kind: PodDisruptionBudget, metadata: {name: a, namespace: [shop]}, spec: {minAvailable: 1}}",
	} {
		_, warnings, err := read(documents(object, sample()))
		require.NoError(t, err)
		require.Len(t, warnings, 2)
		assert.Contains(t, warnings[0].Message, "default/a: the nodes that it touches are not known")
		assert.True(t, warnings[0].Incomplete)
	}
}

func TestNoValidPoolIsAnError(t *testing.T) {
	custom := pool(anyMachine + "disruption: {consolidationPolicy: Nightly}")
	_, _, err := read(sample(), custom)
	require.ErrorContains(t, err, `no NodePool is valid: 2.yaml: NodePool default: spec.disruption.consolidationPolicy: unknown policy "Nightly"`)

	_, warnings, err := readWith(&kube.Reader{Policies: []nodepool.PolicyName{"Nightly"}}, sample(), custom)
	require.NoError(t, err)
	assert.Empty(t, warnings)
}

func TestWhatIsIgnoredHasAWarning(t *testing.T) {
	for object, want := range map[string]string{
		pool(anyMachine + "disruption: {consolidateAftr: 1h}"):               "NodePool default: spec.disruption.consolidateAftr: is not a known field, and is ignored",
		pool(anyMachine + "disruption: {expireAfter: 1h}"):                   "NodePool default: spec.disruption.expireAfter: is not a known field, and is ignored",
		pool(anyMachine + "replicas: 1, disruption: {consolidateAfter: 1h}"): "spec.disruption.consolidateAfter: has no effect in a static pool",
		"{kind: pod, metadata: {name: a}}":                                   `2.yaml: line 1: skipped an object of the kind "pod", which looks misspelled`,
		"{kind: 'Pod ', metadata: {name: a}}":                                `skipped an object of the kind "Pod "`,
		"{kind: Namespace, metadata: {name: shop, labels: [a]}}":             "2.yaml: Namespace shop: metadata.labels: must be an object",
		"{kind: NodeOverlay, metadata: {name: free}, spec: {price: '-1'}}":   "NodeOverlay free: spec.price: -1 is not between",
	} {
		c, warnings := mustRead(t, sample(), object)
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], want)
		assert.Empty(t, c.NodePools[0].Invalid)
		assert.Len(t, c.Overlays, 1)
	}
}

func TestAnInconsistentSnapshotIsPlannedAround(t *testing.T) {
	movable := strings.Replace(sample(), "disruptionsAllowed: 0", "disruptionsAllowed: 1", 1)
	for name, test := range map[string]struct {
		object, warning string
		code            consolidation.Code
	}{
		"a pod on a node that is gone": {strings.Replace(pod("a", ""), "node-a", "gone", 1), "on nodes that the snapshot lacks", ""},
		"a claim without its volume": {
			"{kind: PersistentVolumeClaim, metadata: {name: data-db-0, namespace: shop}, spec: {volumeName: gone}}",
			"Pod shop/db-0 cannot move: it uses the PersistentVolume gone, which is not in the snapshot", consolidation.CodeUnsupported,
		},
		"two claims for one node": {"{kind: NodeClaim, metadata: {name: twin}, status: {nodeName: node-a}}", "two NodeClaims", consolidation.CodeInvalid},
		"a node without its pool": {
			strings.Replace(toYAML(sampleObjects()[3]), "nodepool: default", "nodepool: gone", 1),
			"Node node-a is left alone: its NodePool gone is not in the snapshot", consolidation.CodeUnmanaged,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, warnings := mustRead(t, movable, test.object)
			plan := planSample(t, c)
			assert.Contains(t, strings.Join(append(warnings, plan.Warnings...), "\n"), test.warning)
			if test.code != "" {
				assert.Equal(t, []consolidation.Code{test.code}, lo.Map(plan.Kept, func(k consolidation.Kept, _ int) consolidation.Code { return k.Code }))
			}
		})
	}
}

// dumpWithout returns the sample as if from a live cluster, without some kinds.
func dumpWithout(kinds ...string) string {
	objects := append(sampleObjects(), parse(pod("picky", "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "+
		"[{topologyKey: zone, namespaceSelector: {matchLabels: {team: sales}}}]}}")),
		parse(strings.Replace(pod("dns", ""), "shop", "kube-system", 1)))
	objects[3]["metadata"].(fields)["resourceVersion"] = "7"
	return toJSON(kubectlList(lo.Reject(objects, func(o fields, _ int) bool { return lo.Contains(kinds, o["kind"].(string)) })))
}

func TestADumpThatLacksObjectsHasAProminentWarning(t *testing.T) {
	_, warnings := mustRead(t, dumpWithout())
	require.Empty(t, warnings)
	_, warnings = mustRead(t, dumpWithout("PodDisruptionBudget")+`{"kind": "PodDisruptionBudgetList", "items": []}`)
	require.Empty(t, warnings, "an empty list says that there are none")

	for want, dump := range map[string]string{
		"has no PodDisruptionBudgets":                          dumpWithout("PodDisruptionBudget"),
		"has no CSINodes":                                      dumpWithout("CSINode"),
		"has no Namespaces":                                    dumpWithout("Namespace"),
		"has running pods but no nodes":                        dumpWithout("Node"),
		"only some namespaces (there are none in kube-system)": strings.ReplaceAll(dumpWithout(), "kube-system", "shop"),
		"only some namespaces (DaemonSet mesh/proxy counts pods, but there are none in mesh)": documents(dumpWithout(),
			"{kind: DaemonSet, metadata: {name: proxy, namespace: mesh}, spec: {template: {spec: {containers: [{}]}}}, status: {currentNumberScheduled: 1}}"),
		"only some namespaces (all are in kube-system)": strings.ReplaceAll(dumpWithout(), `"namespace": "shop"`, `"namespace": "kube-system"`),
		"has nodes but no pods":                         documents(toYAML(sampleObjects()[0]), toYAML(sampleObjects()[3])),
	} {
		_, warnings, err := read(dump)
		require.NoError(t, err, want)
		require.Len(t, warnings, 1, want)
		assert.Contains(t, warnings[0].Message, want)
		assert.Contains(t, warnings[0].Message, manifest.DumpCommand)
		assert.True(t, warnings[0].Incomplete, want)
	}
}

func TestADumpThatCannotBePlannedIsAnError(t *testing.T) {
	for want, dump := range map[string]string{
		"the snapshot has nodes but no pods, so every node looks empty": dumpWithout("Pod"),
		"the snapshot has no nodes and no NodePools":                    dumpWithout("Node", "NodePool"),
		"the snapshot has no NodePool, and no node has the node-group":  dumpWithout("NodePool"),
	} {
		_, _, err := read(dump)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, manifest.DumpCommand)
	}
}

// spoilEach puts wrong in the place of each value within value, one at a time, and calls check.
func spoilEach(value, wrong any, check func()) {
	switch value := value.(type) {
	case fields:
		for key, old := range value {
			value[key] = wrong
			check()
			value[key] = old
			spoilEach(old, wrong, check)
		}
	case []any:
		for i, old := range value {
			value[i] = wrong
			check()
			value[i] = old
			spoilEach(old, wrong, check)
		}
	}
}

func TestWhateverAFieldHoldsTheFileIsRefusedOrPlanned(t *testing.T) {
	base := toJSON(append(sampleObjects(), parse(otherPool)))
	for _, object := range sampleObjects() {
		for _, wrong := range []any{nil, []any{nil}, math.MinInt64} {
			spoilEach(object, wrong, func() {
				c, _, err := read(base, toJSON(object))
				if err != nil {
					require.ErrorContains(t, err, "2.yaml: line 1: ")
					return
				}
				planSample(t, c)
			})
		}
	}
}
