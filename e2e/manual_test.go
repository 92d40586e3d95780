//go:build unix

package e2e_test

import (
	"slices"
	"strings"
	"testing"
)

// manualWalks follow the manual as a user would. Each owns the code blocks of some pages or page#sections, and must
// take them all, in order. A block that belongs to no walk fails TestManualHasNoUntestedBlock.
var manualWalks = []struct {
	name   string
	places []string
	walk   func(*testing.T, *manual)
}{
	{"clone", []string{"README.md", "docs/install.md#from-a-clone", "docs/install.md#completion"}, walkClone},
	{"archive", []string{"docs/install.md#from-an-archive"}, walkArchive},
	{"module", []string{"docs/install.md#in-a-go-module", "docs/testing.md"}, walkModule},
	{"commands", []string{"docs/cli.md", "docs/clusters.md", "docs/pipelines.md"}, walkCommands},
	{"graph", []string{"docs/graph.md"}, walkGraph},
	{"bootstrap", []string{"docs/bootstrap.md"}, walkBootstrap},
	{"fleet", []string{"docs/fleet.md"}, walkFleet},
	{"dns", []string{"docs/dns.md"}, walkDNS},
	{"wireguard", []string{"docs/wireguard.md"}, walkWireGuard},
	{"languages", []string{"docs/languages.md"}, walkLanguages},
	{"libraries", []string{"docs/libraries.md"}, walkLibraries},
	{"go", []string{"docs/go.md"}, walkGo},
	{"client", []string{"docs/client.md"}, walkClient},
	{"sandbox", []string{"docs/sandbox.md"}, walkSandbox},
}

// manualCannotRun holds every command in a block that the walks leave out, with the reason.
// TestManualNamesWhatExists still checks their make targets.
var manualCannotRun = map[string]string{
	"make test":                      "it runs this test",
	"make editor":                    "it rewrites the app that the other tests embed; `make test` runs it before them",
	"cd tools/proto && buf generate": "it rewrites source that the other tests compile, and needs buf",
}

func TestManual(t *testing.T) {
	t.Parallel()
	pages := readManual(t)
	for _, w := range manualWalks {
		t.Run(w.name, func(t *testing.T) {
			t.Parallel()
			m := &manual{t: t, pages: pages, blocks: blocksAt(pages, w.places)}
			w.walk(t, m)
			for _, left := range m.blocks {
				t.Errorf("%s: the walk does not run this block", left.where)
			}
		})
	}
}

func TestManualHasNoUntestedBlock(t *testing.T) {
	t.Parallel()
	pages := readManual(t)
	owners := map[string]int{}
	for _, w := range manualWalks {
		for _, block := range blocksAt(pages, w.places) {
			owners[block.where]++
		}
	}
	var blocks []sample
	for _, page := range pages {
		blocks = append(blocks, page.blocks...)
	}
	for _, block := range blocks {
		if n := owners[block.where]; n != 1 {
			t.Errorf("%s: %d walks own this block; list its page or section once in manualWalks", block.where, n)
		}
	}
	for command := range manualCannotRun {
		if !slices.ContainsFunc(blocks, func(s sample) bool { return strings.Contains(s.text, command) }) {
			t.Errorf("manualCannotRun lists %q, which is in no block", command)
		}
	}
}
