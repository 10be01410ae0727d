{{- define "dovetail.image" }}{{ .Values.image.repository }}:{{ .Values.image.tag }}{{ end }}

{{/* Not empty if pods are gated. */}}
{{- define "dovetail.gates" }}{{ if and .Values.act (eq .Values.steering "pods") }}true{{ end }}{{ end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "dovetail.labels" -}}
app.kubernetes.io/name: dovetail
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "dovetail.podSpec" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
priorityClassName: {{ quote .Values.priorityClassName }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end }}

{{- define "dovetail.container" -}}
image: {{ include "dovetail.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/*
A Role in .namespace, or without one a ClusterRole, with .rules, and its binding to
the ServiceAccount .account. Both are called .name, and may have .annotations.
*/}}
{{- define "dovetail.grant" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := pick . "name" "namespace" "annotations" | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ $metadata }}
rules: {{ .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote .name }}}
subjects: [{kind: ServiceAccount, name: {{ quote .account }}, namespace: {{ quote .root.Release.Namespace }}}]
{{- end }}
