---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: mutating-webhook-configuration
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /mutate-network-example-com-v1-publicaddress
  failurePolicy: Fail
  name: default.network.example.com
  rules:
  - apiGroups:
    - network.example.com
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - publicaddresses
  sideEffects: None
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: validating-webhook-configuration
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-network-example-com-v1-publicaddress
  failurePolicy: Fail
  name: validate.network.example.com
  rules:
  - apiGroups:
    - network.example.com
    apiVersions:
    - v1
    operations:
    - UPDATE
    resources:
    - publicaddresses
  sideEffects: None
