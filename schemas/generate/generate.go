// Package generate turns a library, and the doc comments in its source, into schemas, a catalogue and a reference page.
//
// It needs the go command and the library's source, so call it from a program that `go generate` runs, and embed
// what it writes. The comments must describe every unit, entity, arg, secret, port and field.
package generate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/metrostate-io/metrostate/contract"
)

// Options say what to describe, and where the files go.
type Options struct {
	Library *contract.Library
	// Entities are listed along with those that the library's ports carry.
	Entities []Entity
	// Dir gets catalogue.json, graph.schema.json, units/ID.schema.json and entities/ID.schema.json.
	Dir string
	// Reference is the path of the Markdown page.
	Reference string
}

const schemaSuffix = ".schema.json"

// Write brings the files up to date, and deletes the schemas of units and entities that are gone.
func Write(options Options) error {
	changes, err := pending(options)
	if err != nil {
		return err
	}
	for path, content := range changes {
		if content == nil {
			err = os.Remove(path)
		} else if err = os.MkdirAll(filepath.Dir(path), 0o777); err == nil {
			err = os.WriteFile(path, content, 0o666)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Stale lists the files that Write would create, change or delete.
func Stale(options Options) ([]string, error) {
	changes, err := pending(options)
	return slices.Sorted(maps.Keys(changes)), err
}

// pending maps each file that is out of date to its new content, or to nil if it must go.
func pending(options Options) (map[string][]byte, error) {
	if options.Library == nil || options.Dir == "" || options.Reference == "" {
		return nil, errors.New("generating schemas needs a Library, a Dir and a Reference")
	}
	files, err := render(options)
	if err != nil {
		return nil, err
	}
	existing, err := fs.Glob(os.DirFS(options.Dir), "*/*"+schemaSuffix)
	if err != nil {
		return nil, err
	}
	changes := map[string][]byte{}
	for _, name := range existing {
		path, folder := filepath.Join(options.Dir, name), filepath.Dir(name)
		if files[path] == nil && (folder == "units" || folder == "entities") {
			changes[path] = nil
		}
	}
	for path, content := range files {
		old, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		// Git may have checked the file out with CRLF.
		if !bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), content) {
			changes[path] = content
		}
	}
	return changes, nil
}

func render(options Options) (map[string][]byte, error) {
	c, err := newCatalogue(options.Library, options.Entities)
	if err != nil {
		return nil, err
	}
	documents := map[string]any{"catalogue.json": c, "graph" + schemaSuffix: graphSchema(c)}
	for _, u := range c.Units {
		documents["units/"+u.ID+schemaSuffix] = u.settings.document(u.Title, u.Description)
	}
	for _, e := range c.Entities {
		documents["entities/"+e.ID+schemaSuffix] = e.Schema.document(e.ID, e.Description)
	}
	files := map[string][]byte{options.Reference: referencePage(c)}
	for name, document := range documents {
		text, err := json.MarshalIndent(document, "", "  ")
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		files[filepath.Join(options.Dir, name)] = append(text, '\n')
	}
	return files, nil
}
