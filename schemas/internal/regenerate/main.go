// Regenerate writes the files of package schemas, and docs/units.md. `go generate` runs it in the schemas folder.
package main

import (
	"fmt"
	"os"

	"github.com/metrostate-io/metrostate/schemas"
	"github.com/metrostate-io/metrostate/schemas/generate"
)

var options = generate.Options{
	Library:   schemas.Library(),
	Dir:       ".",
	Reference: "../docs/units.md",
}

func main() {
	if err := generate.Write(options); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
