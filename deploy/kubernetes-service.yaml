# One sidecar for all of your agents, in a pod of its own, so that no fault of
# its can keep their pods from starting or take them out of service. Replace both
# images.
apiVersion: v1
kind: Service
metadata:
  name: cadmas
spec:
  selector: {app: cadmas}
  ports:
    - {name: http, port: 7480, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: cadmas
spec:
  serviceName: cadmas
  # A second replica would get outcomes for decisions that it does not know,
  # unless both are in a fleet.
  replicas: 1
  selector:
    matchLabels: {app: cadmas}
  template:
    metadata:
      labels: {app: cadmas}
    spec:
      automountServiceAccountToken: false
      # Kubernetes would add CADMAS_PORT and the like, which are no settings.
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: cadmas
          image: registry.example.com/cadmas:1
          env:
            # kubectl create secret generic cadmas --from-literal=token="$(openssl rand -hex 16)"
            - name: CADMAS_TOKEN
              valueFrom:
                secretKeyRef: {name: cadmas, key: token}
          ports:
            - {name: http, containerPort: 7480}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: learned, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: learned
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
# Your agents need only these two variables.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agents
spec:
  selector:
    matchLabels: {app: agents}
  template:
    metadata:
      labels: {app: agents}
    spec:
      containers:
        - name: agents
          image: registry.example.com/your-agents:1
          env:
            - {name: CADMAS_URL, value: "http://cadmas:7480"}
            - name: CADMAS_TOKEN
              valueFrom:
                secretKeyRef: {name: cadmas, key: token, optional: true}
