# A machine pool, on one scale set, for the cluster of cluster.yaml.
# The MachinePool comes first: upstream's webhook refuses an AzureMachinePool that has none.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata:
  name: ${CLUSTER:=demo}-${POOL:=mp-0}
spec:
  clusterName: ${CLUSTER:=demo}
  replicas: ${WORKERS:=2}
  template:
    spec:
      clusterName: ${CLUSTER:=demo}
      version: ${VERSION:=v1.34.1}
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfig
          name: ${CLUSTER:=demo}-${POOL:=mp-0}
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: AzureMachinePool
        name: ${CLUSTER:=demo}-${POOL:=mp-0}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata:
  name: ${CLUSTER:=demo}-${POOL:=mp-0}
spec:
  format: cloud-config
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureMachinePool
metadata:
  name: ${CLUSTER:=demo}-${POOL:=mp-0}
spec:
  location: ${LOCATION:=eastus}
  identity: ${IDENTITY:=None}
  orchestrationMode: ${MODE:=Uniform}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      deletePolicy: ${DELETE_POLICY:=Oldest}
      maxSurge: ${MAX_SURGE:=1}
      maxUnavailable: ${MAX_UNAVAILABLE:=0}
  template:
    vmSize: ${SIZE:=Standard_D2s_v3}
    spotVMOptions: ${SPOT:=null}
    osDisk:
      osType: ${OS:=Linux}
      diskSizeGB: ${DISK_GB:=30}
