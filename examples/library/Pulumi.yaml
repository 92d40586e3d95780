name: library
description: Lists a cluster's nodes for Prometheus, with a unit from a third-party library.
runtime: metrostate
