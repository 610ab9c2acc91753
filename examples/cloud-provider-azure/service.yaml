apiVersion: v1
kind: Service
metadata:
  name: ${NAME}
  annotations:
    service.beta.kubernetes.io/azure-load-balancer-internal: "${INTERNAL:=false}"
spec:
  type: LoadBalancer
  ports:
    - port: ${PORT}
