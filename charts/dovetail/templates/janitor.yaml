{{- /* It releases the gated pods of a controller that has died. A CronJob would restart consolidateAfter on some node each minute. */}}
{{- if include "dovetail.gates" . }}
{{- $name := print .Release.Name "-janitor" }}
{{- $labels := include "dovetail.labels" (list . "janitor") }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
{{ include "dovetail.grant" (dict "root" . "account" $name "name" $name "rules" (include "dovetail.gateRules" .)) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "dovetail.podSpec" . | nindent 6 }}
      containers:
        - name: janitor
          {{- include "dovetail.container" . | nindent 10 }}
          args: [--janitor, --gate-timeout={{ .Values.gateTimeout }}]
          resources:
            requests: {cpu: 10m, memory: 64Mi}
{{- end }}
