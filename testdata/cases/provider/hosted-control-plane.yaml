# The control plane is hosted elsewhere, and the workers are bootstrapped by another provider.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureClusterIdentity
metadata: {name: demo}
spec:
  type: WorkloadIdentity
  tenantID: 00000000-0000-0000-0000-000000000002
  clientID: 00000000-0000-0000-0000-000000000003
  allowedNamespaces: {}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureMachineTemplate
metadata: {name: demo}
spec: {template: {spec: {vmSize: Standard_D2s_v3, osDisk: {osType: Linux, diskSizeGB: 64}}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureCluster
metadata: {name: demo}
spec:
  location: eastus
  subscriptionID: 00000000-0000-0000-0000-000000000001
  identityRef: {kind: AzureClusterIdentity, name: demo}
  controlPlaneEnabled: false
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: demo}
spec:
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureCluster, name: demo}
  controlPlaneRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: K0smotronControlPlane, name: demo}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: K0smotronControlPlane
metadata: {name: demo}
spec: {version: v1.34.1-k0s.0, replicas: 2, service: {type: LoadBalancer}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: K0sWorkerConfigTemplate
metadata: {name: demo}
spec: {template: {spec: {version: v1.34.1+k0s.0}}}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: demo}
spec:
  clusterName: demo
  replicas: 1
  template:
    spec:
      clusterName: demo
      version: v1.34.1
      bootstrap:
        configRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: K0sWorkerConfigTemplate, name: demo}
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachineTemplate, name: demo}
