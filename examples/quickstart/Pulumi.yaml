name: quickstart
description: Approves waiting Metropolis nodes and names the cluster in DNS.
runtime: metrostate
