# In place of serving.yaml, on a cluster with KServe. It answers REST, which is KServe's v1 protocol.
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: implicitce
  annotations:
    # A plain Deployment ("Standard" in newer releases): Knative mounts no claims by default.
    serving.kserve.io/deploymentMode: RawDeployment
spec:
  predictor:
    minReplicas: 2
    maxReplicas: 10
    scaleMetric: cpu
    scaleTarget: 70
    automountServiceAccountToken: false
    terminationGracePeriodSeconds: 30
    securityContext:
      runAsNonRoot: true
      runAsUser: 10001
      runAsGroup: 10001
      seccompProfile: {type: RuntimeDefault}
    containers:
      - name: kserve-container
        image: implicitce
        args:
          - serve
          - --model_name=implicitce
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
          - {containerPort: 8501, protocol: TCP}
        startupProbe:
          grpc: {port: 8500}
          periodSeconds: 5
          timeoutSeconds: 3
          failureThreshold: 120
        readinessProbe:
          grpc: {port: 8500}
          periodSeconds: 5
          timeoutSeconds: 3
        livenessProbe:
          tcpSocket: {port: 8500}
          periodSeconds: 20
          timeoutSeconds: 3
        lifecycle:
          preStop:
            exec: {command: [sleep, "5"]}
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
    # Not a storageUri: a copy made at start-up would never see the next version.
    volumes:
      - name: implicitce
        persistentVolumeClaim: {claimName: implicitce}
      - name: config
        configMap: {name: implicitce}
      - name: tmp
        emptyDir: {sizeLimit: 1Gi}
