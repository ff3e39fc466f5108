---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pacer
rules:
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - loadbalancerservices.pacer.dev
  resources:
  - customresourcedefinitions
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pacer
  namespace: system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - pacer
  resources:
  - leases
  verbs:
  - get
  - update
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - pacer.dev
  resources:
  - changearchives
  verbs:
  - create
  - get
  - list
  - update
- apiGroups:
  - pacer.dev
  resources:
  - evacuations
  - loadbalancerservices
  - rolloutenvs
  - rollouts
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - pacer.dev
  resources:
  - evacuations/status
  - loadbalancers/status
  - loadbalancerservices/status
  - relocations/status
  - rollouts/status
  verbs:
  - update
- apiGroups:
  - pacer.dev
  resources:
  - loadbalancers
  - relocations
  verbs:
  - create
  - delete
  - get
  - list
  - watch
- apiGroups:
  - pacer.dev
  resources:
  - rolloutrevisions
  verbs:
  - create
  - delete
  - get
  - list
