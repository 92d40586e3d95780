name: quickstart-go
description: Approves waiting Metropolis nodes and names the cluster in DNS, from Go.
runtime: go
