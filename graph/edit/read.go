package edit

import (
	"encoding/json"
	"strings"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/graph"
)

// A Document is what a file says, in the order in which it says it. No list or map in it is nil.
type Document struct {
	Units    []Unit        `json:"units"`
	Outputs  []Connection  `json:"outputs"`
	Declared []Declaration `json:"declared"`
}

// A Declaration is one of the file's own args, secrets or inputs.
type Declaration struct {
	Section string `json:"section"`
	Name    string `json:"name"`
	// Fields have every scalar as text. For a secret they are only those that can hold no value.
	Fields map[string]json.RawMessage `json:"fields"`
}

// A Unit is one entry under units.
type Unit struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Line int    `json:"line"`
	// Args are read by the types of their fields, and have their references and escapes as they are written.
	Args        map[string]json.RawMessage `json:"args"`
	Secrets     map[string]Secret          `json:"secrets"`
	Inputs      []Connection               `json:"inputs"`
	RenamedFrom []string                   `json:"renamedFrom"`
}

// A Secret is a reference or, if Literal is set, something else that the file should not hold and that is withheld.
type Secret struct {
	Reference string `json:"reference,omitzero"`
	Literal   bool   `json:"literal,omitzero"`
}

// A Connection is an input of a unit, or an output of the file. Its wires are written as unit.output.
type Connection struct {
	Name  string   `json:"name"`
	Wires []string `json:"wires"`
}

// Read describes a file, whatever its validation problems. It holds no literal secret, even one that stands under
// the wrong key. A file whose Root is nil did not parse, and gives no units: show its problem in place of a canvas.
func Read(f *graph.File) Document {
	d := Document{Units: make([]Unit, len(f.Units)), Outputs: readConnections(nil, f.Outputs), Declared: readDeclarations(f.Root)}
	for i, u := range f.Units {
		unit := Unit{
			Name: u.Name, Type: u.Type.Text, Line: u.Line, Args: map[string]json.RawMessage{}, Secrets: map[string]Secret{},
			Inputs: readConnections(u, u.Inputs), RenamedFrom: []string{},
		}
		for _, e := range u.Args {
			if e.Value.Kind != graph.NullNode && isShown(u, "args", e) {
				unit.Args[e.Key] = formValue(e.Value, argType(u, e.Key))
			}
		}
		for _, e := range u.Secrets {
			if e.Value.Kind == graph.NullNode || graph.CheckPortName(e.Key) != nil {
				continue
			}
			if unit.Secrets[e.Key] = (Secret{Literal: true}); e.Value.IsSecretReference() {
				unit.Secrets[e.Key] = Secret{Reference: strings.TrimSpace(e.Value.Text)}
			}
		}
		for _, former := range u.RenamedFrom {
			unit.RenamedFrom = append(unit.RenamedFrom, former.Text)
		}
		d.Units[i] = unit
	}
	return d
}

// formValue holds no null. A key with no value is left out, and an empty item of a list is empty text.
func formValue(n *graph.Node, t *contract.Type) json.RawMessage {
	var value any
	_ = json.Unmarshal(n.JSON(t), &value) // It is JSON.
	text, _ := json.Marshal(withoutNulls(value))
	return text
}

func withoutNulls(value any) any {
	switch value := value.(type) {
	case nil:
		return ""
	case []any:
		for i, item := range value {
			value[i] = withoutNulls(item)
		}
	case map[string]any:
		for key, item := range value {
			if value[key] = withoutNulls(item); item == nil {
				delete(value, key)
			}
		}
	}
	return value
}

func readDeclarations(root *graph.Node) []Declaration {
	all := []Declaration{}
	for _, section := range declarable {
		for _, e := range entries(root.Get(section)) {
			d := Declaration{section, e.Key, map[string]json.RawMessage{}}
			for _, field := range e.Value.Entries {
				if field.Value.Kind != graph.NullNode && (section != "secrets" || field.Key == "description" || field.Key == "required") {
					d.Fields[field.Key] = formValue(field.Value, nil)
				}
			}
			if graph.CheckPortName(e.Key) == nil {
				all = append(all, d)
			}
		}
	}
	return all
}

func readConnections(u *graph.Unit, connections []graph.Connection) []Connection {
	all := []Connection{}
	for _, c := range connections {
		if graph.CheckPortName(c.Name) != nil || isSecret(u, c.Name) {
			continue
		}
		wires := make([]string, len(c.Wires))
		for i, w := range c.Wires {
			wires[i] = strings.TrimSuffix(w.String(), ".")
		}
		all = append(all, Connection{c.Name, wires})
	}
	return all
}

// isShown is false for an entry of a unit's section that may hold a secret. That includes a key that has swallowed
// its value for want of a space.
func isShown(u *graph.Unit, section string, e graph.Entry) bool {
	return graph.CheckPortName(e.Key) == nil && (section != "secrets" && !isSecret(u, e.Key) || e.Value.IsSecretReference())
}

func isSecret(u *graph.Unit, name string) bool {
	if u == nil || u.Spec == nil {
		return false
	}
	p, ok := u.Spec.Settings.Property(name)
	return ok && p.Secret
}

func argType(u *graph.Unit, name string) *contract.Type {
	if u.Spec != nil {
		if p, ok := u.Spec.Settings.Property(name); ok {
			return p.Type
		}
	}
	return nil
}
