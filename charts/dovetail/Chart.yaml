apiVersion: v2
name: dovetail
description: Consolidates a cluster's nodes, beside Karpenter, beside cluster-autoscaler or alone. It only advises until it is told to act.
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0"
