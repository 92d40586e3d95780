name: platform
description: One graph for two clusters, deployed by GitHub Actions.
runtime: metrostate
