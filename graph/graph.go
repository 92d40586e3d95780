// Package graph reads, validates and deploys graph files.
//
// A file passes through three stages. Its YAML becomes a tree of [Node] with positions. The tree becomes a [File]
// of units and wires, which are checked against the units' specs. Last, the file is expanded into instances with
// typed settings: once by [Load], where references are unknown, and again by [Resolve], with their values.
package graph

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/secrets"
)

// FileName is the name of a project's graph file.
const FileName = "graph.yaml"

// The limits of a graph.
const (
	maxValues = 400_000 // With keys and comments. A file full of node ids has fewer.
	maxUnits  = 1000
	maxLevels = 16 // Of composites.
)

// Options say what a graph may use.
type Options struct {
	// Units are the unit types on offer.
	Units []contract.Unit
	// Library loads the units of a third-party plugin. If it is nil, a graph that lists one is refused.
	Library func(name, version string) ([]contract.Unit, error)
	// Dir is the directory that relative paths start from, in the call and in problems. Empty is the current one.
	Dir string
}

// A Graph is a graph file that has been read and checked. It must not be changed.
type Graph struct {
	*File
	// Libraries are the plugins that the file and its composites list, each once.
	Libraries []Library

	dir       string
	instances []*instance
	problems  error
}

// Load reads a graph file and the composites that it uses, and checks all that needs no network, configuration or environment.
//
// An error is of type [Problems]. The graph is never nil: beside an error it holds what could be understood,
// and refuses to be deployed.
func Load(path string, options Options) (*Graph, error) {
	text, err := readText(options.Dir, path)
	if err != nil {
		problems := Problems{{Position: Position{File: path}, Message: err.Error()}}
		return &Graph{File: &File{Path: path}, problems: problems}, problems
	}
	return Parse(path, text, options)
}

// Parse is [Load] for text that has been read already, as UTF-8.
func Parse(path string, text []byte, options Options) (*Graph, error) {
	l := newLoader(options)
	g := &Graph{File: l.parse(path, text), dir: filepath.Dir(Within(options.Dir, path))}
	g.Libraries, g.instances = l.libraries, rehearse(g.File, l.report)
	g.problems = l.report.err()
	return g, g.problems
}

// Locate finds where the unit that has a name in Pulumi is declared.
func (g *Graph) Locate(name string) (Position, bool) {
	for _, i := range g.instances {
		if i.name == name {
			return i.unit.Position, true
		}
	}
	return Position{}, false
}

// readText leaves the path out of its errors, which are shown beside it.
func readText(dir, path string) ([]byte, error) {
	text, err := secrets.ReadText(Within(dir, path))
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return text, err
}

// Within finds a path that a graph names: it starts at dir, unless it is absolute or starts with ~.
func Within(dir, path string) string {
	if expanded, err := secrets.ExpandHome(path); err == nil && filepath.IsAbs(expanded) {
		return expanded
	}
	return filepath.Join(dir, path)
}
