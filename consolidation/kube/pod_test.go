package kube_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	"pgregory.net/rapid"

	"github.com/dovetail/dovetail/consolidation/kube"
	"github.com/dovetail/dovetail/scheduling"
)

// readPod returns the one pod among the objects, read beside the sample.
func readPod(t *testing.T, objects ...string) scheduling.Pod {
	t.Helper()
	c, _ := mustRead(t, sample(), documents(objects...))
	require.Len(t, c.Pods, 2)
	require.Empty(t, c.Pods[1].Invalid)
	return c.Pods[1]
}

func drawResources(t *rapid.T) corev1.ResourceList {
	names := rapid.SampledFrom([]corev1.ResourceName{"cpu", "memory", "ephemeral-storage", "example.com/gpu"})
	quantities := rapid.SampledFrom([]string{"0", "1m", "250m", "1500m", "2", "0.1Gi", "129e6", "3G"})
	return rapid.MapOfN(names, rapid.Map(quantities, resource.MustParse), 0, 3).Draw(t, "resources")
}

func drawPod(t *rapid.T) corev1.Pod {
	var pod corev1.Pod
	pod.Name = "pod"
	add := func(name string, containers *[]corev1.Container, statuses *[]corev1.ContainerStatus, resizable bool) {
		*containers = append(*containers, corev1.Container{Name: name, Resources: corev1.ResourceRequirements{Requests: drawResources(t)}})
		if resizable && rapid.Bool().Draw(t, "resized") {
			*statuses = append(*statuses, corev1.ContainerStatus{Name: name, Resources: &corev1.ResourceRequirements{Requests: drawResources(t)}})
		}
	}
	for i := range rapid.IntRange(1, 3).Draw(t, "containers") {
		add(fmt.Sprint("main-", i), &pod.Spec.Containers, &pod.Status.ContainerStatuses, true)
	}
	for i, sidecar := range rapid.SliceOfN(rapid.Bool(), 0, 4).Draw(t, "sidecars") {
		add(fmt.Sprint("init-", i), &pod.Spec.InitContainers, &pod.Status.InitContainerStatuses, false) // this release of the library resizes none
		if sidecar {
			pod.Spec.InitContainers[i].RestartPolicy = lo.ToPtr(corev1.ContainerRestartPolicyAlways)
		}
	}
	if rapid.Bool().Draw(t, "pod-level") {
		pod.Spec.Resources = &corev1.ResourceRequirements{Requests: drawResources(t)}
	}
	pod.Spec.Overhead = drawResources(t)
	pod.Status.Resize = rapid.SampledFrom([]corev1.PodResizeStatus{"", "InProgress", "Infeasible"}).Draw(t, "resize")
	return pod
}

func TestRequestsAreThoseOfKubeScheduler(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pod := drawPod(t)
		c, warnings, err := kube.Objects{Pods: []corev1.Pod{pod}}.Cluster()
		require.NoError(t, err)
		require.Empty(t, warnings)

		want := scheduling.Resources{}
		for name, quantity := range resourcehelper.PodRequests(&pod, resourcehelper.PodResourcesOptions{UseStatusResources: true}) {
			want[scheduling.ResourceName(name)] = lo.Ternary(name == corev1.ResourceCPU, quantity.MilliValue(), quantity.Value())
		}
		assert.Equal(t, want.String(), c.Pods[0].Requests.String())
	})
}

func TestRequestsWithDefaultsAndNewerFields(t *testing.T) {
	const (
		main       = "containers: [{name: main, resources: {requests: {cpu: 2}}}]"
		infeasible = "conditions: [{type: PodResizePending, status: 'True', reason: Infeasible}]"
	)
	for name, test := range map[string]struct{ spec, status, want string }{
		"a limit is the default request":                            {"containers: [{resources: {requests: {cpu: 1}, limits: {cpu: 9Ei, memory: 1Gi}}}]", "", "cpu=1,memory=1Gi"},
		"a pod's limit is the default only where no container asks": {main + ", resources: {limits: {cpu: 4, memory: 1Gi}}", "", "cpu=2,memory=1Gi"},
		"huge pages at pod level":                                   {main + ", resources: {requests: {hugepages-2Mi: 4Mi}}", "", "cpu=2,hugepages-2Mi=4Mi"},
		"allocated, and not yet in force":                           {main, "containerStatuses: [{name: main, resources: {requests: {cpu: 1}}, allocatedResources: {cpu: 3}}]", "cpu=3"},
		"not started":                                               {main, "containerStatuses: [{name: main, allocatedResources: {cpu: 3}}]", "cpu=2"},
		"an infeasible resize":                                      {main, infeasible + ", containerStatuses: [{name: main, resources: {requests: {cpu: 1}}}]", "cpu=1"},
		"a sidecar that is shrinking": {
			main + ", initContainers: [{name: proxy, restartPolicy: Always, resources: {requests: {cpu: 1}}}]",
			"initContainerStatuses: [{name: proxy, resources: {requests: {cpu: 3}}}]", "cpu=5",
		},
		"a pod that is shrinking": {main + ", resources: {requests: {cpu: 3}}", "resources: {requests: {cpu: 4}}", "cpu=4"},
	} {
		t.Run(name, func(t *testing.T) {
			got := readPod(t, fmt.Sprintf("{kind: Pod, metadata: {name: a}, spec: {%s}, status: {%s}}", test.spec, test.status))
			assert.Equal(t, test.want, got.Requests.String())
		})
	}
}

func TestPlacementRules(t *testing.T) {
	got := readPod(t, `
kind: Pod
metadata: {name: a, deletionTimestamp: "2026-06-01T11:59:00Z", labels: {version: 1.10}}
spec:
  priority: 7
  hostNetwork: true
  schedulingGates: [{name: wait}]
  initContainers: [{ports: [{containerPort: 1}]}, {restartPolicy: Always, ports: [{containerPort: 2, protocol: TCP, hostIP: 0.0.0.0}]}]
  containers: [{ports: [{containerPort: 53, protocol: UDP, hostIP: 10.0.0.1}]}]
  nodeSelector: {disk: ssd}
  tolerations: [{key: a, operator: Exists}, {key: b, value: c, effect: NoExecute}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [x]}]}]}
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 5, preference: {matchExpressions: [{key: k, operator: In, values: [v]}]}}]
    podAffinity:
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 9, podAffinityTerm: {topologyKey: zone, namespaces: [shop]}}]
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: host, labelSelector: {}, namespaceSelector: {}, matchLabelKeys: [m], mismatchLabelKeys: [o]}
  topologySpreadConstraints:
  - {topologyKey: zone, maxSkew: 2, minDomains: 3, whenUnsatisfiable: ScheduleAnyway, nodeAffinityPolicy: Ignore, nodeTaintsPolicy: Honor}
status: {nominatedNodeName: node-a, conditions: [{type: Ready, status: "False"}]}`)
	all := &scheduling.Selector{}
	assert.Equal(t, scheduling.Pod{
		Namespace: "default", Name: "a", Labels: map[string]string{"version": "1.10"},
		Priority: 7, Gated: true, Terminating: true, Unready: true, NominatedNodeName: "node-a",
		HostPorts:       []scheduling.HostPort{{Port: 2}, {Port: 53, Protocol: "UDP", IP: "10.0.0.1"}},
		NodeSelector:    map[string]string{"disk": "ssd"},
		Tolerations:     []scheduling.Toleration{{Key: "a", Exists: true}, {Key: "b", Value: "c", Effect: scheduling.NoExecute}},
		NodeAffinity:    scheduling.NodeAffinity{{MatchFields: scheduling.Requirements{in("metadata.name", "x")}}},
		NodePreferences: []scheduling.NodePreference{{Weight: 5, Term: scheduling.NodeSelectorTerm{MatchExpressions: scheduling.Requirements{in("k", "v")}}}},
		Affinity:        []scheduling.PodAffinityTerm{{Weight: 9, TopologyKey: "zone", Namespaces: []string{"shop"}}},
		AntiAffinity: []scheduling.PodAffinityTerm{
			{TopologyKey: "host", Selector: all, NamespaceSelector: all, MatchLabelKeys: []string{"m"}, MismatchLabelKeys: []string{"o"}},
		},
		Spread: []scheduling.SpreadConstraint{
			{TopologyKey: "zone", MaxSkew: 2, MinDomains: 3, ScheduleAnyway: true, IgnoreNodeAffinity: true, HonorTaints: true},
		},
	}, got)
}

func TestOwners(t *testing.T) {
	for metadata, want := range map[string]scheduling.Owner{
		"ownerReferences: [{kind: Team, name: a}, {kind: Rollout, name: b, controller: true}]": {Kind: "Rollout", Name: "b"},
		"ownerReferences: [{kind: ReplicaSet, name: a}]":                                       {Kind: "ReplicaSet", Name: "a"},
		"ownerReferences: [{kind: ReplicaSet, name: a, controller: false}]":                    {},
		"annotations: {kubernetes.io/config.mirror: hash}":                                     {Kind: "Node", Name: "node-a"},
	} {
		got := readPod(t, "{kind: Pod, metadata: {name: a, "+metadata+"}, spec: {nodeName: node-a, containers: [{}]}}")
		assert.Equal(t, want, got.Owner, metadata)
	}
}

func TestWhatIsNotModelledIsUnsupported(t *testing.T) {
	for spec, want := range map[string]string{
		"schedulerName: default-scheduler":                "",
		"schedulerName: volcano":                          `the scheduler "volcano"`,
		"resourceClaims: [{name: gpu}]":                   `the DRA claim "gpu"`,
		"workloadRef: {name: job}":                        "gang scheduling",
		"tolerations: [{key: a, operator: Gt, value: 1}]": "a toleration with the operator Gt or Lt",
	} {
		assert.Equal(t, want, readPod(t, pod("a", spec)).Unsupported)
	}
}

func TestBudgetStatus(t *testing.T) {
	for status, want := range map[string]*scheduling.PodDisruptionBudgetStatus{
		"null": nil,
		"{}":   nil,
		"{observedGeneration: 2, disruptionsAllowed: 1, currentHealthy: 3, desiredHealthy: 2}": {DisruptionsAllowed: 1, CurrentHealthy: 3, DesiredHealthy: 2},
		"{observedGeneration: 1, disruptionsAllowed: 1}":                                       {DisruptionsAllowed: 1, Stale: true},
		"{disruptionsAllowed: 0}": {Stale: true},
	} {
		c, _ := mustRead(t, sample(), "{kind: PodDisruptionBudget, metadata: {name: db, namespace: shop, generation: 2}, "+
			"spec: {maxUnavailable: 25%, unhealthyPodEvictionPolicy: AlwaysAllow}, status: "+status+"}")
		assert.Equal(t, []scheduling.PodDisruptionBudget{
			{Namespace: "shop", Name: "db", MaxUnavailable: "25%", AlwaysAllowUnready: true, Status: want},
		}, c.PodDisruptionBudgets, status)
	}
}

func TestNodeState(t *testing.T) {
	drained := scheduling.Taint{Key: "karpenter.sh/disruption", Value: "disrupting", Effect: scheduling.NoSchedule}
	for rest, want := range map[string]scheduling.Node{
		"}":                     {},
		", resourceVersion: 7}": {NotReady: true},
		", deletionTimestamp: '2026-06-01T11:59:00Z'}":                                               {Deleting: true},
		"}, status: {conditions: [{type: Ready, status: Unknown}]}":                                  {NotReady: true},
		"}, status: {conditions: [{type: Ready, status: True}]}":                                     {},
		"}, status: {capacity: {cpu: 1}}":                                                            {Capacity: scheduling.Resources{"cpu": 1000}, Allocatable: scheduling.Resources{"cpu": 1000}},
		"}, spec: {unschedulable: true}":                                                             {Cordoned: true},
		"}, spec: {taints: [{key: karpenter.sh/disruption, value: disrupting, effect: NoSchedule}]}": {Deleting: true, Taints: []scheduling.Taint{drained}},
	} {
		c, _ := mustRead(t, sample(), "{kind: Node, metadata: {name: b"+rest+"}")
		want.Name = "b"
		assert.Equal(t, want, c.Nodes[1], rest)
	}
}

// lastPod also checks that a saved snapshot keeps the pod's volumes and features.
func lastPod(t *testing.T, objects ...string) scheduling.Pod {
	t.Helper()
	c, _ := mustRead(t, sample(), documents(objects...))
	read, saved := c.Pods[len(c.Pods)-1], lo.LastOrEmpty(throughSnapshot(t, c).Pods)
	assert.Equal(t, withoutEmpties([]any{read.LocalVolumes, read.Features, read.Volumes}), withoutEmpties([]any{saved.LocalVolumes, saved.Features, saved.Volumes}))
	return read
}

func TestLocalVolumesAreThoseOnTheNodesDisk(t *testing.T) {
	p := lastPod(t, pod("a", "volumes: [{name: cache, emptyDir: {}}, {name: shm, emptyDir: {medium: Memory}}, {name: logs, hostPath: {path: /var/log}}, {name: conf, configMap: {}}]"))
	assert.Equal(t, []string{"cache", "logs"}, p.LocalVolumes)
}

func TestAPodNeedsTheFeaturesThatItsSpecUses(t *testing.T) {
	for spec, want := range map[string][]string{
		"hostNetwork: true":                                                    nil,
		"hostNetwork: true, hostUsers: false":                                  {"UserNamespacesHostNetworkSupport"},
		"containers: [{restartPolicyRules: [{action: Restart}]}]":              nil,
		"containers: [{restartPolicyRules: [{action: RestartAllContainers}]}]": {"RestartAllContainersOnContainerExits"},
	} {
		assert.Equal(t, want, lastPod(t, pod("a", spec)).Features, spec)
	}
}

func TestADiskIsReadWriteOnceUnlessItsClaimAllowsMore(t *testing.T) {
	for modes, want := range map[string]bool{"ReadWriteOnce": true, "ReadWriteOncePod": true, "ReadWriteOnce, ReadOnlyMany": false, "ReadWriteMany": false} {
		p := lastPod(t, pod("a", "volumes: [{name: data, persistentVolumeClaim: {claimName: files}}]"),
			"{kind: PersistentVolumeClaim, metadata: {name: files, namespace: shop}, spec: {volumeName: pv-9, accessModes: ["+modes+"]}}",
			"{kind: PersistentVolume, metadata: {name: pv-9}, spec: {csi: {driver: disk}, accessModes: ["+modes+"]}}")
		require.Len(t, p.Volumes, 1)
		assert.Equal(t, want, p.Volumes[0].ReadWriteOnce, modes)
	}
}

func TestAClaimSaysSinceWhenItHasDrifted(t *testing.T) {
	c, _ := mustRead(t, strings.Replace(sample(), "  conditions:\n  - {type: Initialized", `  conditions:
  - {type: Drifted, status: "True", lastTransitionTime: "2026-06-01T09:00:00Z"}
  - {type: Initialized`, 1))
	assert.Equal(t, at("2026-06-01T09:00:00Z"), throughSnapshot(t, c).NodeClaims[0].DriftedSince)
}
