# Your agents with a sidecar in the same pod, for Kubernetes 1.29 or later.
# Replace both images. A StatefulSet gives each replica a data folder of its own.
#
# Kubernetes ties the two together: the agents start only after the sidecar has,
# and the pod is not ready while the sidecar is down. kubernetes-service.yaml
# keeps them apart.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: agents
spec:
  serviceName: agents
  replicas: 1
  selector:
    matchLabels: {app: agents}
  template:
    metadata:
      labels: {app: agents}
    spec:
      securityContext:
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      # An init container that restarts is a sidecar: it starts before the
      # agents and stops after them, so their last outcomes still arrive.
      initContainers:
        - name: cadmas
          image: registry.example.com/cadmas:1
          restartPolicy: Always
          env:
            # kubectl create secret generic cadmas --from-literal=token="$(openssl rand -hex 16)"
            - name: CADMAS_TOKEN
              valueFrom:
                secretKeyRef: {name: cadmas, key: token}
          ports:
            - {name: cadmas, containerPort: 7480}
          startupProbe:
            httpGet: {path: /readyz, port: cadmas}
            periodSeconds: 1
            failureThreshold: 120
          # There is no readiness probe, so that a sidecar that is only slow does
          # not take the pod out of service.
          livenessProbe:
            httpGet: {path: /healthz, port: cadmas}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: learned, mountPath: /data}
            - {name: cadmas-tmp, mountPath: /tmp}
      containers:
        - name: agents
          image: registry.example.com/your-agents:1
          env:
            - {name: CADMAS_URL, value: "http://127.0.0.1:7480"}
            - name: CADMAS_TOKEN
              valueFrom:
                secretKeyRef: {name: cadmas, key: token}
      volumes:
        - name: cadmas-tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: learned
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
