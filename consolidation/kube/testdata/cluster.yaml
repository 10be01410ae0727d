# A modelled cluster with an object of every kind that the reader uses, and one that it skips.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: default
  uid: pool-uid
spec:
  limits:
    cpu: 100
  disruption:
    consolidationPolicy: WhenEmptyOrUnderutilized
    consolidateAfter: 1m
    budgets:
    - nodes: 50%
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
      - {key: kubernetes.io/arch, operator: In, values: [amd64]}
---
apiVersion: karpenter.sh/v1alpha1
kind: NodeOverlay
metadata:
  name: discount
spec:
  priceAdjustment: -20%
  requirements:
  - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: default-a
  creationTimestamp: "2026-05-30T12:00:00Z"
  labels: {karpenter.sh/nodepool: default}
spec:
  expireAfter: 720h
status:
  nodeName: node-a
  lastPodEventTime: "2026-06-01T11:00:00Z"
  conditions:
  - {type: Initialized, status: "True", lastTransitionTime: "2026-05-30T12:02:00Z"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-a
  labels:
    karpenter.sh/nodepool: default
    karpenter.sh/initialized: "true"
    karpenter.sh/capacity-type: on-demand
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: node-a
    node.kubernetes.io/instance-type: m5.large
    topology.kubernetes.io/zone: zone-a
status:
  capacity: {cpu: "2", memory: 8Gi, pods: "29"}
  allocatable: {cpu: 1930m, memory: 7Gi, pods: "29"}
  conditions:
  - {type: Ready, status: "True"}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata:
  name: node-a
spec:
  drivers:
  - {name: ebs.csi.aws.com, nodeID: i-1, allocatable: {count: 25}}
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {team: sales}
---
apiVersion: v1
kind: Service
metadata: {name: db, namespace: shop}
spec:
  selector: {app: db}
---
apiVersion: v1
kind: Secret
metadata: {name: db, namespace: shop}
stringData: {password: hunter2}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: gp3
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: pv-1
spec:
  csi: {driver: ebs.csi.aws.com, volumeHandle: vol-1}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - matchExpressions:
        - {key: topology.kubernetes.io/zone, operator: In, values: [zone-a]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db-0, namespace: shop}
spec: {storageClassName: gp3, volumeName: pv-1}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: db, namespace: shop, generation: 1}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: db}
status: {observedGeneration: 1, disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs, namespace: shop}
spec:
  template:
    metadata:
      labels: {app: logs}
    spec:
      containers:
      - name: agent
        resources:
          requests: {cpu: 100m}
---
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  namespace: shop
  labels: {app: db}
  annotations: {example.com/token: hunter2, karpenter.sh/do-not-disrupt: 10m}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db-uid, controller: true}
spec:
  nodeName: node-a
  containers:
  - name: db
    image: example.com/hunter2:1
    args: [--password=hunter2]
    env:
    - {name: PASSWORD, value: hunter2}
    resources:
      requests: {cpu: 500m, memory: 1Gi}
  volumes:
  - name: data
    persistentVolumeClaim: {claimName: data-db-0}
status:
  phase: Running
  startTime: "2026-06-01T11:00:00Z"
