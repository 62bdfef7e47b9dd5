"""The graph on Kubeflow Pipelines and Vertex AI: its spec, its steps, and their submission."""
