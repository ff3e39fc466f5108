# Also pauses, drains and releases. RBAC cannot tell fields apart, so this role can change settings too.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pacer-on-call
rules:
  - apiGroups: [pacer.dev]
    resources: [loadbalancers, loadbalancerservices, rollouts]
    verbs: [get, list, watch, patch, update]
  # pacer deploy reads the env of the shared defaults, and pacer rollout history the earlier definitions.
  - apiGroups: [pacer.dev]
    resources: [rolloutenvs, rolloutrevisions]
    verbs: [get]
  # Releasing an orphan makes an object that retires it.
  - apiGroups: [pacer.dev]
    resources: [loadbalancerservices]
    verbs: [create]
  # Forgetting a member of a fleet deletes its LoadBalancer.
  - apiGroups: [pacer.dev]
    resources: [loadbalancers]
    verbs: [delete]
  # Draining an agent makes an Evacuation, and undraining deletes it.
  - apiGroups: [pacer.dev]
    resources: [evacuations]
    verbs: [get, list, watch, create, patch, update, delete]
  - apiGroups: [pacer.dev]
    resources: [relocations]
    verbs: [get, list, watch]
  # pacer history reads these.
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
