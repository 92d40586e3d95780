# yaml-language-server: $schema=../../schemas/graph.schema.json
version: 1
units:
  # Connects with METROPOLIS_ENDPOINTS and metroctl's credentials.
  # For any other cluster, use k8s.existing-cluster.
  prod:
    type: metropolis.existing-cluster

  zone:
    type: dns.rfc2136
    args:
      server: ${env:DNS_SERVER}
      zone: ${env:DNS_ZONE}
      keyName: ${env:TSIG_NAME}
    secrets:
      keySecret: ${env:TSIG_SECRET}

  gateway-api:
    type: k8s.gateway-api
    inputs:
      k8sCluster: prod.k8sCluster

  # Answers on ports 80 and 443 of every worker.
  traefik:
    type: k8s.traefik-gateway
    inputs:
      k8sCluster: gateway-api.k8sCluster

  cert-manager:
    type: k8s.cert-manager
    inputs:
      k8sCluster: prod.k8sCluster

  issuer:
    type: k8s.dns01-issuer
    args:
      # Without this line, it uses Let's Encrypt.
      directory: ${env:ACME_DIRECTORY}
    inputs:
      k8sCluster: cert-manager.k8sCluster
      dnsProviders: [zone.dnsProvider]

  public:
    type: k8s.access-point
    inputs:
      gateway: traefik.gateway
      tlsIssuer: issuer.tlsIssuer
      dnsProviders: [zone.dnsProvider]

  app:
    type: k8s.workload
    args:
      name: hello
      image: docker.io/traefik/whoami:v1.11.0
      args: [--port=8080]
      ports: [{port: 8080}]
      volumes: [{name: data, path: /data, size: 1Gi}]
    inputs:
      k8sCluster: prod.k8sCluster

  site:
    type: k8s.route
    args:
      fqdn: hello.${env:DNS_ZONE}
    inputs:
      k8sCluster: prod.k8sCluster
      accessPoint: public.accessPoint
      workload: app.workload

outputs:
  site: site.endpoints
