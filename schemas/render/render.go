// Package render makes the JSON Schemas, the catalogue and the reference page of libraries. It needs no source code.
package render

import (
	"encoding/json"
	"fmt"

	"github.com/metrostate-io/metrostate/contract"
)

// The names of the files. A unit's schema is units/ID.schema.json, and an entity's entities/ID.schema.json.
const (
	CatalogueFile = "catalogue.json"
	GraphFile     = "graph" + SchemaSuffix
	SchemaSuffix  = ".schema.json"
)

// Files returns the catalogue and the schemas, by name, of a library and the third-party ones used with it.
func Files(library *contract.Library, others ...*contract.Library) (map[string][]byte, error) {
	c, err := newCatalogue(append([]*contract.Library{library}, others...))
	if err != nil {
		return nil, err
	}
	documents := map[string]any{CatalogueFile: c, GraphFile: graphSchema(c)}
	for _, u := range c.Units {
		documents["units/"+u.ID+SchemaSuffix] = u.settings.document(u.Title, u.Description)
	}
	for _, e := range c.Entities {
		documents["entities/"+e.ID+SchemaSuffix] = e.Schema.document(e.ID, e.Description)
	}
	files := map[string][]byte{}
	for name, document := range documents {
		text, err := json.MarshalIndent(document, "", "  ")
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		files[name] = append(text, '\n')
	}
	return files, nil
}

// Reference returns a library's reference page, in Markdown.
func Reference(library *contract.Library) ([]byte, error) {
	c, err := newCatalogue([]*contract.Library{library})
	if err != nil {
		return nil, err
	}
	return referencePage(c), nil
}
