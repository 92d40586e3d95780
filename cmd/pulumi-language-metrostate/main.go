// Command pulumi-language-metrostate is the plugin through which Pulumi runs a graph file.
package main

import (
	"fmt"
	"os"

	"github.com/metrostate-io/metrostate/internal/language"
	"github.com/metrostate-io/metrostate/units"
)

func main() {
	if err := language.Serve(units.Library); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
