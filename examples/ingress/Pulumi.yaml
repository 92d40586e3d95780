name: ingress
description: Serves an application from a Metropolis cluster, with a name and a certificate.
runtime: metrostate
