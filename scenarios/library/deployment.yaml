# A machine deployment, of single virtual machines, for the cluster of cluster.yaml.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureMachineTemplate
metadata:
  name: ${CLUSTER:=demo}-${DEPLOYMENT:=md-0}
spec:
  template:
    spec:
      vmSize: ${SIZE:=Standard_D2s_v3}
      osDisk:
        osType: Linux
        diskSizeGB: 30
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: ${CLUSTER:=demo}-${DEPLOYMENT:=md-0}
spec:
  template:
    spec:
      format: cloud-config
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: ${CLUSTER:=demo}-${DEPLOYMENT:=md-0}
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
          kind: KubeadmConfigTemplate
          name: ${CLUSTER:=demo}-${DEPLOYMENT:=md-0}
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: AzureMachineTemplate
        name: ${CLUSTER:=demo}-${DEPLOYMENT:=md-0}
