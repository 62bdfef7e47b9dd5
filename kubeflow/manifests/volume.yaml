# The input files and the runs' folders. Steps and servers on several nodes mount it at once.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: implicitce
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 100Gi
---
# A new volume belongs to root, and Kubeflow sets no fsGroup on its steps.
apiVersion: batch/v1
kind: Job
metadata:
  name: implicitce-folders
spec:
  ttlSecondsAfterFinished: 600
  template:
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: mkdir
          image: implicitce
          command: [mkdir, -p, /mnt/implicitce/data, /mnt/implicitce/run/serving_scann]
          resources:
            limits: {cpu: 100m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: implicitce, mountPath: /mnt/implicitce}
      volumes:
        - name: implicitce
          persistentVolumeClaim: {claimName: implicitce}
