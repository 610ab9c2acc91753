apiVersion: v1
kind: Service
metadata: {name: webhook-service, namespace: system}
spec:
  selector: {app: address-operator}
  ports: [{port: 443, targetPort: webhook}]
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: self-signed}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: webhook}
spec:
  dnsNames: [address-webhook-service.address-system.svc]
  issuerRef: {name: address-self-signed}
  secretName: address-webhook
