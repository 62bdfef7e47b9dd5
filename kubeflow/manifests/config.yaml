apiVersion: v1
kind: ConfigMap
metadata:
  name: implicitce
data:
  # As many threads as the CPU limit: by default the server counts the node's cores.
  batching.config: |
    num_batch_threads { value: 2 }
  monitoring.config: |
    prometheus_config { enable: true path: "/monitoring/prometheus/metrics" }
