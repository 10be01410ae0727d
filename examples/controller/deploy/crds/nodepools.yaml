apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodepools.karpenter.sh
  annotations:
    dovetail/without-karpenter: "true"
spec:
  group: karpenter.sh
  scope: Cluster
  names: {kind: NodePool, plural: nodepools}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.nodes}
      additionalPrinterColumns:
        - {name: Replicas, type: integer, jsonPath: .spec.replicas}
        - {name: Nodes, type: integer, jsonPath: .status.nodes}
        - {name: Ready, type: integer, jsonPath: .status.readyNodes}
        - {name: Policy, type: string, jsonPath: .spec.disruption.consolidationPolicy}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A group of nodes that are launched and disrupted by the same rules.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [template]
              x-kubernetes-validations:
                - rule: has(self.replicas) == has(oldSelf.replicas)
                  fieldPath: .replicas
                  message: a pool stays static or dynamic, so replicas cannot be added or removed
                - rule: "!has(self.replicas) || !has(self.weight)"
                  fieldPath: .weight
                  message: a static pool has no weight
                - rule: "!has(self.replicas) || !has(self.limits) || size(self.limits) == ('nodes' in self.limits ? 1 : 0)"
                  fieldPath: .limits
                  message: a static pool has no limit but nodes
                - rule: >-
                    !has(self.replicas) || !has(self.disruption) || !has(self.disruption.consolidationPolicy) ||
                    self.disruption.consolidationPolicy in ['WhenUnderutilizedOrCheaper', 'WhenEmptyOrUnderutilized']
                  fieldPath: .disruption.consolidationPolicy
                  message: a static pool is never consolidated, so it takes only the default policy
                - rule: >-
                    !has(self.replicas) || !has(self.disruption) || !has(self.disruption.consolidateAfter) ||
                    self.disruption.consolidateAfter.matches('^(0+[smh])+$')
                  fieldPath: .disruption.consolidateAfter
                  message: a static pool is never consolidated, so it takes only the default, 0s
              properties:
                replicas:
                  description: Makes the pool static, with this many nodes whatever the pods need.
                  type: integer
                  format: int32
                  minimum: 0
                weight:
                  description: Replacements come from heavier pools first.
                  type: integer
                  minimum: 1
                  maximum: 100
                limits:
                  description: Caps on the summed capacity of the pool's nodes, and under "nodes" on their number.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    pattern: '^[0-9]+(\.[0-9]+)?([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                disruption:
                  type: object
                  properties:
                    consolidationPolicy:
                      description: Which commands may remove the pool's nodes. The default is WhenUnderutilizedOrCheaper.
                      type: string
                      enum: [WhenEmpty, WhenCheaper, WhenUnderutilized, WhenUnderutilizedOrCheaper, WhenEmptyOrUnderutilized, Balanced]
                    consolidateAfter:
                      description: How long a node must have had no pod come or go. The default is 0s.
                      type: string
                      maxLength: 32
                      pattern: ^(([0-9]+[smh])+|Never)$
                    spotToSpotConsolidation:
                      description: Whether spot may replace the pool's spot nodes. If unset, the controller's --spot-to-spot decides.
                      type: boolean
                    budgets:
                      description: Caps on the nodes disrupted at a time. Absent means one of 10%, and empty means none.
                      type: array
                      maxItems: 50
                      items:
                        type: object
                        x-kubernetes-validations:
                          - rule: has(self.schedule) == has(self.duration)
                            message: schedule and duration go together
                        properties:
                          nodes:
                            description: A count, or a percentage of the pool. The default is 10%.
                            type: string
                            pattern: ^([0-9]+|(100|[0-9]{1,2})%)$
                          reasons: {type: array, items: {type: string, enum: [Empty, Underutilized, Drifted]}}
                          schedule:
                            description: A cron expression in UTC. The budget is active for the duration after each hit.
                            type: string
                          duration: {type: string, pattern: "^([0-9]+[mh])+(0s)?$"}
                template:
                  type: object
                  required: [spec]
                  properties:
                    metadata:
                      type: object
                      properties:
                        labels: {type: object, additionalProperties: {type: string, maxLength: 63}}
                        annotations: {type: object, additionalProperties: {type: string}}
                    spec:
                      type: object
                      properties:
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
                nodes:
                  description: Nodes that are up or starting, and not being deleted.
                  type: integer
                readyNodes:
                  description: Those of them that are ready and initialized.
                  type: integer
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
