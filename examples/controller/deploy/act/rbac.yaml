# What --act needs besides the adviser's rights. It cannot delete a pod or a node.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: dovetail-act}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [get, create, delete]}
  - {apiGroups: [karpenter.sh], resources: [nodepools/status, nodeclaims/status], verbs: [patch]}
  # For a NodeClaim's owner reference, where OwnerReferencesPermissionEnforcement is on.
  - {apiGroups: [karpenter.sh], resources: [nodepools/finalizers], verbs: [update]}
  # To tell whether Karpenter runs.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [karpenter-leader-election]
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [nodepools.karpenter.sh]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: dovetail-act}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: dovetail-act}
subjects: [{kind: ServiceAccount, name: dovetail, namespace: dovetail}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: dovetail-act, namespace: dovetail}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [dovetail], verbs: [get, update]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, watch, create, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: dovetail-act, namespace: dovetail}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: dovetail-act}
subjects: [{kind: ServiceAccount, name: dovetail, namespace: dovetail}]
