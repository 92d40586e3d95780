# yaml-language-server: $schema=../../schemas/graph.schema.json
# What differs between the stacks is in Pulumi.staging.yaml and Pulumi.production.yaml. Secrets come from the runner.
version: 1
units:
  main:
    type: metropolis.existing-cluster
    args:
      endpoints: ${config:endpoints}
    secrets:
      ownerKey: ${env:OWNER_KEY}
      ownerCertificate: ${env:OWNER_CERTIFICATE}

  # To let a node in, open a pull request that adds its id to the stack's list.
  nodes:
    type: metropolis.node-approval
    args:
      nodeIds: ${config:nodes}
    inputs:
      cluster: main.cluster

  zone:
    type: dns.rfc2136
    args:
      server: ${config:dnsServer}
      zone: ${config:zone}
      keyName: ${env:TSIG_NAME}
    secrets:
      keySecret: ${env:TSIG_SECRET}

  names:
    type: k8s.cluster-dns
    args:
      fqdn: nodes.${config:domain}
      apiFqdn: api.${config:domain}
    inputs:
      k8sCluster: nodes.k8sCluster
      dnsProviders: [zone.dnsProvider]

outputs:
  cluster: names.k8sCluster
