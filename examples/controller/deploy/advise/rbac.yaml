apiVersion: v1
kind: Namespace
metadata:
  name: dovetail
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: dovetail, namespace: dovetail}
---
# What a plan is made from.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: dovetail-advise}
rules:
  - apiGroups: [""]
    resources: [nodes, pods, namespaces, services, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes], verbs: [list, watch]}
  - {apiGroups: [karpenter.sh], resources: [nodepools, nodeclaims, nodeoverlays], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: dovetail-advise}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: dovetail-advise}
subjects: [{kind: ServiceAccount, name: dovetail, namespace: dovetail}]
---
# Leader election, and the commands that are running.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: dovetail-advise, namespace: dovetail}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [dovetail-adviser], verbs: [get, update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: dovetail-advise, namespace: dovetail}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: dovetail-advise}
subjects: [{kind: ServiceAccount, name: dovetail, namespace: dovetail}]
---
# Events about nodes and pools, which have no namespace, go to "default".
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: dovetail-events, namespace: default}
rules:
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: dovetail-events, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: dovetail-events}
subjects: [{kind: ServiceAccount, name: dovetail, namespace: dovetail}]
