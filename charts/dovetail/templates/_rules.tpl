{{/* No rule lets anything delete a node, or a pod other than the canary. */}}

{{- define "dovetail.clusterRules" -}}
# What a plan is made from.
- apiGroups: [""]
  resources: [nodes, pods, namespaces, services, persistentvolumes, persistentvolumeclaims]
  verbs: [list, watch]
- {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes], verbs: [list, watch]}
- {apiGroups: [karpenter.sh], resources: [nodepools, nodeclaims, nodeoverlays], verbs: [list, watch]}
{{- if eq .Values.beside "karpenter" }}
- {apiGroups: [karpenter.k8s.aws], resources: [ec2nodeclasses], verbs: [list, watch]}
- {apiGroups: [karpenter.azure.com], resources: [aksnodeclasses], verbs: [list, watch]}
- {apiGroups: [eks.amazonaws.com], resources: [nodeclasses], verbs: [list, watch]}
- {apiGroups: [autoscaling.x-k8s.io], resources: [capacitybuffers], verbs: [list, watch]}
- {apiGroups: [""], resources: [podtemplates], verbs: [list, watch]}
{{- end }}
{{- if .Values.act }}
# To drain.
- {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
{{- if ne .Values.beside "cluster-autoscaler" }}
# To launch and release machines. The finalizers are for a claim's owner reference.
- {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [get, create, delete]}
- {apiGroups: [karpenter.sh], resources: [nodepools/finalizers], verbs: [update]}
{{- end }}
{{- if eq .Values.beside "karpenter" }}
# To take do-not-disrupt off a replacement.
- {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [patch]}
{{- end }}
{{- if .Values.deletionCosts }}
# To set deletion costs.
- {apiGroups: [""], resources: [pods], verbs: [patch]}
{{- end }}
{{- if eq .Values.beside "none" }}
# To keep the books that Karpenter would, and to tell whether it runs after all.
- {apiGroups: [karpenter.sh], resources: [nodepools/status, nodeclaims/status], verbs: [patch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [karpenter-leader-election], verbs: [list, watch]}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [nodepools.karpenter.sh], verbs: [list, watch]}
{{- end }}
{{- end }}
{{- if include "dovetail.gates" . }}
{{ include "dovetail.gateRules" . }}
{{- end }}
{{- end }}

{{- define "dovetail.gateRules" -}}
# To nominate a node, and take the gate off.
- {apiGroups: [""], resources: [pods], verbs: [list, patch]}
- {apiGroups: [""], resources: [pods/status], verbs: [patch]}
{{- end }}

{{- define "dovetail.namespaceRules" -}}
# Leader election. An adviser has a Lease of its own.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ ternary "dovetail" "dovetail-adviser" .Values.act }}], verbs: [get, update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
# The record.
- {apiGroups: [""], resources: [configmaps], verbs: [list]}
{{- if .Values.act }}
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [dovetail-record], verbs: [get, update]}
{{- end }}
{{- if and .Values.act (eq .Values.beside "none") }}
# The first release's records, once they are taken over.
- {apiGroups: [""], resources: [configmaps], verbs: [delete]}
{{- end }}
{{- if include "dovetail.gates" . }}
- {apiGroups: [""], resources: [pods], verbs: [create]}
- {apiGroups: [""], resources: [pods], resourceNames: [dovetail-canary], verbs: [get, delete]}
{{- end }}
{{- end }}

{{- define "dovetail.cleanUpClusterRules" -}}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, patch]}
- {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [list, patch]}
{{ include "dovetail.gateRules" . }}
{{- end }}

{{- define "dovetail.cleanUpNamespaceRules" -}}
- {apiGroups: [""], resources: [configmaps], verbs: [list, delete]}
- {apiGroups: [""], resources: [pods], resourceNames: [dovetail-canary], verbs: [delete]}
{{- end }}
