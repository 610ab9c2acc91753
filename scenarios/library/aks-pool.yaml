# An agent pool for the cluster of aks.yaml.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureManagedMachinePool
metadata:
  name: ${CLUSTER:=demo}-${POOL:=pool0}
spec:
  name: ${POOL:=pool0}
  mode: ${MODE:=System}
  sku: ${SIZE:=Standard_D2s_v3}
  scaling: ${SCALING:=null}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata:
  name: ${CLUSTER:=demo}-${POOL:=pool0}
spec:
  clusterName: ${CLUSTER:=demo}
  replicas: ${WORKERS:=1}
  template:
    spec:
      clusterName: ${CLUSTER:=demo}
      version: ${VERSION:=v1.34.1}
      bootstrap:
        dataSecretName: ""
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: AzureManagedMachinePool
        name: ${CLUSTER:=demo}-${POOL:=pool0}
