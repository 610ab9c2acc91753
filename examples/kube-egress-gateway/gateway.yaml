apiVersion: egressgateway.kubernetes.azure.com/v1alpha1
kind: StaticGatewayConfiguration
metadata:
  name: ${NAME}
spec:
  gatewayVmssProfile: {vmssResourceGroup: shop, vmssName: gateways, publicIpPrefixSize: 31}
  provisionPublicIps: ${PUBLIC:=true}
