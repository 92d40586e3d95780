version: 1
libraries:
  prometheus: 1.0.0
units:
  prod:
    type: metropolis.existing-cluster

  rack-7:
    type: metropolis.node-approval
    args:
      nodeIds: ${env:SANDBOX_PENDING_NODES}
    inputs:
      cluster: prod.cluster

  scrape:
    type: prometheus.node-targets
    args:
      path: targets.json
    inputs:
      cluster: rack-7.cluster

  zone:
    type: dns.rfc2136
    args:
      server: ${env:SANDBOX_DNS_SERVER}
      zone: ${env:SANDBOX_DNS_ZONE}
      keyName: ${env:SANDBOX_TSIG_NAME}
    secrets:
      keySecret: ${env:SANDBOX_TSIG_SECRET}

  name:
    type: dns.record-set
    args:
      fqdn: metrics.${env:SANDBOX_DNS_ZONE}
    inputs:
      l3Endpoints: scrape.endpoints
      dnsProviders: zone.dnsProvider

outputs:
  targets: scrape.targets
