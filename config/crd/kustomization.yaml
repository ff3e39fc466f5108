apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - pacer.dev_changearchives.yaml
  - pacer.dev_evacuations.yaml
  - pacer.dev_loadbalancers.yaml
  - pacer.dev_loadbalancerservices.yaml
  - pacer.dev_relocations.yaml
  - pacer.dev_rolloutenvs.yaml
  - pacer.dev_rolloutrevisions.yaml
  - pacer.dev_rollouts.yaml
