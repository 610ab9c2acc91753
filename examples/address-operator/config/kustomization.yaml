namespace: address-system
namePrefix: address-
resources:
- crd/network.example.com_publicaddresses.yaml
- rbac/role.yaml
- rbac/bindings.yaml
- manager/manager.yaml
- webhook/manifests.yaml
- webhook/service.yaml
patches:
- target: {kind: .*WebhookConfiguration}
  patch: |
    - op: add
      path: /metadata/annotations
      value: {cert-manager.io/inject-ca-from: address-system/address-webhook}
