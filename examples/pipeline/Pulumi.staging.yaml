config:
  platform:endpoints: [10.1.0.2]
  platform:nodes: []
  platform:dnsServer: 10.0.0.53:53
  platform:zone: example.com
  platform:domain: staging.example.com
