// Package libraries opens a graph together with the third-party libraries that it lists.
package libraries

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/schemas"
	"github.com/metrostate-io/metrostate/schemas/render"
)

// A Project is a graph with all the units that it may use. Its libraries' plugins run until Close.
// It is not safe for concurrent use.
type Project struct {
	Graph *graph.Graph
	// Units are the built-in units, then those of the graph's libraries.
	Units []contract.Unit

	dir, graphDir string
	builtin       *contract.Library
	// running holds each plugin that has been started, by name and version, and used those of the current graph.
	running map[[2]string]*contract.Plugin
	used    []*contract.Library
	// unusable holds the graph's problems with its libraries.
	unusable graph.Problems
}

// Open reads a graph file, whose path starts at dir, and loads its libraries. It uses no network.
// The error is that of [graph.Load]. The project is never nil, and must be closed even beside an error.
func Open(dir, path string) (*Project, error) {
	p := &Project{dir: dir, graphDir: filepath.Dir(path), builtin: schemas.Library(), running: map[[2]string]*contract.Plugin{}}
	if !filepath.IsAbs(path) {
		p.graphDir = filepath.Join(dir, p.graphDir)
	}
	return p, p.read(func(options graph.Options) (*graph.Graph, error) { return graph.Load(path, options) })
}

// Parse replaces the graph by an edited text of its file. It starts only the plugins that are new to the project.
func (p *Project) Parse(text []byte) error {
	return p.read(func(options graph.Options) (*graph.Graph, error) { return graph.Parse(p.Graph.Path, text, options) })
}

func (p *Project) read(load func(graph.Options) (*graph.Graph, error)) (err error) {
	p.Units, p.used, p.unusable = slices.Clone(p.builtin.Units), nil, nil
	p.Graph, err = load(graph.Options{Units: p.builtin.Units, Library: p.load, Dir: p.dir})
	problems, _ := errors.AsType[graph.Problems](err)
	for _, problem := range problems {
		if slices.ContainsFunc(p.Graph.Libraries, func(l graph.Library) bool { return l.Position == problem.Position }) {
			p.unusable = append(p.unusable, problem)
		}
	}
	return err
}

func (p *Project) load(name, version string) ([]contract.Unit, error) {
	if name == p.builtin.Name {
		return nil, errors.New("its units are built in, and need no entry here")
	}
	plugin := p.running[[2]string{name, version}]
	if plugin == nil {
		var err error
		if plugin, err = start(p.graphDir, name, version); err != nil {
			return nil, err
		}
		p.running[[2]string{name, version}] = plugin
	}
	for _, other := range append([]*contract.Library{p.builtin}, p.used...) {
		if err := compareEntities(&plugin.Library, other); err != nil {
			return nil, err
		}
	}
	p.used, p.Units = append(p.used, &plugin.Library), append(p.Units, plugin.Units...)
	return plugin.Units, nil
}

// Err returns the problems of the libraries that could not be loaded, whatever else is wrong with the graph.
func (p *Project) Err() error {
	if p.unusable != nil {
		return fmt.Errorf("the graph's libraries cannot be used\n%w", p.unusable)
	}
	return nil
}

// Schemas returns the catalogue and the JSON Schemas of the project's units, named as [render.Files] names them.
func (p *Project) Schemas() (map[string][]byte, error) {
	if err := p.Err(); err != nil {
		return nil, err
	}
	return render.Files(p.builtin, p.used...)
}

// Close ends the plugins.
func (p *Project) Close() {
	for _, plugin := range p.running {
		plugin.Close()
	}
}
