image:
  repository: registry.example.com:5000/pacer
marathon:
  urls: [http://marathon.example.com:8080]
bigip:
  hosts: [bigip.example.com]
  username: pacer
  password:
    existingSecret: bigip
partitions: [mesos]
