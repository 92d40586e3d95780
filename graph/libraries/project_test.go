package libraries_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/graph/libraries"
	"github.com/metrostate-io/metrostate/internal/testenv"
)

const plugin = "pulumi-resource-acme"

type siteArgs struct {
	Host pulumix.Input[string] `unit:"host"`
}

type site struct {
	pulumi.ResourceState
	Host contract.Wire[entities.L3Endpoint] `unit:"endpoint"`
}

// The test binary doubles as the library's plugin.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != plugin {
		testenv.CheckLeaks(m)
	}
	err := contract.Serve(&contract.Library{Name: "acme", Version: "1.0.0", Units: []contract.Unit{
		contract.Define(contract.Family{Package: "acme"}, contract.Definition[siteArgs, site]{
			ID:    "acme.site",
			Check: func(c *contract.Checker) { contract.CheckText(c, "host", entities.ParseHostname) },
			Build: func(*contract.Scope, *siteArgs, *site) error { return nil },
		}),
	}})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func TestAProjectsOwnPluginChecksEachEdit(t *testing.T) {
	const graph = "version: 1\nlibraries: {acme: 1.0.0}\nunits:\n  www: {type: acme.site, args: {host: a.example}}\n"
	dir := t.TempDir()
	self, err := os.Executable()
	if err := errors.Join(err,
		os.Symlink(self, filepath.Join(dir, plugin)),
		os.WriteFile(filepath.Join(dir, "graph.yaml"), []byte(graph), 0o600),
		os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), []byte("\ufeffname: a\r\nruntime: metrostate\r\nplugins: {providers: [{name: acme, path: .}]}\r\n"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	project, err := libraries.Open(dir, "graph.yaml")
	defer project.Close() //nolint:staticcheck // A project is open even beside an error.
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ old, new, want string }{
		{"a.example", "a..example", `unit "www": host: name "a..example"`},
		{"1.0.0", "2.0.0", "is version 1.0.0 of the library acme"},
		{"a.example", "b.example", "<nil>"},
	} {
		if err := project.Parse([]byte(strings.Replace(graph, c.old, c.new, 1))); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("with %s: got %v, want %s", c.new, err, c.want)
		}
	}
}
