// Package schemas holds the JSON Schemas and the catalogue of metrostate's units and entities.
// The files are generated from the Go types and their comments: run `go generate ./schemas` after changing either.
package schemas

import (
	"embed"
	"io/fs"
	"path"
	"strings"
)

//go:generate go run ./internal/regenerate

//go:embed graph.schema.json
var graph string

//go:embed catalogue.json
var catalogue string

//go:embed units entities
var files embed.FS

const suffix = ".schema.json"

// Graph returns the JSON Schema (draft-07) of graph.yaml.
func Graph() string { return graph }

// Catalogue returns the JSON document that lists every unit and entity.
func Catalogue() string { return catalogue }

// A Set holds one JSON Schema (2020-12) for each id. A unit and an entity may have the same id.
type Set string

const (
	// Units describes each unit's args and secrets.
	Units Set = "units"
	// Entities describes each entity's JSON.
	Entities Set = "entities"
)

// Schema finds a schema by id.
func (s Set) Schema(id string) (schema string, ok bool) {
	data, err := files.ReadFile(string(s) + "/" + id + suffix)
	return string(data), err == nil
}

// IDs lists the set's ids, sorted.
func (s Set) IDs() []string {
	ids, _ := fs.Glob(files, string(s)+"/*"+suffix) // It fails only for a malformed pattern.
	for i, name := range ids {
		ids[i] = strings.TrimSuffix(path.Base(name), suffix)
	}
	return ids
}
