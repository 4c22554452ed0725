# Three daemons that divide one list of streams. docs/operations.md has the steps.
apiVersion: v1
kind: ConfigMap
metadata:
  name: spotter
data:
  config.json: |
    {
      "publish": ["ipc:///run/spotter/labels", "tcp://0.0.0.0:5555"],
      "curve": {"secret_key_file": "/secrets/server.key", "allowed_keys": ["/secrets/client.pub"]},
      "http": {"listen": "0.0.0.0:9477", "token_file": "/secrets/http.token"},
      "streams": [
        {"name": "gate", "source": "rtsp://gate.example/stream", "model": "/models/card.json"},
        {"name": "yard", "source": "rtsp://yard.example/stream", "model": "/models/card.json"},
        {"name": "dock", "source": "rtsp://dock.example/stream", "model": "/models/card.json"}
      ]
    }
---
apiVersion: v1
kind: Service
metadata:
  name: spotter
spec:
  # No shared address: a subscriber connects to each of spotter-0.spotter, spotter-1.spotter and so on.
  clusterIP: None
  selector:
    app: spotter
  ports:
    - {name: labels, port: 5555}
    - {name: http, port: 9477}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: spotter
spec:
  serviceName: spotter
  replicas: 3  # change the number after --shard with it
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: spotter
  template:
    metadata:
      labels:
        app: spotter
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        runAsUser: 900
        fsGroup: 900
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: spotterd
          image: spotter:0.1.0
          args: ["--shard", "$(SHARD)/3"]
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
          ports:
            - {name: labels, containerPort: 5555}
            - {name: http, containerPort: 9477}
          # The daemon takes its number of workers from the CPU limit.
          resources:
            limits: {cpu: "2", memory: 2Gi}
          startupProbe:
            exec: {command: [spotter, status]}
            timeoutSeconds: 10
            failureThreshold: 30
          livenessProbe:
            exec: {command: [spotter, status]}
            timeoutSeconds: 10
            periodSeconds: 30
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/spotter, readOnly: true}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: models, mountPath: /models, readOnly: true}
            - {name: sockets, mountPath: /run/spotter}
            - {name: scratch, mountPath: /tmp}
            - {name: state, mountPath: /var/lib/spotter}
      volumes:
        - {name: config, configMap: {name: spotter}}
        - {name: secrets, secret: {secretName: spotter, defaultMode: 288}}  # 0440
        - {name: models, persistentVolumeClaim: {claimName: spotter-models, readOnly: true}}
        - {name: sockets, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
