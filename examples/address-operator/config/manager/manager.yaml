apiVersion: v1
kind: Namespace
metadata: {name: system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  selector: {matchLabels: {app: address-operator}}
  template:
    metadata: {labels: {app: address-operator}}
    spec:
      serviceAccountName: manager
      terminationGracePeriodSeconds: 10
      containers:
      - name: manager
        image: example.com/address-operator
        command: [/manager]
        args: [--leader-elect, --metrics-bind-address=:8443]
        envFrom: [{secretRef: {name: azure-credentials, optional: true}}]
        ports:
        - {name: health, containerPort: 8081}
        - {name: metrics, containerPort: 8443}
        - {name: webhook, containerPort: 9443}
        livenessProbe: {httpGet: {path: /healthz, port: health}, initialDelaySeconds: 15, periodSeconds: 20}
        readinessProbe: {httpGet: {path: /readyz, port: health}, initialDelaySeconds: 5}
        volumeMounts: [{name: certificate, mountPath: /tmp/k8s-webhook-server/serving-certs, readOnly: true}]
      volumes: [{name: certificate, secret: {secretName: address-webhook}}]
