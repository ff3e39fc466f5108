id: /shop
apps:
  - id: cart
    portDefinitions: [{port: 10000}, {port: 10001}]
    healthChecks: [{protocol: HTTP, portIndex: 0, path: /health, intervalSeconds: 10, timeoutSeconds: 5}]
    labels:
      F5_PARTITION: mesos
      F5_0_BIND_ADDR: 192.0.2.10
      F5_0_PORT: "443"
      F5_0_SSL_PROFILE: Common/clientssl
      F5_1_BALANCE: leastconn
    tasks:
      - {id: cart.2, host: 198.51.100.10, ports: [31000, 31001]}
      - {id: cart.1, host: 198.51.100.9, ports: [31002, 31003]}
      - {id: cart.3, host: agent.invalid, ports: [31004, 31005]}
  - id: copy
    ports: [443]
    labels: {F5_PARTITION: mesos, F5_0_BIND_ADDR: 192.0.2.10%0}
  - id: dns
    ports: [443]
    labels: {F5_PARTITION: mesos, F5_0_BIND_ADDR: 192.0.2.10, F5_0_MODE: UDP, F5_0_SSL_PROFILE: clientssl}
  - id: portal
    ports: [80]
    labels:
      F5_PARTITION: mesos
      F5_0_IAPP_TEMPLATE: /Common/f5.http
      F5_0_IAPP_VARIABLE_pool__addr: 192.0.2.11
      F5_0_IAPP_TABLE_hosts: '{"columns": ["name", "weight"], "rows": [["a", 1]]}'
      F5_0_IAPP_POOL_MEMBER_TABLE_NAME: pool__members
  - id: twice
    ports: [1, 2]
    labels: {F5_PARTITION: mesos, F5_0_PORT: "2"}
  - id: undeployed
    portDefinitions: [{port: 0}]
    labels: {F5_PARTITION: mesos}
  - id: worker
    portDefinitions: []
    labels: {F5_PARTITION: mesos}
