name: fleet
description: A Metropolis cluster from its first boot, through updates, to the replacement of a master.
runtime: metrostate
config:
  endpoints:
    description: The masters' addresses, separated by commas.
  masters:
    description: The node ids of the masters, the first machine included.
    default: ""
  workers:
    description: The node ids of the workers.
    default: ""
  outOfService:
    description: The node ids of machines that are known to be down.
    default: ""
  retired:
    description: The node ids to delete from the cluster, which makes their disks unreadable.
    default: ""
  joinGeneration:
    description: Raise this to renew the join parameters.
    default: 1
  image:
    description: The OS image, as host/repository@sha256:digest.
  version:
    description: The version in that image.
