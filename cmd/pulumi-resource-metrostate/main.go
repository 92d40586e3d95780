// Command pulumi-resource-metrostate is the Pulumi plugin behind metrostate's units. The Pulumi engine starts it.
package main

import (
	"fmt"
	"os"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/schemas"
)

func main() {
	if err := contract.Serve(schemas.Library()); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
