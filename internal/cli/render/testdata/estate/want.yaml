---
apiVersion: pacer.dev/v1alpha1
kind: LoadBalancerService
metadata:
  name: shop-cart-0-6a0892a166
spec:
  generated:
    appPort:
      servicePort: 10000
    balance: round-robin
    bigip:
      partition: mesos
    listener:
      address: 192.0.2.10
      port: 443
      tls:
        profile: /Common/clientssl
    mode: http
    monitors:
    - failures: 3
      intervalSeconds: 10
      path: /health
      timeoutSeconds: 5
      type: http
    name: shop_cart_443
  memberSets:
  - guards:
    - guards:
      - kind: TLS
        values:
        - /Common/clientssl
      id: 25e962241d0d
    members:
    - address: 198.51.100.9
      guards: 25e962241d0d
      port: 31002
      taskID: cart.1
    - address: 198.51.100.10
      guards: 25e962241d0d
      port: 31000
      taskID: cart.2
    name: /shop/cart
  source:
    group: /shop/cart
    portIndex: 0
---
apiVersion: pacer.dev/v1alpha1
kind: LoadBalancerService
metadata:
  name: shop-copy-0-e885d9c380
spec:
  generated:
    appPort:
      only: true
      servicePort: 443
    balance: round-robin
    bigip:
      partition: mesos
    mode: tcp
    name: shop_copy_443
  memberSets:
  - name: /shop/copy
  source:
    group: /shop/copy
    portIndex: 0
---
apiVersion: pacer.dev/v1alpha1
kind: LoadBalancerService
metadata:
  name: shop-portal-0-3f920cd1d7
spec:
  generated:
    appPort:
      only: true
      servicePort: 80
    bigip:
      iapp:
        memberTable:
          columns:
          - kind: IPAddress
            name: addr
          - kind: Port
            name: port
          - name: connection_limit
            value: "0"
          name: pool__members
        tables:
          hosts:
            columns:
            - name
            - weight
            rows:
            - - a
              - "1"
        template: /Common/f5.http
        variables:
          pool__addr: 192.0.2.11
      partition: mesos
    name: shop_portal_80
  memberSets:
  - name: /shop/portal
  source:
    group: /shop/portal
    portIndex: 0
---
apiVersion: pacer.dev/v1alpha1
kind: LoadBalancerService
metadata:
  name: shop-twice-1-417e612442
spec:
  generated:
    appPort:
      servicePort: 2
    balance: round-robin
    bigip:
      partition: mesos
    mode: tcp
    name: shop_twice_2
  memberSets:
  - name: /shop/twice
  source:
    group: /shop/twice
    portIndex: 1
# warning: /shop/cart port 0: the task "cart.3" is left out, as its host "agent.invalid" has no address
# error: /shop/cart port 1: F5_1_BALANCE="leastconn" is not a BIG-IP balance mode, such as round-robin or least-connections-member
# warning: /shop/cart port 1: the task "cart.3" is left out, as its host "agent.invalid" has no address
# error: /shop/copy port 0: F5_0_BIND_ADDR="192.0.2.10%0" with port 443 goes to /shop/cart port 0, so this service has a pool but no virtual server
# error: /shop/dns port 0: F5_0_SSL_PROFILE="clientssl" is not PARTITION/NAME, such as Common/clientssl
# error: /shop/twice port 0: the name shop_twice_2 goes to /shop/twice port 1; give this service another with the label PACER_0_NAME
# error: /shop/undeployed port 0: F5_0_PORT is not set and the service port is 0, which Marathon replaces on deployment: set the label or a service port
# error: /shop/worker port 0: the app has no service port: give it portDefinitions, or portMappings with a servicePort
