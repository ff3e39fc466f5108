_shared: &shared
  cpus: 0.25
  mem: 256
  env:
    DATABASE_PASSWORD: SECRET(database)

web:
  <<: *shared
  deploy_group: prod.web
  instances: 3
  bounce_margin_factor: 0.9
  healthcheck_uri: /status
  labels:
    F5_PARTITION: mesos
    F5_0_BIND_ADDR: 192.0.2.40
    F5_0_PORT: 80
    F5_0_MODE: http

worker:
  <<: *shared
  deploy_group: prod.worker
  cmd: shop work
  instances: 2
  bounce_method: downthenup
