---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta1: v1beta1
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
  name: azureclusteridentities.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: AzureClusterIdentity
    listKind: AzureClusterIdentityList
    plural: azureclusteridentities
    singular: azureclusteridentity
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
              allowedNamespaces:
                nullable: true
                properties:
                  list:
                    items:
                      type: string
                    nullable: true
                    type: array
                  selector:
                    properties:
                      matchExpressions:
                        items:
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
              clientID:
                type: string
              clientSecret:
                properties:
                  name:
                    type: string
                  namespace:
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              tenantID:
                type: string
              type:
                enum:
                - ServicePrincipal
                - ManualServicePrincipal
                - ServicePrincipalCertificate
                - WorkloadIdentity
                - UserAssignedMSI
                - UserAssignedIdentityCredential
                type: string
            required:
            - clientID
            - tenantID
            - type
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
