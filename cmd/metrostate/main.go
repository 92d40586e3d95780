// Metrostate checks graphs, shows a cluster's nodes, prints schemas and runs sandboxes.
package main

import (
	"os"

	"github.com/metrostate-io/metrostate/internal/cli"
)

func main() { os.Exit(cli.Main()) }
