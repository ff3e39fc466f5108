apiVersion: v1
kind: ServiceAccount
metadata:
  name: pacer
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pacer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: pacer}
subjects:
  - {kind: ServiceAccount, name: pacer}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pacer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pacer}
subjects:
  - {kind: ServiceAccount, name: pacer}
