# A base for overlays; docs/reference/install-reference.md shows one. The CRDs are in ../crd, apart from this,
# so that deleting one installation never deletes the objects of all.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pacer
labels:
  - pairs:
      app.kubernetes.io/name: pacer
    includeSelectors: true
resources:
  - ../rbac
  - pacer.yaml
