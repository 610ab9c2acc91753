# A cluster with one control plane machine and no workers.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureClusterIdentity
metadata:
  name: ${CLUSTER:=demo}
  labels:
    clusterctl.cluster.x-k8s.io/move-hierarchy: "true"
spec:
  type: ${LOGIN:=WorkloadIdentity}
  clientSecret: ${LOGIN_FROM:=null}
  tenantID: 00000000-0000-0000-0000-000000000002
  clientID: 00000000-0000-0000-0000-000000000003
  allowedNamespaces: {}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureCluster
metadata:
  name: ${CLUSTER:=demo}
spec:
  location: ${LOCATION:=eastus}
  subscriptionID: 00000000-0000-0000-0000-000000000001
  resourceGroup: ${GROUP:=${CLUSTER:=demo}}
  networkSpec: ${NETWORK:=null}
  bastionSpec: ${BASTION:=null}
  extendedLocation: ${EDGE_ZONE:=null}
  identityRef:
    apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
    kind: AzureClusterIdentity
    name: ${CLUSTER:=demo}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureMachineTemplate
metadata:
  name: ${CLUSTER:=demo}-control-plane
spec:
  template:
    spec:
      vmSize: Standard_D2s_v3
      osDisk:
        osType: Linux
        diskSizeGB: 64
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: ${CLUSTER:=demo}-control-plane
spec:
  replicas: ${CONTROL_PLANES:=1}
  version: ${VERSION:=v1.34.1}
  machineTemplate:
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: AzureMachineTemplate
        name: ${CLUSTER:=demo}-control-plane
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: ${CLUSTER:=demo}
spec:
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: KubeadmControlPlane
    name: ${CLUSTER:=demo}-control-plane
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AzureCluster
    name: ${CLUSTER:=demo}
