---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager
rules:
- apiGroups:
  - network.example.com
  resources:
  - publicaddresses
  verbs:
  - get
  - list
  - update
  - watch
- apiGroups:
  - network.example.com
  resources:
  - publicaddresses/status
  verbs:
  - update
