package editor

import (
	"encoding/json"
	"path/filepath"

	"github.com/metrostate-io/metrostate/contract"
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
	Inputs     []port             `json:"inputs"`
	Declared   []edit.Declaration `json:"declared"`
	Composites []composite        `json:"composites"`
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
		Inputs: []port{}, Declared: []edit.Declaration{}, Composites: []composite{}, Libraries: []string{}, Problems: graph.Problems{},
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
	v.Inputs, v.Declared = portsOf(g.Spec.Inputs, g.File), document.Declared
	listed := map[string]bool{}
	for _, u := range g.Units {
		if u.Composite != nil && !listed[u.Type.Text] {
			listed[u.Type.Text], v.Composites = true, append(v.Composites, compositeOf(u.Type.Text, u.Composite))
		}
	}
	for _, library := range g.Libraries {
		v.Libraries = append(v.Libraries, library.Name+"@"+library.Version)
	}
	return v
}

// A port is an input, an output or, with no entity, a secret, as the catalogue writes them.
type port struct {
	Name        string `json:"name"`
	Entity      string `json:"entity"`
	Multiple    bool   `json:"multiple"`
	Required    bool   `json:"required"`
	Description string `json:"description"`
}

func portsOf(ports []contract.Port, f *graph.File) []port {
	all := make([]port, len(ports))
	for i, p := range ports {
		all[i] = port{p.Name, p.Entity.ID, p.Multiple, p.Required, f.Descriptions[p.Symbol]}
	}
	return all
}

// A composite is a file as an entry of the catalogue.
type composite struct {
	ID          string     `json:"id"`
	File        string     `json:"file"`
	Title       string     `json:"title"`
	Category    string     `json:"category"`
	Icon        string     `json:"icon"`
	Description string     `json:"description"`
	Args        *argSchema `json:"args"`
	Secrets     []port     `json:"secrets"`
	Inputs      []port     `json:"inputs"`
	Outputs     []port     `json:"outputs"`
}

func compositeOf(id string, f *graph.File) composite {
	spec := f.Spec
	c := composite{
		ID: id, File: filepath.ToSlash(f.Path), Title: spec.Title, Category: spec.Category, Icon: spec.Icon,
		Description: f.Descriptions[spec.Symbol], Args: &argSchema{Type: "object", Properties: map[string]*argSchema{}},
		Secrets: []port{}, Inputs: portsOf(spec.Inputs, f), Outputs: portsOf(spec.Outputs, f),
	}
	for _, p := range spec.Settings.Properties {
		if p.Secret {
			c.Secrets = append(c.Secrets, port{Name: p.Name, Required: p.Required, Description: f.Descriptions[p.Symbol]})
			continue
		}
		arg := schemaOf(p.Type)
		arg.Description, arg.Default = f.Descriptions[p.Symbol], p.Default
		if c.Args.Properties[p.Name] = arg; p.Required {
			c.Args.Required = append(c.Args.Required, p.Name)
		}
	}
	return c
}

// An argSchema is the JSON Schema of what a file can declare.
type argSchema struct {
	Type        string                `json:"type"`
	Description string                `json:"description,omitzero"`
	Default     json.RawMessage       `json:"default,omitzero"`
	Enum        []string              `json:"enum,omitzero"`
	Items       *argSchema            `json:"items,omitzero"`
	Others      *argSchema            `json:"additionalProperties,omitzero"`
	Properties  map[string]*argSchema `json:"properties,omitzero"`
	Required    []string              `json:"required,omitzero"`
}

func schemaOf(t *contract.Type) *argSchema {
	switch t.Kind {
	case contract.KindList:
		return &argSchema{Type: "array", Items: schemaOf(t.Elem)}
	case contract.KindMap:
		return &argSchema{Type: "object", Others: schemaOf(t.Elem)}
	}
	return &argSchema{Type: string(t.Kind), Enum: t.Enum}
}
