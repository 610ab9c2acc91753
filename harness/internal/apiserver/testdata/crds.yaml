# One kind with every schema feature that the conformance steps use.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets, shortNames: [wd], categories: [things]}
  versions:
    - name: v1
      served: true
      storage: true
      selectableFields: [{jsonPath: .spec.zone}]
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-validations: [{rule: self.replicas <= self.limit, message: too many replicas}]
              properties:
                replicas: {type: integer, default: 1}
                limit: {type: integer, default: 10}
                ratio: {type: number}
                tags: {type: array, items: {type: string, maxLength: 8}}
                sizes: {type: object, maxProperties: 2, additionalProperties: {type: integer, minimum: 0}}
                port: {x-kubernetes-int-or-string: true}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                zone:
                  type: string
                  maxLength: 8
                  x-kubernetes-validations: [{rule: self == oldSelf, message: zone is immutable}]
            status:
              type: object
              properties:
                replicas: {type: integer}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type]
                    properties: {type: {type: string}, status: {type: string, enum: ["True", "False"]}}
    - name: v1beta1
      served: true
      storage: false
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
