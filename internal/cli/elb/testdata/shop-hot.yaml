heat_template_version: 2016-10-14
parameters:
  port: {type: number, default: 8080}
  spares: {type: comma_delimited_list, default: [i-0a1, 192.0.2.9]}
resources:
  WebServer: {type: OS::Nova::Server}
  Shop:
    type: &elb AWS::ElasticLoadBalancing::LoadBalancer
    properties:
      AvailabilityZones: [nova]
      SecurityGroups: [web]
      Instances: [{get_resource: WebServer}, 192.0.2.10]
      LBCookieStickinessPolicy: [{PolicyName: hour, CookieExpirationPeriod: 3600}]
      Listeners:
        - {LoadBalancerPort: 80, InstancePort: {get_param: port}, Protocol: HTTP, PolicyNames: [hour]}
        - &tcp {LoadBalancerPort: 5432, InstancePort: 15432, Protocol: TCP}
      HealthCheck:
        Target: {list_join: ["", ["HTTP:", {get_param: port}, /health]]}
        HealthyThreshold: 3
        UnhealthyThreshold: 5
        Interval: 30
        Timeout: 30
  Spare:
    type: *elb
    properties:
      Subnets: [subnet-1]
      Instances: {get_param: spares}
      Listeners:
        - {<<: *tcp, LoadBalancerPort: 81, InstancePort: 81}
