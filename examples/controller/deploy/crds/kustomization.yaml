# For clusters without Karpenter only: these replace its CRDs of the same names.
resources: [nodepools.yaml, nodeclaims.yaml]
