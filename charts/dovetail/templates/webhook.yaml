{{- if include "dovetail.gates" . }}
{{- $name := print .Release.Name "-webhook" }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- /* An upgrade keeps the certificate. Delete the Secret before one to get a new one. */}}
{{- $tls := (lookup "v1" "Secret" .Release.Namespace $name).data }}
{{- if not $tls }}
{{- $authority := genCA $name 3650 }}
{{- $signed := genSignedCert $host nil (list $host) 3650 $authority }}
{{- $tls = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $signed.Cert) "tls.key" (b64enc $signed.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata: {name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
type: kubernetes.io/tls
data: {{ toJson $tls }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
spec:
  selector: {{- include "dovetail.labels" (list . "controller") | nindent 4 }}
  ports: [{name: webhook, port: {{ .Values.webhookPort }}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: {{ quote .Release.Name }}}
webhooks:
  - name: gate.dovetail.internal
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: {{ $name }}, namespace: {{ quote .Release.Namespace }}, port: {{ .Values.webhookPort }}, path: /gate}
      caBundle: {{ get $tls "ca.crt" }}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    # What takes gates off must never wait behind one.
    objectSelector:
      matchExpressions: [{key: app.kubernetes.io/name, operator: NotIn, values: [dovetail]}]
    matchConditions:
      - name: could-be-a-successor
        expression: >-
          has(object.metadata.ownerReferences) && !has(object.spec.nodeName) &&
          !object.metadata.ownerReferences.exists(owner, owner.kind == 'DaemonSet') ||
          has(object.metadata.labels) && 'dovetail/canary' in object.metadata.labels
---
# RBAC cannot narrow the right to patch pods. This keeps it from changing what runs.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: {{ quote .Release.Name }}}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods, pods/status]}]
  matchConditions:
    - name: by-dovetail
      expression: >-
        request.userInfo.username in [
        'system:serviceaccount:{{ .Release.Namespace }}:{{ .Release.Name }}',
        'system:serviceaccount:{{ .Release.Namespace }}:{{ .Release.Name }}-janitor']
  validations:
    - message: Dovetail may change only a pod that has no node, and neither its containers nor its labels
      expression: >-
        !has(oldObject.spec.nodeName) && object.spec.containers == oldObject.spec.containers &&
        object.spec.?initContainers == oldObject.spec.?initContainers && object.metadata.?labels == oldObject.metadata.?labels
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: {{ quote .Release.Name }}}
spec: {policyName: {{ quote .Release.Name }}, validationActions: [Deny]}
{{- end }}
