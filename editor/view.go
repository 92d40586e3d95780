package editor

import (
	"encoding/json"
	"path/filepath"

	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/graph/edit"
)

// ownInputs is the name by which the wires of a composite come from its own inputs.
const ownInputs = "inputs"

// A view is what the page draws of a text. No list or map in it is nil.
type view struct {
	// Readable is false for a text that is no graph at all.
	Readable bool              `json:"readable"`
	Units    []unitView        `json:"units"`
	Outputs  map[string]string `json:"outputs"`
	// Inputs and Declared are the file's own.
	Inputs     json.RawMessage    `json:"inputs"`
	Declared   []edit.Declaration `json:"declared"`
	Composites []entry            `json:"composites"`
	// Libraries tell the page when the catalogue changes.
	Libraries []string       `json:"libraries"`
	Problems  graph.Problems `json:"problems"`
}

type unitView struct {
	Name    string                     `json:"name"`
	Type    string                     `json:"type"`
	Line    int                        `json:"line"`
	Args    map[string]json.RawMessage `json:"args"`
	Secrets map[string]string          `json:"secrets"`
	Inputs  map[string][]string        `json:"inputs"`
}

func viewOf(g *graph.Graph, problems graph.Problems) view {
	v := view{
		Readable: g.Spec != nil, Units: []unitView{}, Outputs: map[string]string{},
		Inputs: json.RawMessage("[]"), Declared: []edit.Declaration{}, Composites: []entry{}, Libraries: []string{}, Problems: graph.Problems{},
	}
	for _, problem := range problems {
		problem.File = filepath.ToSlash(problem.File)
		v.Problems = append(v.Problems, problem)
	}
	if !v.Readable {
		return v
	}
	document := edit.Read(g.File)
	for _, u := range document.Units {
		unit := unitView{u.Name, u.Type, u.Line, u.Args, map[string]string{}, map[string][]string{}}
		for name, secret := range u.Secrets {
			unit.Secrets[name] = secret.Reference
		}
		for _, input := range u.Inputs {
			unit.Inputs[input.Name] = input.Wires
		}
		v.Units = append(v.Units, unit)
	}
	for _, output := range document.Outputs {
		v.Outputs[output.Name] = output.Wires[0]
	}
	if v.Declared = document.Declared; len(g.Spec.Inputs) > 0 {
		v.Inputs = entryOf(g.Spec.ID, g.File)["inputs"]
	}
	listed := map[string]bool{}
	for _, u := range g.Units {
		if u.Composite != nil && !listed[u.Type.Text] {
			listed[u.Type.Text], v.Composites = true, append(v.Composites, entryOf(u.Type.Text, u.Composite))
		}
	}
	for _, library := range g.Libraries {
		v.Libraries = append(v.Libraries, library.Name+"@"+library.Version)
	}
	return v
}
