// Package layout_test holds the rules about which package may import which.
package layout_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/internal/testenv"
)

const module = "github.com/metrostate-io/metrostate/"

// layers are the top folders, from the bottom up. Each may import only itself and those before it.
var layers = []struct{ folder, reason string }{
	{"entities", "plain data must be usable with nothing else of ours"},
	{"contract", "a third-party library builds on it without our providers or units"},
	{"providers", "clients of the outside work without the units that call them"},
	{"units", "a Go program uses units without schemas or graph files"},
	{"schemas", "they are generated from the units alone"},
	{"graph", "deploying must not depend on the sandbox or a user interface"},
	{"sandbox", "users' tests import it without the editor or the CLI"},
	{"editor", "the CLI starts the editor, and not the reverse"},
	{"internal", "programs are assembled from it"},
	{"cmd", "each main only calls into the layers below"},
	{"examples", "nothing builds on an example"},
}

// bans hold for direct imports. A name covers the packages below it, and no importers means all.
var bans = []struct {
	importers, exceptImporters []string
	imports, exceptImports     []string
	reason                     string
}{{
	importers: []string{"entities"},
	imports:   []string{"github.com/pulumi", "google.golang.org/grpc", "k8s.io/client-go", "net/http", "os", "syscall"},
	reason:    "entities are data and rules, with no Pulumi and no I/O",
}, {
	importers: []string{"providers"}, exceptImporters: []string{"providers/resources"},
	imports: []string{"github.com/pulumi", "contract", "providers/resources"},
	reason:  "providers are plain Go libraries, and must not bring in Pulumi even indirectly",
}, {
	importers:     []string{"sandbox"},
	imports:       []string{"entities", "contract", "providers", "units", "schemas", "graph"},
	exceptImports: []string{"providers/metropolis/proto", "providers/metropolis/allocs"},
	reason:        "if the sandbox shared rule code with its clients, both could be wrong in the same way and agree",
}, {
	exceptImporters: []string{"units/k8saddons"},
	imports:         []string{"github.com/pulumi/pulumi-kubernetes"},
	reason:          "it is slow to compile, and a program that only approves nodes must not build it",
}, {
	exceptImporters: []string{"schemas/generate", "schemas/internal/regenerate"},
	imports:         []string{"go/parser", "golang.org/x/tools", "schemas/generate"},
	reason:          "the shipped programs embed the generator's output, and run without Go source",
}}

func within(name string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return name == root || strings.HasPrefix(name, root+"/") })
}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(l struct{ folder, reason string }) bool { return within(name, l.folder) })
}

// supportsTests covers packages named as net/http/httptest is. Like tests, they may import anything.
func supportsTests(name string) bool {
	return strings.HasSuffix(name, "test") || within(name, "internal/testenv", "e2e")
}

// objection says why a package of ours may not import a path, or is empty if it may.
func objection(importer, importPath string) string {
	imported, ours := strings.CutPrefix(importPath, module)
	layer := layerOf(importer)
	switch {
	case supportsTests(importer):
		return ""
	case layer < 0:
		return "its folder has no place in the order of layers"
	case ours && supportsTests(imported) && !within(importer, "internal/bench"):
		return "test support is for tests and benchmarks"
	case ours && layerOf(imported) > layer:
		return layers[layer].reason
	}
	for _, ban := range bans {
		if (ban.importers == nil || within(importer, ban.importers...)) && !within(importer, ban.exceptImporters...) &&
			within(imported, ban.imports...) && !within(imported, ban.exceptImports...) {
			return ban.reason
		}
	}
	return ""
}

// It reads the files itself, so that those for other operating systems count too.
func TestImports(t *testing.T) {
	tree := os.DirFS(testenv.Root(t))
	checked := 0
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir():
			_, noModule := fs.Stat(tree, name+"/go.mod")
			if base := entry.Name(); noModule == nil || base[0] == '.' || base == "testdata" || base == "node_modules" {
				return fs.SkipDir
			}
			return nil
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			checked++
			if reason := objection(path.Dir(name), strings.Trim(spec.Path.Value, "\"`")); reason != "" {
				t.Errorf("%s must not import %s: %s", name, spec.Path.Value, reason)
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}

func TestRules(t *testing.T) {
	const pulumi, kubernetes = "github.com/pulumi/pulumi/sdk/v3/go/pulumi", "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	for _, c := range []struct {
		importer, imported string
		allowed            bool
	}{
		{"contract", module + "entities", true},
		{"entities", module + "providers/secrets", false},
		{"entities", pulumi, false},
		{"entities", "os/exec", false},
		{"units/k8s", module + "graph", false},
		{"providers/resources", pulumi, true},
		{"providers/dns", pulumi, false},
		{"providers/dns", module + "contract", false},
		{"providers/dns/dnstest", module + "internal/testenv", true},
		{"units/dns", module + "providers/dns/dnstest", false},
		{"sandbox", module + "providers/metropolis/proto/apipb", true},
		{"sandbox", module + "providers/metropolis", false},
		{"sandbox/dnsserver", module + "entities", false},
		{"units/k8saddons", kubernetes, true},
		{"units/k8s", kubernetes, false},
		{"internal/cli", module + "schemas/generate", false},
		{"misc", "fmt", false},
	} {
		if reason := objection(c.importer, c.imported); (reason == "") != c.allowed {
			t.Errorf("%s importing %s: allowed should be %v, and the objection is %q", c.importer, c.imported, c.allowed, reason)
		}
	}
}
