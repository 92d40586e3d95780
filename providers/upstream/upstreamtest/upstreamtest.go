// Package upstreamtest gives tests the real upstream manifests, through the go command and its module cache.
package upstreamtest

import (
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/metrostate-io/metrostate/providers/upstream"
)

// A Module is a release in the module cache, unpacked and as its zip file.
type Module struct{ Dir, Zip string }

// Download fetches a bundle's module unless it is cached. It leaves our go.mod alone.
func Download(t testing.TB, bundle upstream.Bundle) (module Module) {
	t.Helper()
	command := exec.Command("go", "mod", "download", "-json", bundle.Module+"@"+bundle.Version)
	command.Dir = t.TempDir()
	output, err := command.Output()
	if err == nil {
		err = json.Unmarshal(output, &module)
	}
	if err != nil {
		t.Fatalf("go mod download: %v\n%s", err, output)
	}
	return module
}
