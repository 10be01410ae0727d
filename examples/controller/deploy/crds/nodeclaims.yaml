apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeclaims.karpenter.sh
  annotations:
    dovetail/without-karpenter: "true"
spec:
  group: karpenter.sh
  scope: Cluster
  names: {kind: NodeClaim, plural: nodeclaims}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Pool, type: string, jsonPath: '.metadata.labels.karpenter\.sh/nodepool'}
        - {name: Type, type: string, jsonPath: '.metadata.labels.node\.kubernetes\.io/instance-type'}
        - {name: Node, type: string, jsonPath: .status.nodeName}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A request to the launcher for one node, and then that node's record.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-validations:
                - rule: self == oldSelf
                  message: a NodeClaim's spec cannot change
              properties:
                resources:
                  type: object
                  properties:
                    requests: &amounts
                      type: object
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        pattern: '^[0-9]+(\.[0-9]+)?([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                requirements:
                  description: Conditions on the labels of the node, all of which must hold.
                  type: array
                  maxItems: 100
                  items:
                    type: object
                    required: [key, operator]
                    properties:
                      key: {type: string, minLength: 1, maxLength: 317}
                      operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist, Gt, Lt, Gte, Lte]}
                      values: {type: array, items: {type: string, maxLength: 63}}
                      minValues:
                        description: How many values of the key a launch must be able to choose from.
                        type: integer
                        minimum: 1
                        maximum: 50
                    x-kubernetes-validations:
                      - rule: self.operator != 'In' || has(self.values) && size(self.values) > 0
                        message: In needs at least one value
                      - rule: >-
                          !(self.operator in ['Gt', 'Lt', 'Gte', 'Lte']) ||
                          has(self.values) && size(self.values) == 1 && self.values[0].matches('^[0-9]+$')
                        message: Gt, Lt, Gte and Lte need one whole number
                taints: &taints
                  type: array
                  items:
                    type: object
                    required: [key, effect]
                    properties:
                      key: {type: string, minLength: 1}
                      value: {type: string}
                      effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
                      timeAdded: {type: string, format: date-time}
                startupTaints: *taints
                nodeClassRef:
                  description: The object that tells the launcher the rest, such as the image and the network.
                  type: object
                  required: [group, kind, name]
                  properties:
                    group: {type: string, minLength: 1}
                    kind: {type: string, minLength: 1}
                    name: {type: string, minLength: 1}
                expireAfter:
                  description: A node's lifetime, which the launcher enforces.
                  type: string
                  pattern: ^(([0-9]+[smh])+|Never)$
                terminationGracePeriod:
                  description: How long pods can hold up the drain of a node that has drifted or is scaled away.
                  type: string
                  pattern: ^([0-9]+[smh])+$
            status:
              type: object
              properties:
                providerID: {type: string}
                nodeName: {type: string}
                capacity: *amounts
                allocatable: *amounts
                lastPodEventTime:
                  description: When a pod last came to or left the node.
                  type: string
                  format: date-time
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
