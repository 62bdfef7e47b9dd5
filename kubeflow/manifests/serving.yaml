apiVersion: apps/v1
kind: Deployment
metadata:
  name: implicitce
spec:
  # No `replicas`: applying the file again would overrule the autoscaler.
  selector:
    matchLabels: {app.kubernetes.io/name: implicitce}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: implicitce}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8501"
        prometheus.io/path: /monitoring/prometheus/metrics
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30  # preStop and the drain, with time to spare
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: implicitce
          args:
            - serve
            - --model_name=default
            - --model_base_path=/mnt/implicitce/run/serving_scann
            - --host=0.0.0.0
            - --port=8500
            - --rest_api_port=8501
            - --enable_batching=true
            - --batching_parameters_file=/etc/implicitce/batching.config
            - --monitoring_config_file=/etc/implicitce/monitoring.config
            - --drain_seconds=10
          env:
            - {name: TF_NUM_INTRAOP_THREADS, value: "2"}
          ports:
            - {name: grpc, containerPort: 8500}
            - {name: http, containerPort: 8501}
          # The ports open once a version is loaded and warm.
          startupProbe:
            grpc: {port: 8500}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 120
          readinessProbe:
            grpc: {port: 8500}
            periodSeconds: 5
            timeoutSeconds: 3
          # Not gRPC health: a restart would not bring back a model that is gone.
          livenessProbe:
            tcpSocket: {port: 8500}
            periodSeconds: 20
            timeoutSeconds: 3
          # The Service goes on sending calls for a moment, and a draining server refuses them.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          # Two versions are in memory while a new one takes over.
          resources:
            requests: {cpu: "1", memory: 8Gi}
            limits: {cpu: "2", memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: implicitce, mountPath: /mnt/implicitce, readOnly: true}
            - {name: config, mountPath: /etc/implicitce, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: implicitce
          persistentVolumeClaim: {claimName: implicitce}
        - name: config
          configMap: {name: implicitce}
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
---
# Inside the cluster only: the server authenticates nobody.
apiVersion: v1
kind: Service
metadata:
  name: implicitce
spec:
  selector: {app.kubernetes.io/name: implicitce}
  ports:
    - {name: grpc, port: 8500, targetPort: grpc, appProtocol: grpc}
    - {name: http, port: 8501, targetPort: http, appProtocol: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: implicitce
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: implicitce}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: implicitce
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: implicitce}
