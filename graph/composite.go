package graph

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/metrostate-io/metrostate/contract"
)

// maxParameters bounds a file's args, secrets and inputs together.
const maxParameters = 200

// declare builds a file's spec from its args, secrets and inputs. The outputs follow once its wires are linked.
func (l *loader) declare(f *File, top map[string]*Node, s site) {
	name := filepath.Base(f.Path)
	f.Spec = &contract.Spec{
		ID: filepath.ToSlash(f.Path), Symbol: f.Path, Title: strings.TrimSuffix(name, filepath.Ext(name)),
		Category: "Composites", Icon: "mdi:graph-outline", Settings: &contract.Type{Kind: contract.KindObject},
	}
	f.Descriptions, f.defaults = map[string]string{}, map[string]property.Value{}
	f.describe(f.Spec.Symbol, top, s)
	for _, place := range []string{"args", "secrets", "inputs"} {
		for _, e := range s.field(place).entries(top[place]) {
			s := s.field(place, e.Key)
			switch other := section(f.Spec, e.Key); {
			case len(f.Spec.Settings.Properties)+len(f.Spec.Inputs) == maxParameters:
				s.fail(e.Position, "a file declares at most %d args, secrets and inputs", maxParameters)
				return
			case !portName.MatchString(e.Key):
				s.fail(e.Position, portNameRule)
			case other != "":
				s.fail(e.Position, "is already declared under %s", other)
			case place == "args":
				f.declareArg(e, s)
			case place == "secrets":
				f.declareSecret(e, s)
			default:
				l.declareInput(f, e, s)
			}
		}
	}
	if u := f.byName["inputs"]; u != nil && f.isInputs(u.Name) {
		site{report: s.report, unit: u.Name}.fail(u.Position, "this name is taken by the file's own inputs")
	}
}

func (f *File) describe(symbol string, fields map[string]*Node, s site) {
	if n := fields["description"]; n != nil {
		f.Descriptions[symbol], _ = s.field("description").word(n, "text")
	}
}

// property reads what all declarations have in common, and returns their other keys.
func (f *File) property(e Entry, s site, keys ...string) (contract.Property, map[string]*Node) {
	fields := s.fields(e.Value, append(keys, "description", "required")...)
	p := contract.Property{Name: e.Key, Symbol: f.Path + "#" + e.Key, Required: s.flag(fields, "required", fields["default"] == nil)}
	f.describe(p.Symbol, fields, s)
	return p, fields
}

func (s site) flag(fields map[string]*Node, key string, otherwise bool) bool {
	n := fields[key]
	if n == nil {
		return otherwise
	}
	value, ok := booleans[strings.ToLower(strings.TrimSpace(n.Text))]
	if !ok {
		s.field(key).fail(n.Position, "expected true or false")
	}
	return value
}

// kind reads the name of a type, which is string if it is left out.
func (s site) kind(fields map[string]*Node, key string, more ...string) *contract.Type {
	if n := fields[key]; n != nil {
		valid, name := append([]string{"string", "integer", "number", "boolean"}, more...), strings.TrimSpace(n.Text)
		if slices.Contains(valid, name) {
			return &contract.Type{Kind: contract.Kind(name)}
		}
		s.field(key).fail(n.Position, "unknown type %q; %s", name, s.suggest(name, valid))
	}
	return &contract.Type{Kind: contract.KindString}
}

func (f *File) declareArg(e Entry, s site) {
	p, fields := f.property(e, s, "type", "items", "enum", "default")
	p.Type = s.kind(fields, "type", "list", "map")
	scalar := p.Type
	if p.Type.Kind == contract.KindList || p.Type.Kind == contract.KindMap {
		scalar = s.kind(fields, "items")
		p.Type.Elem = scalar
	} else if n := fields["items"]; n != nil {
		s.field("items").fail(n.Position, "has no effect unless the type is list or map")
	}
	for _, n := range fields["enum"].List() {
		if scalar.Kind != contract.KindString {
			s.field("enum").fail(fields["enum"].Position, "only strings can have an enum")
		} else if value, ok := s.field("enum").word(n, "text"); ok {
			scalar.Enum = append(scalar.Enum, value)
		}
	}
	if n := fields["default"]; n != nil {
		s := s.field("default")
		if p.Required {
			s.fail(n.Position, "has no effect on an arg that is required")
		}
		d := (&scope{expansion: &expansion{budget: newBudget()}, file: f}).decoder()
		value := unknown
		if holdsReference(n) {
			s.fail(n.Position, "cannot hold a reference")
		} else {
			value = d.value(n, p.Type, s)
		}
		alone := contract.Spec{Settings: &contract.Type{Kind: contract.KindObject, Properties: []contract.Property{p}}}
		for _, problem := range alone.Check(property.Map{}.Set(p.Name, value), nil) {
			s.field(problem.Path[1:]...).fail(n.Position, "%s", problem.Message)
			value = unknown
		}
		if f.defaults[p.Name] = value; !value.HasComputed() {
			p.Default, _ = json.Marshal(resource.ToResourcePropertyValue(value).Mappable()) // Plain values always marshal.
		}
	}
	f.Spec.Settings.Properties = append(f.Spec.Settings.Properties, p)
}

func (f *File) declareSecret(e Entry, s site) {
	if e.Value.Kind == ScalarNode {
		s.fail(e.Value.Position, "a secret is only declared here; its reference goes under the secrets of a unit")
		e.Value = nil
	}
	p, _ := f.property(e, s)
	p.Type, p.Secret = contract.TypeOf[string](), true
	f.Spec.Settings.Properties = append(f.Spec.Settings.Properties, p)
}

func (l *loader) declareInput(f *File, e Entry, s site) {
	p, fields := f.property(e, s, "entity", "multiple")
	input := contract.Port{Property: p, Multiple: s.flag(fields, "multiple", false)}
	known := l.entities()
	if n := fields["entity"]; n == nil {
		s.field("entity").fail(e.Position, "is required")
	} else if sample, ok := known[strings.TrimSpace(n.Text)]; ok {
		if input.Entity, input.Type = sample.Entity, sample.Type; sample.Multiple {
			input.Type = sample.Type.Elem
		}
		if input.Multiple {
			input.Type = &contract.Type{Kind: contract.KindList, Elem: input.Type}
		}
	} else if !l.incomplete {
		s.field("entity").fail(n.Position, "unknown entity %q; %s", n.Text, s.suggest(n.Text, slices.Sorted(maps.Keys(known))))
	}
	f.Spec.Inputs = append(f.Spec.Inputs, input)
}

// entities finds a port of each entity that some unit takes or gives.
func (l *loader) entities() map[string]contract.Port {
	ports := map[string]contract.Port{}
	for _, unit := range l.types {
		for _, p := range slices.Concat(unit.Spec().Inputs, unit.Spec().Outputs) {
			ports[p.Entity.ID] = p
		}
	}
	return ports
}
