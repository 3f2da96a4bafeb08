# Two replicas of "pannier serve" behind a Service. Before you apply it:
#   1. Build the Dockerfile, push the image, and name it below.
#   2. Set PANNIER_STORE, and give the ServiceAccount a node's permissions on the bucket.
#      To erase over HTTP, it needs a sweeper's too. See docs/operations.md.
#   3. kubectl create secret generic pannier --from-literal=PANNIER_SECRET=$(openssl rand -hex 32)
#      For a store with static keys, add AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to that secret.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pannier
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pannier
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: pannier}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pannier}
    spec:
      serviceAccountName: pannier
      enableServiceLinks: false
      # This must be longer than --shutdown-delay and --shutdown-timeout together.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pannier
          image: registry.example/pannier:1
          args: [serve, --json, --memory-mib=512, --shutdown-delay=10s, --shutdown-timeout=20s]
          env:
            - {name: PANNIER_STORE, value: "s3://agents/prod?region=eu-west-1"}
          envFrom:
            - secretRef: {name: pannier}
          ports:
            - {name: http, containerPort: 8080}
          # It passes during an outage of the bucket, since turns go on through one.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 4
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 512Mi}
            # --memory-mib, and up to three child processes that run jq.
            limits: {memory: 800Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        # Uploads wait here until they are complete. Keep it on disk, not in memory.
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: pannier
spec:
  selector: {app.kubernetes.io/name: pannier}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pannier
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: pannier}
