# kubectl apply -n NAMESPACE -k kubeflow/manifests
# The namespace must be the one that the pipeline's steps run in, since they share the volume.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - volume.yaml
  - config.yaml
  - serving.yaml
images:
  - name: implicitce
    newName: registry.example.com/implicitce
    newTag: "0.1.0"
