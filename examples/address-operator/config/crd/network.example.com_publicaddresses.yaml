---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: publicaddresses.network.example.com
spec:
  group: network.example.com
  names:
    kind: PublicAddress
    listKind: PublicAddressList
    plural: publicaddresses
    singular: publicaddress
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: PublicAddress asks for a public IP address in Azure.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: PublicAddressSpec is what is wanted.
            properties:
              idleTimeoutMinutes:
                description: IdleTimeoutMinutes is how long an idle connection is
                  kept. It defaults to 4.
                format: int32
                maximum: 30
                minimum: 4
                type: integer
              location:
                description: Location is a region. It cannot be changed, and defaults
                  to eastus.
                type: string
              resourceGroup:
                description: ResourceGroup must exist. It cannot be changed.
                type: string
            required:
            - resourceGroup
            type: object
          status:
            description: PublicAddressStatus is what there is.
            properties:
              id:
                description: ID and IP are those of the resource in Azure.
                type: string
              ip:
                type: string
              observedGeneration:
                format: int64
                type: integer
              operation:
                description: Operation is the resume token of a write that Azure has
                  yet to finish.
                type: string
              ready:
                description: Ready says that Azure matches the spec of ObservedGeneration.
                type: boolean
              written:
                description: Written says that Azure has accepted a write, so that
                  there may be something to delete.
                type: boolean
            type: object
        required:
        - metadata
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
