apiVersion: apps/v1
kind: Deployment
metadata: {name: dovetail, namespace: dovetail}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: dovetail}
  template:
    metadata:
      labels: {app.kubernetes.io/name: dovetail}
    spec:
      serviceAccountName: dovetail
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: dovetail}
      containers:
        - name: controller
          image: dovetail-controller
          args: [--namespace=dovetail]
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
          resources:
            requests: {cpu: 500m, memory: 512Mi} # memory grows with the number of pods
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
