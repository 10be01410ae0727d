apiVersion: apps/v1
kind: Deployment
metadata: {name: dovetail, namespace: dovetail}
spec:
  template:
    spec:
      containers:
        - name: controller
          args: [--namespace=dovetail, --act, --catalog=/etc/dovetail/catalog.json]
          volumeMounts: [{name: catalog, mountPath: /etc/dovetail, readOnly: true}]
      volumes:
        - name: catalog
          configMap: {name: dovetail-catalog}
