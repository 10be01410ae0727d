# A modelled pod for the benchmarks, which fill in the words in capitals.
apiVersion: v1
kind: Pod
metadata:
  name: "app-WORKLOAD-POD"
  generateName: "app-WORKLOAD-"
  namespace: "team-TEAM"
  uid: "POD-1111-4222-8333-444455556666"
  resourceVersion: "7vPOD"
  creationTimestamp: "2026-05-30T12:00:00Z"
  labels: {"app": "app-WORKLOAD", "pod-template-hash": "5d9cWORKLOAD", "version": "v1"}
  annotations: {"prometheus.io/scrape": "true", "example.com/sandbox": "sandbox-POD"}
  ownerReferences:
  - {"apiVersion": "apps/v1", "blockOwnerDeletion": true, "controller": true, "kind": "ReplicaSet", "name": "app-WORKLOAD", "uid": "uid-WORKLOAD"}
  managedFields:
  - {"apiVersion": "v1", "fieldsType": "FieldsV1", "manager": "kube-controller-manager", "operation": "Update", "time": "2026-05-30T12:00:00Z", "fieldsV1": {"f:metadata": {"f:labels": {"f:app": {}, "f:pod-template-hash": {}, "f:version": {}}, "f:annotations": {"f:prometheus.io/scrape": {}, "f:example.com/sandbox": {}}, "f:ownerReferences": {"k:{\"name\":\"app-WORKLOAD\"}": {".": {}, "f:apiVersion": {}, "f:blockOwnerDeletion": {}, "f:controller": {}, "f:kind": {}, "f:name": {}, "f:uid": {}}}}, "f:spec": {"f:containers": {"k:{\"name\":\"app\"}": {".": {}, "f:name": {}, "f:image": {}, "f:imagePullPolicy": {}, "f:args": {}, "f:env": {"k:{\"name\":\"SETTING_0\"}": {".": {}, "f:name": {}, "f:value": {}}, "k:{\"name\":\"SETTING_1\"}": {".": {}, "f:name": {}, "f:value": {}}, "k:{\"name\":\"SETTING_2\"}": {".": {}, "f:name": {}, "f:value": {}}, "k:{\"name\":\"SETTING_3\"}": {".": {}, "f:name": {}, "f:value": {}}, "k:{\"name\":\"SETTING_4\"}": {".": {}, "f:name": {}, "f:value": {}}, "k:{\"name\":\"SETTING_5\"}": {".": {}, "f:name": {}, "f:value": {}}, "k:{\"name\":\"SETTING_6\"}": {".": {}, "f:name": {}, "f:value": {}}, "k:{\"name\":\"SETTING_7\"}": {".": {}, "f:name": {}, "f:value": {}}}, "f:ports": {"k:{\"name\":\"http\"}": {".": {}, "f:containerPort": {}, "f:name": {}, "f:protocol": {}}}, "f:livenessProbe": {"f:failureThreshold": {}, "f:httpGet": {"f:path": {}, "f:port": {}, "f:scheme": {}}, "f:periodSeconds": {}, "f:successThreshold": {}, "f:timeoutSeconds": {}}, "f:readinessProbe": {"f:failureThreshold": {}, "f:httpGet": {"f:path": {}, "f:port": {}, "f:scheme": {}}, "f:periodSeconds": {}, "f:successThreshold": {}, "f:timeoutSeconds": {}}, "f:resources": {"f:requests": {"f:cpu": {}, "f:memory": {}}, "f:limits": {"f:memory": {}}}, "f:securityContext": {"f:allowPrivilegeEscalation": {}, "f:runAsNonRoot": {}}, "f:terminationMessagePath": {}, "f:terminationMessagePolicy": {}, "f:volumeMounts": {"k:{\"name\":\"kube-api-access-POD\"}": {".": {}, "f:mountPath": {}, "f:name": {}, "f:readOnly": {}}}}, "k:{\"name\":\"proxy\"}": {".": {}, "f:name": {}, "f:image": {}, "f:imagePullPolicy": {}, "f:args": {}, "f:env": {"k:{\"name\":\"SETTING_0\"}": {".": {}, "f:name": {}, "f:value": {}}, "k:{\"name\":\"SETTING_1\"}": {".": {}, "f:name": {}, "f:value": {}}}, "f:ports": {"k:{\"name\":\"http\"}": {".": {}, "f:containerPort": {}, "f:name": {}, "f:protocol": {}}}, "f:livenessProbe": {"f:failureThreshold": {}, "f:httpGet": {"f:path": {}, "f:port": {}, "f:scheme": {}}, "f:periodSeconds": {}, "f:successThreshold": {}, "f:timeoutSeconds": {}}, "f:readinessProbe": {"f:failureThreshold": {}, "f:httpGet": {"f:path": {}, "f:port": {}, "f:scheme": {}}, "f:periodSeconds": {}, "f:successThreshold": {}, "f:timeoutSeconds": {}}, "f:resources": {"f:requests": {"f:cpu": {}, "f:memory": {}}, "f:limits": {"f:memory": {}}}, "f:securityContext": {"f:allowPrivilegeEscalation": {}, "f:runAsNonRoot": {}}, "f:terminationMessagePath": {}, "f:terminationMessagePolicy": {}, "f:volumeMounts": {"k:{\"name\":\"kube-api-access-POD\"}": {".": {}, "f:mountPath": {}, "f:name": {}, "f:readOnly": {}}}}}, "f:nodeName": {}, "f:dnsPolicy": {}, "f:enableServiceLinks": {}, "f:preemptionPolicy": {}, "f:priority": {}, "f:restartPolicy": {}, "f:schedulerName": {}, "f:serviceAccountName": {}, "f:terminationGracePeriodSeconds": {}, "f:tolerations": {}, "f:topologySpreadConstraints": {}, "f:volumes": {"k:{\"name\":\"kube-api-access-POD\"}": {".": {}, "f:name": {}, "f:projected": {"f:defaultMode": {}, "f:sources": {}}}}}}}
  - {"apiVersion": "v1", "fieldsType": "FieldsV1", "manager": "kubelet", "operation": "Update", "time": "2026-05-30T12:00:00Z", "fieldsV1": {"f:status": {"f:phase": {}, "f:qosClass": {}, "f:startTime": {}, "f:hostIP": {}, "f:podIP": {}, "f:podIPs": {}, "f:conditions": {"k:{\"type\":\"PodReadyToStartContainers\"}": {".": {}, "f:lastProbeTime": {}, "f:lastTransitionTime": {}, "f:status": {}, "f:type": {}}, "k:{\"type\":\"Initialized\"}": {".": {}, "f:lastProbeTime": {}, "f:lastTransitionTime": {}, "f:status": {}, "f:type": {}}, "k:{\"type\":\"Ready\"}": {".": {}, "f:lastProbeTime": {}, "f:lastTransitionTime": {}, "f:status": {}, "f:type": {}}, "k:{\"type\":\"ContainersReady\"}": {".": {}, "f:lastProbeTime": {}, "f:lastTransitionTime": {}, "f:status": {}, "f:type": {}}, "k:{\"type\":\"PodScheduled\"}": {".": {}, "f:lastProbeTime": {}, "f:lastTransitionTime": {}, "f:status": {}, "f:type": {}}}, "f:containerStatuses": {}}}}
spec:
  containers:
  - {"name": "app", "image": "example.com/app-WORKLOAD:1.42.0", "imagePullPolicy": "IfNotPresent", "args": ["--listen=:8080", "--log-format=json"], "env": [{"name": "SETTING_0", "value": "https://service-WORKLOAD.example.com/0"}, {"name": "SETTING_1", "value": "https://service-WORKLOAD.example.com/1"}, {"name": "SETTING_2", "value": "https://service-WORKLOAD.example.com/2"}, {"name": "SETTING_3", "value": "https://service-WORKLOAD.example.com/3"}, {"name": "SETTING_4", "value": "https://service-WORKLOAD.example.com/4"}, {"name": "SETTING_5", "value": "https://service-WORKLOAD.example.com/5"}, {"name": "SETTING_6", "value": "https://service-WORKLOAD.example.com/6"}, {"name": "SETTING_7", "value": "https://service-WORKLOAD.example.com/7"}], "ports": [{"containerPort": 8080, "name": "http", "protocol": "TCP"}], "livenessProbe": {"failureThreshold": 3, "httpGet": {"path": "/healthz", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10, "successThreshold": 1, "timeoutSeconds": 1}, "readinessProbe": {"failureThreshold": 3, "httpGet": {"path": "/ready", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10, "successThreshold": 1, "timeoutSeconds": 1}, "resources": {"requests": {"cpu": "REQUEST", "memory": "512Mi"}, "limits": {"memory": "512Mi"}}, "securityContext": {"allowPrivilegeEscalation": false, "runAsNonRoot": true}, "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File", "volumeMounts": [{"mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "name": "kube-api-access-POD", "readOnly": true}]}
  - {"name": "proxy", "image": "example.com/proxy-WORKLOAD:1.42.0", "imagePullPolicy": "IfNotPresent", "args": ["--listen=:8080", "--log-format=json"], "env": [{"name": "SETTING_0", "value": "https://service-WORKLOAD.example.com/0"}, {"name": "SETTING_1", "value": "https://service-WORKLOAD.example.com/1"}], "ports": [{"containerPort": 8080, "name": "http", "protocol": "TCP"}], "livenessProbe": {"failureThreshold": 3, "httpGet": {"path": "/healthz", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10, "successThreshold": 1, "timeoutSeconds": 1}, "readinessProbe": {"failureThreshold": 3, "httpGet": {"path": "/ready", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10, "successThreshold": 1, "timeoutSeconds": 1}, "resources": {"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"memory": "64Mi"}}, "securityContext": {"allowPrivilegeEscalation": false, "runAsNonRoot": true}, "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File", "volumeMounts": [{"mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "name": "kube-api-access-POD", "readOnly": true}]}
  nodeName: "node-NODE"
  dnsPolicy: "ClusterFirst"
  enableServiceLinks: true
  preemptionPolicy: "PreemptLowerPriority"
  priority: 0
  restartPolicy: "Always"
  schedulerName: "default-scheduler"
  serviceAccountName: "app-WORKLOAD"
  terminationGracePeriodSeconds: 30
  tolerations:
  - {"effect": "NoExecute", "key": "node.kubernetes.io/not-ready", "operator": "Exists", "tolerationSeconds": 300}
  - {"effect": "NoExecute", "key": "node.kubernetes.io/unreachable", "operator": "Exists", "tolerationSeconds": 300}
  topologySpreadConstraints:
  - {"labelSelector": {"matchLabels": {"app": "app-WORKLOAD"}}, "maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}
  volumes:
  - {"name": "kube-api-access-POD", "projected": {"defaultMode": 420, "sources": [{"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}}, {"configMap": {"items": [{"key": "ca.crt", "path": "ca.crt"}], "name": "kube-root-ca.crt"}}]}}
status:
  phase: "Running"
  qosClass: "Burstable"
  startTime: "2026-05-30T12:00:00Z"
  hostIP: "192.0.2.1"
  podIP: "2001:db8::POD"
  podIPs:
  - {"ip": "2001:db8::POD"}
  conditions:
  - {"lastProbeTime": null, "lastTransitionTime": "2026-05-30T12:00:00Z", "status": "True", "type": "PodReadyToStartContainers"}
  - {"lastProbeTime": null, "lastTransitionTime": "2026-05-30T12:00:00Z", "status": "True", "type": "Initialized"}
  - {"lastProbeTime": null, "lastTransitionTime": "2026-05-30T12:00:00Z", "status": "True", "type": "Ready"}
  - {"lastProbeTime": null, "lastTransitionTime": "2026-05-30T12:00:00Z", "status": "True", "type": "ContainersReady"}
  - {"lastProbeTime": null, "lastTransitionTime": "2026-05-30T12:00:00Z", "status": "True", "type": "PodScheduled"}
  containerStatuses:
  - {"name": "app", "containerID": "containerd://PODPODPODPODPODPODPODPOD", "image": "example.com/app-WORKLOAD:1.42.0", "imageID": "example.com/app-WORKLOAD:1.42.0@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef", "ready": true, "restartCount": 0, "started": true, "lastState": {}, "state": {"running": {"startedAt": "2026-05-30T12:00:00Z"}}, "resources": {"requests": {"cpu": "REQUEST", "memory": "512Mi"}, "limits": {"memory": "512Mi"}}, "allocatedResources": {"cpu": "REQUEST", "memory": "512Mi"}}
  - {"name": "proxy", "containerID": "containerd://PODPODPODPODPODPODPODPOD", "image": "example.com/proxy-WORKLOAD:1.42.0", "imageID": "example.com/proxy-WORKLOAD:1.42.0@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef", "ready": true, "restartCount": 0, "started": true, "lastState": {}, "state": {"running": {"startedAt": "2026-05-30T12:00:00Z"}}, "resources": {"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"memory": "64Mi"}}, "allocatedResources": {"cpu": "50m", "memory": "64Mi"}}
