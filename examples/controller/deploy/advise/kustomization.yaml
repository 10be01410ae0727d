# The adviser. It changes nothing, so it can run beside Karpenter.
resources: [rbac.yaml, deployment.yaml]
images:
  - {name: dovetail-controller, newName: dovetail-controller, newTag: dev} # your image
