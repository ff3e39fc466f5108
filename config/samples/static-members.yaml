# A service for backends that Marathon does not run.
apiVersion: pacer.dev/v1alpha1
kind: LoadBalancerService
metadata:
  name: billing
spec:
  declared:
    name: billing_5432
    bigip:
      partition: mesos
    mode: tcp
    listener:
      address: 192.0.2.20
      port: 5432
  memberSets:
    - name: static
      members:
        - {address: 198.51.100.1, port: 5432}
        - {address: 198.51.100.2, port: 5432}
