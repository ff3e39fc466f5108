AWSTemplateFormatVersion: "2010-09-09"
Description: Boutique café
Parameters:
  WebPort: {Type: Number, Default: 8080}
  Spares: {Type: CommaDelimitedList, Default: "i-0a1, 192.0.2.9"}
Resources:
  WebServer:
    Type: AWS::EC2::Instance
  Shop:
    Type: AWS::ElasticLoadBalancing::LoadBalancer
    Properties:
      AvailabilityZones: !GetAZs ""
      SecurityGroups: [!GetAtt Group.GroupId]
      Instances: [!Ref WebServer, 192.0.2.10]
      LBCookieStickinessPolicy:
        - {PolicyName: hour, CookieExpirationPeriod: "3600"}
      Listeners:
        - LoadBalancerPort: "80"
          InstancePort: !Ref WebPort
          Protocol: HTTP
          PolicyNames: [hour]
        - {LoadBalancerPort: 5432, InstancePort: 15432, Protocol: TCP}
      HealthCheck:
        Target: !Sub "HTTP:${WebPort}/health"
        HealthyThreshold: "3"
        UnhealthyThreshold: 5
        Interval: 30
        Timeout: 30
  Spare:
    Type: AWS::ElasticLoadBalancing::LoadBalancer
    Properties:
      Subnets: [subnet-1]
      Instances: !Ref Spares
      Listeners:
        - {LoadBalancerPort: 81, InstancePort: 81, Protocol: TCP}
