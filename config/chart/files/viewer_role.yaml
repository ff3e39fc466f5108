# Reads pacer's objects and their Events. Rollouts are left out, as spec.app holds an app's env.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pacer-viewer
rules:
  - apiGroups: [pacer.dev]
    resources: [evacuations, loadbalancers, loadbalancerservices, relocations]
    verbs: [get, list, watch]
  # pacer history reads these. Of a Rollout they have the names of changed fields, and no env.
  - apiGroups: [pacer.dev]
    resources: [changearchives]
    verbs: [get, list]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [pacer]
    verbs: [get]
