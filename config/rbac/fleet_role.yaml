# For `pacer haproxy`: it reads, reports, joins and leaves. fleet_policy.yaml holds each member to its own reports.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pacer-haproxy
rules:
  - apiGroups: [pacer.dev]
    resources: [loadbalancerservices]
    verbs: [get, list, watch]
  - apiGroups: [pacer.dev]
    resources: [loadbalancers]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [pacer.dev]
    resources: [loadbalancers/status, loadbalancerservices/status]
    verbs: [update]
