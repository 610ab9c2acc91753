---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    clusterctl.cluster.x-k8s.io: ""
  name: maintenanceconfigurations.containerservice.azure.com
spec:
  group: containerservice.azure.com
  names:
    kind: MaintenanceConfiguration
    listKind: MaintenanceConfigurationList
    plural: maintenanceconfigurations
    singular: maintenanceconfiguration
  scope: Namespaced
  versions:
  - name: v1api20250801
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              azureName:
                type: string
              extendedLocation:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              identity:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              location:
                type: string
              owner:
                properties:
                  armId:
                    type: string
                  name:
                    type: string
                type: object
              properties:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              sku:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              tags:
                additionalProperties:
                  type: string
                type: object
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              appliedGeneration:
                format: int64
                type: integer
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      nullable: true
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    severity:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - reason
                  - status
                  - type
                  type: object
                type: array
              extendedLocation:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              id:
                type: string
              identity:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              location:
                type: string
              operation:
                properties:
                  generation:
                    format: int64
                    type: integer
                  method:
                    type: string
                  resumeToken:
                    type: string
                required:
                - generation
                - method
                - resumeToken
                type: object
              properties:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              sku:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              tags:
                additionalProperties:
                  type: string
                type: object
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
