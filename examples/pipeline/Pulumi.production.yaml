config:
  platform:endpoints: [10.2.0.2, 10.2.0.3, 10.2.0.4]
  platform:nodes: []
  platform:dnsServer: 10.0.0.53:53
  platform:zone: example.com
  platform:domain: production.example.com
