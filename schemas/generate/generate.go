// Package generate turns a library, and the doc comments in its source, into schemas, a catalogue and a reference page.
//
// It needs the go command and the library's source, so call it from a program that `go generate` runs, and embed
// what it writes. The comments must describe every unit, entity, arg, secret, port and field.
package generate

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/schemas/render"
)

// Options say what to describe, and where the files go.
type Options struct {
	Library *contract.Library
	// Dir gets catalogue.json, graph.schema.json, units/ID.schema.json, entities/ID.schema.json,
	// descriptions.json and pulumi.json, the schema of the Pulumi package.
	Dir string
	// Reference is the path of the Markdown page.
	Reference string
}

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
	files, err := contents(options)
	if err != nil {
		return nil, err
	}
	existing, err := fs.Glob(os.DirFS(options.Dir), "*/*"+render.SchemaSuffix)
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

// contents returns each file by its path.
func contents(options Options) (map[string][]byte, error) {
	descriptions, err := Descriptions(options.Library)
	if err != nil {
		return nil, err
	}
	library := *options.Library
	library.Descriptions = string(descriptions)
	named, err := render.Files(&library)
	if err != nil {
		return nil, err
	}
	packageSchema, err := library.PackageSchema()
	if err != nil {
		return nil, err
	}
	named["descriptions.json"], named["pulumi.json"] = descriptions, append(packageSchema, '\n')
	files := map[string][]byte{}
	for name, content := range named {
		files[filepath.Join(options.Dir, name)] = content
	}
	files[options.Reference], err = render.Reference(&library)
	return files, err
}
