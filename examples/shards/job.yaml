# Explores the catalog in eight shards. Each pod takes the seeds that its index
# gives it, so the pods need nothing of one another. The image is yours to build
# from the Dockerfile beside this file; every shard must run the same build.
apiVersion: batch/v1
kind: Job
metadata:
  name: azsim-explore
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  # A shard that is evicted starts again, and one that fails leaves the rest running.
  backoffLimitPerIndex: 2
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
      # Status 1 is a finding and 2 is bad input. A retry would only repeat them.
      - action: FailIndex
        onExitCodes:
          operator: In
          values: [1, 2]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: explore
          image: azsim:local
          # The log shows each shrunk script. To keep the files, mount a volume that
          # outlives the pod at /out; all shards can share one.
          args:
            - explore
            - --all
            - --seeds=1..400
            - --shard=$(SHARD)/8
            - --jobs=2
            - --out=/out
            # For programs of your own, which the Dockerfile says how to add:
            # - --with=/with.txtar
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          resources:
            requests:
              cpu: "2"
              memory: 2Gi
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: out
              mountPath: /out
            # A program's private root and its log go here. Without programs it is unused.
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: out
          emptyDir: {}
        - name: tmp
          emptyDir: {}
