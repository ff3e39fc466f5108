# Needs pacer run --enable-rollouts. Change spec.app to deploy, and spec.instances to scale.
apiVersion: pacer.dev/v1alpha1
kind: Rollout
metadata:
  name: shop-search
spec:
  instances: 4
  method: canary
  canary:
    steps:
      - {weight: 25, pause: 5m}
      - {weight: 50} # Waits for: pacer rollout promote shop-search
  drain:
    timeout: 2m
  onDeadline: Rollback
  app:
    id: /shop/search
    cpus: 0.1
    mem: 64
    container:
      type: DOCKER
      docker: {image: nginx}
      portMappings: [{containerPort: 80, hostPort: 0, servicePort: 0}]
    networks: [{mode: container/bridge}]
    healthChecks: [{protocol: HTTP, portIndex: 0, path: /, intervalSeconds: 5, timeoutSeconds: 5}]
    labels:
      F5_PARTITION: mesos
      F5_0_BIND_ADDR: 192.0.2.30
      F5_0_PORT: "80"
      F5_0_MODE: http
