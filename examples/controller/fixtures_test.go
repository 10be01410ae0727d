package main

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/samber/lo"
)

const daemonSet = `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      tolerations: [{key: pool, operator: Exists}]
      containers: [{name: agent, image: agent, resources: {requests: {cpu: 100m}}}]
`

// poolManifest is a NodePool whose taint keeps the pods of other scenarios off. fields are more of its spec.
func poolManifest(name, capacityType, fields string) string {
	return fmt.Sprintf(`
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %[1]s}
spec:
  template:
    spec:
      nodeClassRef: {group: example.com, kind: Machine, name: default}
      requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [%[2]s]}]
      taints: [{key: pool, value: %[1]s, effect: NoSchedule}]
  %[3]s
`, name, capacityType, fields)
}

func claimManifest(pool, instanceType string, index int) string {
	return fmt.Sprintf(`
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata: {name: %[1]s-%[3]d, labels: {karpenter.sh/nodepool: %[1]s}}
spec:
  requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [%[2]s]}]
  taints: [{key: pool, value: %[1]s, effect: NoSchedule}]
`, pool, instanceType, index)
}

// workloadManifests are a Deployment with the pool's name, and a budget that lets one pod go at a time.
func workloadManifests(pool string, replicas int) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      nodeSelector: {karpenter.sh/nodepool: %[1]s}
      tolerations: [{key: pool, value: %[1]s}]
      containers: [{name: app, image: app, resources: {requests: {cpu: 450m, memory: 512Mi}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: %[1]s}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: %[1]s}}}
`, pool, replicas)
}

// fixture is a pool with nodes, and a workload that kube-scheduler spreads over them.
type fixture struct {
	pool         string
	capacityType string // on-demand if empty
	disruption   string // more fields of spec.disruption
	types        []string
	replicas     int
}

// build sets the fixture up with consolidation off. release turns it on.
func (s *stage) build(t *testing.T, f fixture) poolView {
	t.Helper()
	pool := poolManifest(f.pool, cmp.Or(f.capacityType, "on-demand"),
		fmt.Sprintf("disruption: {consolidateAfter: Never, budgets: [{nodes: 100%%}], %s}", f.disruption))
	s.apply(t, append(lo.Map(f.types, func(name string, i int) string { return claimManifest(f.pool, name, i) }), pool)...)
	s.awaitRest(t, f.pool, 0, ofTypes(f.types...))
	s.apply(t, workloadManifests(f.pool, f.replicas))
	return s.awaitRest(t, f.pool, f.replicas, ofTypes(f.types...))
}

func (s *stage) release(t *testing.T, pool string) {
	t.Helper()
	s.kubectl(t, "patch", "nodepool", pool, "--type=merge", "--patch", `{"spec": {"disruption": {"consolidateAfter": "0s"}}}`)
}
