apiVersion: network.example.com/v1
kind: PublicAddress
metadata:
  name: web
spec:
  resourceGroup: shop
