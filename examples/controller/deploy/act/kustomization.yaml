# The controller that acts, for clusters without Karpenter.
# It needs deploy/crds, and a ConfigMap dovetail-catalog with the key catalog.json.
resources: [../advise, rbac.yaml]
patches:
  - path: deployment.yaml
