package editor

import (
	"encoding/json"
	"path/filepath"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/schemas/render"
)

// An entry is a graph file as the catalogue describes a unit, with its path under "file".
type entry map[string]json.RawMessage

// specOnly is a unit that can only be described.
type specOnly struct {
	contract.Unit
	spec contract.Spec
}

func (u *specOnly) Spec() *contract.Spec { return &u.spec }

// entryOf renders a file as a library of one unit. None of its steps can fail, as all of it is plain data.
func entryOf(id string, f *graph.File) entry {
	unit := &specOnly{spec: *f.Spec}
	unit.spec.ID, unit.spec.Inputs, unit.spec.Outputs = id, shapeless(f.Spec.Inputs), shapeless(f.Spec.Outputs)
	descriptions, _ := json.Marshal(f.Descriptions)
	files, _ := render.Files(&contract.Library{Units: []contract.Unit{unit}, Descriptions: string(descriptions)})
	var catalogue struct{ Units [1]entry }
	_ = json.Unmarshal(files[render.CatalogueFile], &catalogue)
	e := catalogue.Units[0]
	e["file"], _ = json.Marshal(filepath.ToSlash(f.Path))
	return e
}

// shapeless spares the rendering of the ports' entities. A port with a problem has no type to render.
func shapeless(ports []contract.Port) (all []contract.Port) {
	for _, p := range ports {
		p.Type = &contract.Type{Kind: contract.KindObject}
		all = append(all, p)
	}
	return all
}
