// Package schemas holds the JSON Schemas and the catalogue of metrostate's units and entities.
// The files are generated from the Go types and their comments: run `go generate ./schemas` after changing either.
package schemas

import _ "embed"

//go:generate go run ./internal/regenerate

//go:embed graph.schema.json
var graph string

//go:embed catalogue.json
var catalogue string

// Graph returns the JSON Schema (draft-07) of graph.yaml.
func Graph() string { return graph }

// Catalogue returns the JSON document that lists every unit and entity.
func Catalogue() string { return catalogue }
