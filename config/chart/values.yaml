# Required: image.repository, marathon.urls, partitions, bigip.hosts, bigip.username and
# bigip.password.existingSecret; with a fleet, the BIG-IP is optional. Secrets are yours to create,
# in the release's namespace. They are mounted as files, so a changed Secret takes effect with no restart.

image:
  # Where `make image-push` put the image pacer. None is published.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  # sha256:...; wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

marathon:
  # The masters of one Marathon, for failover. Another Marathon needs another installation.
  urls: []
  # Set at most one of basicAuth, dcosToken and dcosServiceAccount.
  # The key holds user:password.
  basicAuth:
    existingSecret: ""
    key: credentials
  dcosToken:
    existingSecret: ""
    key: token
  # The key holds JSON with scheme, uid, private_key and login_endpoint.
  dcosServiceAccount:
    existingSecret: ""
    key: service-account.json
  # PEM CAs to trust for Marathon and the DC/OS login.
  ca:
    existingSecret: ""
    key: ca.crt

bigip:
  # HOST or HOST:PORT; both units of a pair.
  hosts: []
  username: ""
  password:
    existingSecret: ""
    key: password
  # Trust PEM CAs, or the SHA-256 fingerprint of each unit's certificate.
  ca:
    existingSecret: ""
    key: ca.crt
  fingerprints: []
  # Write the active unit only, then sync this device group.
  syncGroup: ""

# The BIG-IP partitions to manage.
partitions: []
# Serve only apps under these paths, such as /shop.
appPrefixes: []
# Ranges for F5_n_ADDRESS_POOL, such as public=192.0.2.0/26.
addressPools: []
# How long a freed address is kept for the app that had it.
addressReuseDelay: 1h
# What the apps under a path may ask for, such as /shop=pool:public or /shop=host:shop.example.com.
appLimits: []
# Marks this installation's objects on the device.
ownerID: pacer
# Leave out tasks that do not pass their Marathon health checks.
healthCheck: false
# Write nothing to the device, and show in status what would change.
dryRun: false
# Apply only declared settings; members still follow their tasks.
requireApproval: false
rollouts:
  # Act on Rollout objects. Whoever may write one, which includes rbac.onCall, can then run
  # code in Marathon with pacer's credentials.
  enabled: false
  # Roll out only apps under these paths, such as /shop. None means all.
  prefixes: []
  # The key holds the URL of a Slack webhook, which is told of starts, promotions, rollbacks and stalls.
  notifyURL:
    existingSecret: ""
    key: url
prometheus:
  # The server, or its replicas, that answers the queries in a Rollout's spec.canary.analysis. It needs rollouts.enabled.
  urls: []
  # Set at most one of basicAuth, whose key holds user:password, and token.
  basicAuth:
    existingSecret: ""
    key: credentials
  token:
    existingSecret: ""
    key: token
  # PEM CAs to trust for it.
  ca:
    existingSecret: ""
    key: ca.crt
endpoints:
  # Namespaces whose Services may give members, for a move to Kubernetes. They must exist: each gets
  # a Role. Whoever may edit a LoadBalancerService can then send its traffic to their pods.
  namespaces: []
  # Also let pacer read Nodes, which members at node ports need.
  nodePorts: false
# Time between full comparisons. The alerts on stale data assume 2m or less.
verifyInterval: 30s
log:
  level: info
  format: json

# Any other flag of `pacer run`, one to an item, such as --hold-percent=40. They are passed
# as written: neither templates nor $(VARIABLES) are expanded.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# HAProxy pods, each driven by `pacer haproxy`. They share the settings for ports, logs, security and monitoring.
fleet:
  enabled: false
  # The values of HAPROXY_GROUP to serve, or * for every app.
  groups: []
  replicas: 2
  # The image pacer-haproxy.
  image:
    repository: ""
    tag: ""
    digest: ""
    pullPolicy: IfNotPresent
  # It can only read, report, join and leave.
  serviceAccount:
    create: true
    name: pacer-haproxy
    annotations: {}
  # In the pod. The Service maps 80 and 443 to the first two.
  ports:
    http: 8000
    https: 8443
    stats: 9090
  service:
    type: ClusterIP
    annotations: {}
    # The services' own ports to expose, such as 10000.
    extraPorts: []
  # Other flags of `pacer haproxy`, such as --haproxy-certificate=/certs with a volume.
  extraArgs: []
  extraVolumes: []
  extraVolumeMounts: []
  resources:
    requests:
      cpu: 200m
      memory: 256Mi
  nodeSelector: {}
  tolerations: []

crds:
  # All installations in a cluster share the CRDs, and uninstalling never removes them.
  #   auto:   install and upgrade them, unless something else installed them first.
  #   always: claim them; add --take-ownership if something else has them.
  #   never:  leave them to someone else.
  # `helm template` and Argo CD cannot see the cluster, so there auto means always.
  manage: auto

rbac:
  # Create the operator's Role and its binding.
  create: true
  # Also grant one right outside the namespace: get on the CRD loadbalancerservices.pacer.dev.
  # pacer uses it to tell the CRD's deletion from the deletion of a service.
  # With a fleet, it also makes the admission policy that holds each member to its own reports.
  clusterRole: true
  # Subjects for the Role pacer-viewer, such as {kind: Group, name: developers}.
  viewers: []
  # Subjects for the Role pacer-on-call, which can also pause, drain, release and edit settings.
  onCall: []

serviceAccount:
  create: true
  name: pacer
  annotations: {}

# One replica leads; the others wait with a warm cache.
replicas: 2
# Only made with two replicas or more.
podDisruptionBudget:
  enabled: true

# The read-only page, behind the Service pacer-page. It takes the token of anyone who may list services in the namespace,
# such as that of the ServiceAccount pacer-page: kubectl create token pacer-page.
ui:
  enabled: false
  tls:
    # Required: a Secret with tls.crt and tls.key.
    existingSecret: ""
  service:
    type: ClusterIP
    annotations: {}

ports:
  metrics: 8080
  probes: 8081
  ui: 8700

# Both need the Prometheus Operator's CRDs. Its Prometheus usually selects them by a label.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap for Grafana's dashboard sidecar, which selects it by a label.
dashboard:
  enabled: false
  # Where the sidecar looks. The default is the release's namespace.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}
# Your copy of docs/guides/runbook.md, for every link to it. The default is the project's.
runbookURL: ""

resources:
  requests:
    cpu: 100m
    memory: 256Mi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# When empty, replicas prefer different nodes and different zones.
topologySpreadConstraints: []
# pacer resolves the host names of Mesos agents, which may need a search domain.
dnsConfig: {}
