// Command describe writes the library's doc comments to descriptions.json. `go generate ./...` runs it.
package main

import (
	"fmt"
	"os"

	"example.com/prometheus"

	"github.com/metrostate-io/metrostate/schemas/generate"
)

func main() {
	text, err := generate.Descriptions(&prometheus.Library)
	if err == nil {
		err = os.WriteFile("descriptions.json", text, 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
