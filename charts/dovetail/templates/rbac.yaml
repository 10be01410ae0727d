{{- $grant := dict "root" . "account" .Release.Name "name" .Release.Name -}}
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ quote .Release.Name }}, namespace: {{ quote .Release.Namespace }}}
{{ include "dovetail.grant" (merge (dict "rules" (include "dovetail.clusterRules" .)) $grant) }}
{{ include "dovetail.grant" (merge (dict "namespace" .Release.Namespace "rules" (include "dovetail.namespaceRules" .)) $grant) }}

{{- /* Events about nodes and pools, which have no namespace, go to "default". */}}
{{- $events := `[{apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}]` }}
{{ include "dovetail.grant" (merge (dict "name" (print .Release.Name "-events") "namespace" "default" "rules" $events) $grant) }}

{{- if eq .Values.beside "cluster-autoscaler" }}
{{- $status := `[{apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [list, watch]}]` }}
{{ include "dovetail.grant" (merge (dict "name" (print .Release.Name "-node-groups") "namespace" "kube-system" "rules" $status) $grant) }}
{{- end }}
