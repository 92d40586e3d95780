# yaml-language-server: $schema=../../schemas/graph.schema.json
version: 1
units:
  # Connects with METROPOLIS_ENDPOINTS and metroctl's credentials.
  prod:
    type: metropolis.existing-cluster

  rack-7:
    type: metropolis.node-approval
    args:
      nodeIds: ${env:SANDBOX_PENDING_NODES}
    inputs:
      cluster: prod.cluster

  zone:
    type: dns.rfc2136
    args:
      server: ${env:SANDBOX_DNS_SERVER}
      zone: ${env:SANDBOX_DNS_ZONE}
      keyName: ${env:SANDBOX_TSIG_NAME}
    secrets:
      keySecret: ${env:SANDBOX_TSIG_SECRET}

  names:
    type: k8s.cluster-dns
    args:
      fqdn: nodes.${env:SANDBOX_DNS_ZONE}
      apiFqdn: api.${env:SANDBOX_DNS_ZONE}
    inputs:
      k8sCluster: rack-7.k8sCluster
      dnsProviders: [zone.dnsProvider]

  # Puts a load balancer first among the API endpoints that units downstream see.
  balanced:
    type: k8s.cluster-patch
    args:
      apiEndpoints: ["lb.${env:SANDBOX_DNS_ZONE}:443"]
    inputs:
      k8sCluster: names.k8sCluster

outputs:
  cluster: balanced.k8sCluster
