apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - role.yaml # Generated from the +kubebuilder:rbac markers.
  - bindings.yaml
  - viewer_role.yaml
  - oncall_role.yaml
