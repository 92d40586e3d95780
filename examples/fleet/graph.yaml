# yaml-language-server: $schema=../../schemas/graph.schema.json
#
# Nothing here provides or boots a machine. You do that, or another provider does, with the parameters in the outputs.
# In this example's test the machines are simulated: the test plays that provider, by passing the parameters to
# Sandbox.Boot.
#
# 1. Save an owner key as owner-key.pem, and set the config keys image, version and endpoints. If the first machine's
#    address is not known yet, any will do: this step dials nothing.
#    Run `pulumi up --target '**::first'`, and boot one machine with the output firstParameters.
# 2. Set endpoints to its address and masters to its node id, which its console shows, and run `pulumi up`.
# 3. Boot the other machines with the output joinParameters, add them to masters, endpoints and workers, and run `pulumi up`.
#
# To update the fleet, change image and version. List a machine that is down in outOfService.
# To replace a dead master, list a new machine in masters and move the old one to retired, in one run.
# A master that still runs takes two: first add the new one to masters, and then move the old one to retired.
version: 1
units:
  first:
    type: metropolis.bootstrap
    args:
      domain: fleet.internal
    secrets:
      ownerKey: ${file:owner-key.pem}

  prod:
    type: metropolis.ownership
    args:
      endpoints: ${config:endpoints}
      outOfService: ${config:outOfService}
    secrets:
      ownerKey: ${file:owner-key.pem}

  join:
    type: metropolis.join-parameters
    args:
      generation: ${config:joinGeneration}
    inputs:
      cluster: prod.cluster

  masters:
    type: metropolis.node-approval
    args:
      nodeIds: ${config:masters}
    inputs:
      cluster: prod.cluster

  workers:
    type: metropolis.node-approval
    args:
      nodeIds: ${config:workers}
    inputs:
      cluster: masters.cluster

  # Comes before the roles, since etcd takes no new member while an old one is missing. It refuses to take a
  # running master out of three.
  retired:
    type: metropolis.node-removal
    args:
      nodeIds: ${config:retired}
      skipDecommissioning: true
    inputs:
      cluster: workers.cluster

  kubernetes:
    type: metropolis.kubernetes
    args:
      scheduleOnMastersPolicy: never
    inputs:
      cluster: retired.cluster
      masters: [masters.nodes]
      workers: [workers.nodes]

  os:
    type: metropolis.os-update
    args:
      image: ${config:image}
      version: ${config:version}
      maxUnavailable: 5
    inputs:
      cluster: kubernetes.cluster
      nodes: [masters.nodes, workers.nodes]

outputs:
  firstParameters: first.parameters
  joinParameters: join.parameters
  cluster: os.cluster
  kubernetes: os.k8sCluster
