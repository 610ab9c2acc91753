---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta1: v1beta1
    clusterctl.cluster.x-k8s.io: ""
  name: azureclusters.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: AzureCluster
    listKind: AzureClusterList
    plural: azureclusters
    singular: azurecluster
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
              additionalTags:
                additionalProperties:
                  type: string
                type: object
              bastionSpec:
                properties:
                  azureBastion:
                    properties:
                      enableTunneling:
                        type: boolean
                      name:
                        type: string
                      publicIP:
                        properties:
                          dnsName:
                            type: string
                          name:
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      sku:
                        type: string
                      subnet:
                        properties:
                          cidrBlocks:
                            items:
                              type: string
                            type: array
                          id:
                            type: string
                          name:
                            type: string
                          natGateway:
                            properties:
                              ip:
                                properties:
                                  dnsName:
                                    type: string
                                  name:
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              name:
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          privateEndpoints:
                            items:
                              properties:
                                name:
                                  type: string
                                privateLinkServiceConnections:
                                  items:
                                    properties:
                                      groupIDs:
                                        items:
                                          type: string
                                        type: array
                                      name:
                                        type: string
                                      privateLinkServiceID:
                                        type: string
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  type: array
                              required:
                              - name
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                          role:
                            enum:
                            - node
                            - control-plane
                            - bastion
                            - cluster
                            type: string
                          routeTable:
                            properties:
                              name:
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          securityGroup:
                            properties:
                              name:
                                type: string
                              securityRules:
                                items:
                                  properties:
                                    action:
                                      type: string
                                    description:
                                      type: string
                                    destination:
                                      type: string
                                    destinationPorts:
                                      type: string
                                    direction:
                                      type: string
                                    name:
                                      type: string
                                    priority:
                                      format: int32
                                      type: integer
                                    protocol:
                                      type: string
                                    source:
                                      type: string
                                    sourcePorts:
                                      type: string
                                  required:
                                  - name
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              controlPlaneEnabled:
                type: boolean
              controlPlaneEndpoint:
                properties:
                  host:
                    type: string
                  port:
                    format: int32
                    type: integer
                type: object
              extendedLocation:
                properties:
                  name:
                    type: string
                  type:
                    enum:
                    - EdgeZone
                    type: string
                required:
                - name
                - type
                type: object
              failureDomains:
                additionalProperties:
                  properties:
                    attributes:
                      additionalProperties:
                        type: string
                      type: object
                    controlPlane:
                      type: boolean
                  type: object
                type: object
              identityRef:
                properties:
                  apiVersion:
                    type: string
                  kind:
                    enum:
                    - AzureClusterIdentity
                    type: string
                  name:
                    type: string
                  namespace:
                    type: string
                required:
                - name
                type: object
                x-kubernetes-preserve-unknown-fields: true
              location:
                minLength: 1
                type: string
              networkSpec:
                properties:
                  additionalAPIServerLBPorts:
                    items:
                      properties:
                        name:
                          type: string
                        port:
                          format: int32
                          type: integer
                      required:
                      - name
                      - port
                      type: object
                    type: array
                  apiServerLB:
                    properties:
                      availabilityZones:
                        items:
                          type: string
                        type: array
                      backendPool:
                        properties:
                          name:
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      frontendIPs:
                        items:
                          properties:
                            name:
                              type: string
                            privateIP:
                              type: string
                            publicIP:
                              properties:
                                dnsName:
                                  type: string
                                name:
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      frontendIPsCount:
                        format: int32
                        maximum: 16
                        minimum: 0
                        type: integer
                      idleTimeoutInMinutes:
                        format: int32
                        type: integer
                      name:
                        type: string
                      sku:
                        enum:
                        - Standard
                        type: string
                      type:
                        enum:
                        - Public
                        - Internal
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  controlPlaneOutboundLB:
                    properties:
                      availabilityZones:
                        items:
                          type: string
                        type: array
                      backendPool:
                        properties:
                          name:
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      frontendIPs:
                        items:
                          properties:
                            name:
                              type: string
                            privateIP:
                              type: string
                            publicIP:
                              properties:
                                dnsName:
                                  type: string
                                name:
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      frontendIPsCount:
                        format: int32
                        maximum: 16
                        minimum: 0
                        type: integer
                      idleTimeoutInMinutes:
                        format: int32
                        type: integer
                      name:
                        type: string
                      sku:
                        enum:
                        - Standard
                        type: string
                      type:
                        enum:
                        - Public
                        - Internal
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  nodeOutboundLB:
                    properties:
                      availabilityZones:
                        items:
                          type: string
                        type: array
                      backendPool:
                        properties:
                          name:
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      frontendIPs:
                        items:
                          properties:
                            name:
                              type: string
                            privateIP:
                              type: string
                            publicIP:
                              properties:
                                dnsName:
                                  type: string
                                name:
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      frontendIPsCount:
                        format: int32
                        maximum: 16
                        minimum: 0
                        type: integer
                      idleTimeoutInMinutes:
                        format: int32
                        type: integer
                      name:
                        type: string
                      sku:
                        enum:
                        - Standard
                        type: string
                      type:
                        enum:
                        - Public
                        - Internal
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  privateDNSZoneName:
                    type: string
                  subnets:
                    items:
                      properties:
                        cidrBlocks:
                          items:
                            type: string
                          type: array
                        id:
                          type: string
                        name:
                          type: string
                        natGateway:
                          properties:
                            ip:
                              properties:
                                dnsName:
                                  type: string
                                name:
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            name:
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        privateEndpoints:
                          items:
                            properties:
                              name:
                                type: string
                              privateLinkServiceConnections:
                                items:
                                  properties:
                                    groupIDs:
                                      items:
                                        type: string
                                      type: array
                                    name:
                                      type: string
                                    privateLinkServiceID:
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                            required:
                            - name
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                        role:
                          enum:
                          - node
                          - control-plane
                          - bastion
                          - cluster
                          type: string
                        routeTable:
                          properties:
                            name:
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        securityGroup:
                          properties:
                            name:
                              type: string
                            securityRules:
                              items:
                                properties:
                                  action:
                                    type: string
                                  description:
                                    type: string
                                  destination:
                                    type: string
                                  destinationPorts:
                                    type: string
                                  direction:
                                    type: string
                                  name:
                                    type: string
                                  priority:
                                    format: int32
                                    type: integer
                                  protocol:
                                    type: string
                                  source:
                                    type: string
                                  sourcePorts:
                                    type: string
                                required:
                                - name
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  vnet:
                    properties:
                      cidrBlocks:
                        items:
                          type: string
                        type: array
                      id:
                        type: string
                      name:
                        type: string
                      peerings:
                        items:
                          properties:
                            remoteVnetName:
                              type: string
                            resourceGroup:
                              type: string
                          required:
                          - remoteVnetName
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      resourceGroup:
                        type: string
                      tags:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              resourceGroup:
                type: string
              subscriptionID:
                type: string
            required:
            - location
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
              failureDomains:
                additionalProperties:
                  properties:
                    attributes:
                      additionalProperties:
                        type: string
                      type: object
                    controlPlane:
                      type: boolean
                  type: object
                type: object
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
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
