apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: trial}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: server
        image: trial
        args: [serve]
        ports: [{name: https, containerPort: 9443}, {name: health, containerPort: 8081}]
        readinessProbe: {httpGet: {path: /readyz, port: health}}
        livenessProbe: {httpGet: {path: /healthz, port: 8081}}
        volumeMounts: [{name: certs, mountPath: /certs}]
      volumes: [{name: certs, secret: {secretName: web-cert}}]
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: trial}
spec:
  selector: {app: web}
  ports: [{port: 443, targetPort: https}]
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: web, namespace: trial}
spec: {secretName: web-cert}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: web, namespace: trial}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reader, namespace: trial}
spec:
  selector: {matchLabels: {app: reader}}
  template:
    metadata: {labels: {app: reader}}
    spec:
      containers:
      - name: reader
        image: trial
        command: [/reader, surroundings]
        args: [/config/colour, /fixed, /info/labels, $(ACCOUNT)/namespace]
        envFrom: [{prefix: ALL_, configMapRef: {name: settings}}]
        env:
        - {name: ACCOUNT, value: /var/run/secrets/kubernetes.io/serviceaccount}
        - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: WHO, value: $(POD) $$(POD) $(NOBODY)}
        - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
        - {name: ABSENT, valueFrom: {secretKeyRef: {name: none, key: none, optional: true}}}
        resources: {limits: {memory: 1Gi}}
        volumeMounts:
        - {name: settings, mountPath: /config}
        - {name: settings, mountPath: /fixed, subPath: colour}
        - {name: info, mountPath: /info}
      volumes:
      - {name: settings, configMap: {name: settings}}
      - {name: info, downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}}
