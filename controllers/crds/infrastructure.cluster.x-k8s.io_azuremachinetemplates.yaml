---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta1: v1beta1
    clusterctl.cluster.x-k8s.io: ""
  name: azuremachinetemplates.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: AzureMachineTemplate
    listKind: AzureMachineTemplateList
    plural: azuremachinetemplates
    singular: azuremachinetemplate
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
              template:
                properties:
                  metadata:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  spec:
                    properties:
                      additionalTags:
                        additionalProperties:
                          type: string
                        type: object
                      allocatePublicIP:
                        type: boolean
                      dataDisks:
                        items:
                          properties:
                            cachingType:
                              type: string
                            diskSizeGB:
                              format: int32
                              type: integer
                            lun:
                              format: int32
                              type: integer
                            managedDisk:
                              properties:
                                storageAccountType:
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            nameSuffix:
                              type: string
                          required:
                          - diskSizeGB
                          - nameSuffix
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      disableVMBootstrapExtension:
                        type: boolean
                      enableIPForwarding:
                        type: boolean
                      failureDomain:
                        type: string
                      identity:
                        enum:
                        - None
                        - SystemAssigned
                        - UserAssigned
                        type: string
                      image:
                        properties:
                          computeGallery:
                            properties:
                              gallery:
                                type: string
                              name:
                                type: string
                              resourceGroup:
                                type: string
                              subscriptionID:
                                type: string
                              version:
                                type: string
                            required:
                            - gallery
                            - name
                            - version
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          id:
                            type: string
                          marketplace:
                            properties:
                              offer:
                                type: string
                              publisher:
                                type: string
                              sku:
                                type: string
                              version:
                                type: string
                            required:
                            - offer
                            - publisher
                            - sku
                            - version
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          sharedGallery:
                            properties:
                              gallery:
                                type: string
                              name:
                                type: string
                              resourceGroup:
                                type: string
                              subscriptionID:
                                type: string
                              version:
                                type: string
                            required:
                            - gallery
                            - name
                            - version
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      networkInterfaces:
                        items:
                          properties:
                            acceleratedNetworking:
                              type: boolean
                            privateIPConfigs:
                              format: int32
                              maximum: 256
                              minimum: 0
                              type: integer
                            subnetName:
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      osDisk:
                        properties:
                          cachingType:
                            type: string
                          diffDiskSettings:
                            properties:
                              option:
                                enum:
                                - Local
                                type: string
                              placement:
                                type: string
                            required:
                            - option
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          diskSizeGB:
                            format: int32
                            type: integer
                          managedDisk:
                            properties:
                              storageAccountType:
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          osType:
                            enum:
                            - Linux
                            - Windows
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      providerID:
                        type: string
                      spotVMOptions:
                        properties:
                          evictionPolicy:
                            enum:
                            - Deallocate
                            - Delete
                            type: string
                          maxPrice:
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      sshPublicKey:
                        type: string
                      subnetName:
                        type: string
                      systemAssignedIdentityRole:
                        properties:
                          definitionID:
                            type: string
                          name:
                            type: string
                          scope:
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      userAssignedIdentities:
                        items:
                          properties:
                            providerID:
                              type: string
                          required:
                          - providerID
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      vmExtensions:
                        items:
                          properties:
                            name:
                              type: string
                            protectedSettings:
                              additionalProperties:
                                type: string
                              type: object
                            publisher:
                              type: string
                            settings:
                              additionalProperties:
                                type: string
                              type: object
                            version:
                              type: string
                          required:
                          - name
                          - publisher
                          - version
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      vmSize:
                        type: string
                    required:
                    - osDisk
                    - vmSize
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - spec
                type: object
            required:
            - template
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            properties:
              capacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                type: object
              nodeInfo:
                properties:
                  architecture:
                    type: string
                  operatingSystem:
                    type: string
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
