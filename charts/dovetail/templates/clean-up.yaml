{{- /*
These hooks run once the controller has lost its rights: after an uninstall, and after
an upgrade or a rollback to a release that does not act, or does not gate.
*/}}
{{- $changes := list "post-upgrade" "post-rollback" }}
{{- $jobs := dict "all" (list "post-delete") }}
{{- if not .Values.act }}
{{- $_ := set $jobs "all" (append $changes "post-delete") }}
{{- else if not (include "dovetail.gates" .) }}
{{- $_ := set $jobs "gates" $changes }}
{{- end }}
{{- range $what, $when := $jobs }}
{{- $name := printf "%s-clean-up-%s" $.Release.Name $what }}
{{- $hook := dict "helm.sh/hook" (join "," $when) "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $grant := dict "root" $ "account" $name "name" $name "annotations" $hook }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}, annotations: {{ toJson $hook }}}
{{- if eq $what "all" }}
{{ include "dovetail.grant" (merge (dict "rules" (include "dovetail.cleanUpClusterRules" $)) $grant) }}
{{ include "dovetail.grant" (merge (dict "namespace" $.Release.Namespace "rules" (include "dovetail.cleanUpNamespaceRules" $)) $grant) }}
{{- else }}
{{ include "dovetail.grant" (merge (dict "rules" (include "dovetail.gateRules" $)) $grant) }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  annotations: {{ merge (dict "helm.sh/hook-weight" "1") $hook | toJson }}
spec:
  template:
    metadata:
      labels: {{- include "dovetail.labels" (list $ "clean-up") | nindent 8 }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name }}
      {{- include "dovetail.podSpec" $ | nindent 6 }}
      containers:
        - name: clean-up
          {{- include "dovetail.container" $ | nindent 10 }}
          args: [--clean-up={{ $what }}, --namespace={{ $.Release.Namespace }}, --beside={{ $.Values.beside }}]
          resources:
            requests: {cpu: 10m, memory: 64Mi}
{{- end }}
