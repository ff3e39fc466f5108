# For members from Kubernetes. Bind the Role in each --endpoints-namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pacer-endpoints
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
---
# Only node ports need this.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pacer-nodes
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
