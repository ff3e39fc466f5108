# Reads pacer's objects and their Events.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pacer-viewer
rules:
  - apiGroups: [pacer.dev]
    resources: [evacuations, loadbalancers, loadbalancerservices, relocations, rollouts]
    verbs: [get, list, watch]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [pacer]
    verbs: [get]
