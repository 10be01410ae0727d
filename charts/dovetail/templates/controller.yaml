{{- if and .Values.act (not .Values.catalogConfigMap) }}
{{- fail "act needs catalogConfigMap: the built-in prices are estimates" }}
{{- end }}
{{- if and .Values.act (eq .Values.beside "cluster-autoscaler") (not .Values.pools) }}
{{- fail "act beside cluster-autoscaler needs pools: the node groups to drain" }}
{{- end }}
{{- $labels := include "dovetail.labels" (list . "controller") -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ quote .Release.Name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      serviceAccountName: {{ quote .Release.Name }}
      {{- include "dovetail.podSpec" . | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $labels | nindent 14 }}
      containers:
        - name: controller
          {{- include "dovetail.container" . | nindent 10 }}
          args:
            - --namespace={{ .Release.Namespace }}
            - --beside={{ .Values.beside }}
            - --steering={{ .Values.steering }}
            - --max-nodes-per-hour={{ int .Values.maxNodesPerHour }}
            - --max-evictions-per-hour={{ int .Values.maxEvictionsPerHour }}
            {{- if .Values.act }}
            - --act
            {{- end }}
            {{- if .Values.provision }}
            - --provision
            {{- end }}
            {{- if .Values.deletionCosts }}
            - --deletion-costs
            {{- end }}
            {{- with .Values.pools }}
            - {{ join "," . | print "--pools=" | quote }}
            {{- end }}
            {{- if .Values.catalogConfigMap }}
            - --catalog=/etc/dovetail/catalog/catalog.json
            {{- end }}
            {{- if include "dovetail.gates" . }}
            - --webhook-port={{ .Values.webhookPort }}
            - --webhook-certificates=/etc/dovetail/webhook
            - {{ include "dovetail.image" . | print "--canary-image=" | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
            {{- if include "dovetail.gates" . }}
            - {name: webhook, containerPort: {{ .Values.webhookPort }}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            {{- if .Values.catalogConfigMap }}
            - {name: catalog, mountPath: /etc/dovetail/catalog, readOnly: true}
            {{- end }}
            {{- if include "dovetail.gates" . }}
            - {name: webhook, mountPath: /etc/dovetail/webhook, readOnly: true}
            {{- end }}
      volumes:
        {{- with .Values.catalogConfigMap }}
        - {name: catalog, configMap: {name: {{ quote . }}}}
        {{- end }}
        {{- if include "dovetail.gates" . }}
        - {name: webhook, secret: {secretName: {{ .Release.Name }}-webhook}}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: {{ quote .Release.Name }}, namespace: {{ quote .Release.Namespace }}}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $labels | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-metrics
  namespace: {{ quote .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- $labels | nindent 4 }}
  ports: [{name: metrics, port: 8080}]
