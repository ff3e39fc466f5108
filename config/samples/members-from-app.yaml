# A second listener for an app. Its members follow the app's tasks, and
# changing these settings restarts none of them, as changing a label would.
apiVersion: pacer.dev/v1alpha1
kind: LoadBalancerService
metadata:
  name: shop-web-internal
spec:
  declared:
    name: shop_web_internal
    bigip:
      partition: mesos
    mode: http
    listener:
      address: 192.0.2.21
      port: 8080
    balance: least-connections-member
    monitors:
      - {type: http, path: /, intervalSeconds: 5, timeoutSeconds: 5}
    membersFrom:
      app: /shop/web
