name: quickstart-yaml
description: Approves waiting Metropolis nodes and names the cluster in DNS, from Pulumi YAML.
runtime: yaml

config:
  nodeIds: {type: string}
  dnsServer: {type: string}
  dnsZone: {type: string}
  tsigName: {type: string}

resources:
  # Connects with METROPOLIS_ENDPOINTS and metroctl's credentials.
  prod:
    type: metrostate:metropolis:ExistingCluster

  rack-7:
    type: metrostate:metropolis:NodeApproval
    properties:
      nodeIds:
        fn::split: [",", "${nodeIds}"]
      cluster: ${prod.cluster}

  zone:
    type: metrostate:dns:RFC2136
    properties:
      server: ${dnsServer}
      zone: ${dnsZone}
      keyName: ${tsigName}
      # $$ keeps the reference from Pulumi, so that the plugin reads the variable at each use.
      keySecret: $${env:SANDBOX_TSIG_SECRET}

  names:
    type: metrostate:k8s:ClusterDNS
    properties:
      fqdn: nodes.${dnsZone}
      apiFqdn: api.${dnsZone}
      k8sCluster: ${rack-7.k8sCluster}
      dnsProviders:
        - ${zone.dnsProvider}

  # Puts a load balancer first among the API endpoints that units downstream see.
  balanced:
    type: metrostate:k8s:ClusterPatch
    properties:
      apiEndpoints:
        - lb.${dnsZone}:443
      k8sCluster: ${names.k8sCluster}

outputs:
  cluster: ${balanced.k8sCluster}
