package editor

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"sync"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/graph/libraries"
	"github.com/metrostate-io/metrostate/graph/plan"
	"github.com/metrostate-io/metrostate/schemas"
	"github.com/metrostate-io/metrostate/schemas/render"
)

// A draft is the text that a page has for a file.
type draft struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// readers keeps the plugins of each file's libraries running from one edit to the next.
type readers struct {
	mu     sync.Mutex
	byPath map[string]*libraries.Project
}

// read parses a draft, and lends out the result.
func (p *project) read(d draft, use func(*libraries.Project, error)) {
	r := &p.readers
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byPath == nil {
		r.byPath = map[string]*libraries.Project{}
	}
	if r.byPath[d.Path] == nil {
		r.byPath[d.Path], _ = libraries.Open(p.dir, filepath.FromSlash(d.Path)) // Only the draft's problems matter.
	}
	use(r.byPath[d.Path], r.byPath[d.Path].Parse([]byte(d.Text)))
}

func (p *project) close() {
	p.readers.mu.Lock()
	defer p.readers.mu.Unlock()
	for _, reader := range p.readers.byPath {
		reader.Close()
	}
}

// parse gives a graph that holds what could be understood, whatever the problems.
func (p *project) parse(d draft) (g *graph.Graph, problems graph.Problems) {
	p.read(d, func(reader *libraries.Project, err error) {
		g = reader.Graph
		problems, _ = errors.AsType[graph.Problems](err)
	})
	return g, problems
}

// saved reads the project's graph as Pulumi would find it, and lists the unit types that its stacks may hold.
// The graph is never nil.
func (p *project) saved() (g *graph.Graph, specs []*contract.Spec, err error) {
	text, unreadable := readFile(filepath.Join(p.dir, p.main))
	p.read(draft{p.main, string(text)}, func(reader *libraries.Project, invalid error) {
		g, specs, err = reader.Graph, plan.Specs(reader.Units, reader.Graph), errors.Join(unreadable, invalid)
	})
	return g, specs, err
}

// catalogue has only the built-in units if a library cannot be loaded, which the draft's problems say.
func (p *project) catalogue(_ context.Context, d draft) (json.RawMessage, error) {
	catalogue := json.RawMessage(schemas.Catalogue())
	var err error
	p.read(d, func(reader *libraries.Project, _ error) {
		if len(reader.Graph.Libraries) > 0 && reader.Err() == nil {
			var files map[string][]byte
			files, err = reader.Schemas()
			catalogue = files[render.CatalogueFile]
		}
	})
	return catalogue, err
}
