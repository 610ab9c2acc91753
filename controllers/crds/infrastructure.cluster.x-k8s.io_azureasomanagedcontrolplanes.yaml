---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta1: v1beta1
    clusterctl.cluster.x-k8s.io: ""
  name: azureasomanagedcontrolplanes.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: AzureASOManagedControlPlane
    listKind: AzureASOManagedControlPlaneList
    plural: azureasomanagedcontrolplanes
    singular: azureasomanagedcontrolplane
  scope: Namespaced
  versions:
  - name: v1beta1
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
              resources:
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              version:
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 10240
                      minLength: 1
                      type: string
                    reason:
                      maxLength: 256
                      minLength: 1
                      type: string
                    severity:
                      maxLength: 32
                      type: string
                    status:
                      type: string
                    type:
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - lastTransitionTime
                  - status
                  - type
                  type: object
                type: array
              controlPlaneEndpoint:
                properties:
                  host:
                    type: string
                  port:
                    format: int32
                    type: integer
                type: object
              initialized:
                type: boolean
              longRunningOperationStates:
                items:
                  properties:
                    data:
                      type: string
                    name:
                      type: string
                    resourceGroup:
                      type: string
                    serviceName:
                      type: string
                    type:
                      type: string
                  required:
                  - data
                  - name
                  - serviceName
                  - type
                  type: object
                type: array
              ready:
                type: boolean
              version:
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
