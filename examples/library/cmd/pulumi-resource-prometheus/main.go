// Command pulumi-resource-prometheus is the library's plugin.
package main

import (
	_ "embed"
	"fmt"
	"os"

	"example.com/prometheus"

	"github.com/metrostate-io/metrostate/contract"
)

//go:generate go run ../describe
//go:embed descriptions.json
var descriptions string

func main() {
	prometheus.Library.Descriptions = descriptions
	if err := contract.Serve(&prometheus.Library); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
