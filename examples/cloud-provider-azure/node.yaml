# What the kubelet of the instance ID, from 0 to 9, would register.
apiVersion: v1
kind: Node
metadata:
  name: workers00000${ID}
spec:
  providerID: azure:///subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/shop/providers/Microsoft.Compute/virtualMachineScaleSets/workers/virtualMachines/${ID}
  podCIDR: 10.244.${ID}.0/24
  podCIDRs: ["10.244.${ID}.0/24"]
