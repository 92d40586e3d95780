package contract

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// PackageSchema returns the schema from which Pulumi checks YAML programs and generates SDKs. Each unit is a component.
// Resources and lookups are left out, as only units use them. No property is plain: each takes another's output.
func (l *Library) PackageSchema() ([]byte, error) {
	if err := l.Verify(); err != nil {
		return nil, err
	}
	docs, err := l.Docs()
	if err != nil {
		return nil, err
	}
	s := &packageSchema{
		Name: l.Name, Version: l.Version, Description: "The units of the library " + l.Name + ", as components.",
		Resources: map[string]packageObject{}, Types: map[string]packageObject{},
		docs: docs, tokens: map[*Type]string{},
	}
	for _, unit := range l.Units {
		spec := unit.Spec()
		component := packageObject{Description: docs[spec.Symbol], IsComponent: true}
		component.InputProperties, component.RequiredInputs = s.properties(append(portProperties(spec.Inputs), spec.Settings.Properties...), true)
		component.Properties, component.Required = s.properties(portProperties(spec.Outputs), true)
		s.Resources[spec.Token] = component
	}
	return json.MarshalIndent(s, "", "  ")
}

func portProperties(ports []Port) (properties []Property) {
	for _, p := range ports {
		properties = append(properties, p.Property)
	}
	return properties
}

type packageSchema struct {
	Name        string                   `json:"name"`
	Version     string                   `json:"version"`
	Description string                   `json:"description"`
	Resources   map[string]packageObject `json:"resources"`
	Types       map[string]packageObject `json:"types"`

	docs   Docs
	tokens map[*Type]string
}

// A packageObject is a component, an object type or an enum.
type packageObject struct {
	Description     string                  `json:"description,omitzero"`
	Type            Kind                    `json:"type,omitzero"`
	IsComponent     bool                    `json:"isComponent,omitzero"`
	InputProperties map[string]packageValue `json:"inputProperties,omitzero"`
	RequiredInputs  []string                `json:"requiredInputs,omitzero"`
	Properties      map[string]packageValue `json:"properties,omitzero"`
	Required        []string                `json:"required,omitzero"`
	Enum            []packageChoice         `json:"enum,omitzero"`
}

type packageChoice struct {
	Value string `json:"value"`
}

type packageValue struct {
	Description string          `json:"description,omitzero"`
	Type        Kind            `json:"type,omitzero"`
	Ref         string          `json:"$ref,omitzero"`
	Items       *packageValue   `json:"items,omitzero"`
	Values      *packageValue   `json:"additionalProperties,omitzero"`
	Default     json.RawMessage `json:"default,omitzero"`
	Secret      bool            `json:"secret,omitzero"`
}

// properties describes those of a component or of an object. Only a component's have enum types: Pulumi YAML refuses
// to pass on an enum, even to the same one, and with it any object that holds one.
func (s *packageSchema) properties(list []Property, enums bool) (values map[string]packageValue, required []string) {
	values = map[string]packageValue{}
	for _, p := range list {
		value := s.value(p.Type, enums)
		value.Secret = p.Secret
		// What Pulumi's schema has no key for goes into the description.
		sentences, counted := []string{s.docs[p.Symbol]}, ""
		if p.Type.Kind == KindList {
			counted = " number of items"
		}
		if choices := cmp.Or(p.Type.Elem, p.Type).Enum; choices != nil && !enums {
			sentences = append(sentences, "Values: `"+strings.Join(choices, "`, `")+"`.")
		}
		if p.Min != nil {
			sentences = append(sentences, fmt.Sprintf("Minimum%s: %d.", counted, *p.Min))
		}
		if p.Max != nil {
			sentences = append(sentences, fmt.Sprintf("Maximum%s: %d.", counted, *p.Max))
		}
		if p.Type.isScalar() {
			value.Default = p.Default
		} else if p.Default != nil {
			sentences = append(sentences, fmt.Sprintf("Default: `%s`.", p.Default))
		}
		value.Description = strings.TrimSpace(strings.Join(sentences, " "))
		values[p.Name] = *value
		if p.Required {
			required = append(required, p.Name)
		}
	}
	return values, required
}

func (t *Type) isScalar() bool { return t.Elem == nil && t.Kind != KindObject }

func (s *packageSchema) value(t *Type, enums bool) *packageValue {
	switch {
	case t.Kind == KindList:
		return &packageValue{Type: "array", Items: s.value(t.Elem, enums)}
	case t.Kind == KindMap:
		return &packageValue{Type: "object", Values: s.value(t.Elem, enums)}
	case t.Kind == KindObject || t.Enum != nil && enums:
		return &packageValue{Ref: "#/types/" + s.declare(t)}
	}
	return &packageValue{Type: t.Kind}
}

// Name returns the Go name of an object or an enum, without its package or type arguments.
func (t *Type) Name() string {
	name, _, _ := strings.Cut(t.Symbol, "[")
	return name[strings.LastIndexByte(name, '.')+1:]
}

// declare adds an object or an enum under its Go name, numbered if another type has that name.
func (s *packageSchema) declare(t *Type) string {
	if token, ok := s.tokens[t]; ok {
		return token
	}
	base := s.Name + ":entities:" + cmp.Or(t.Name(), "Object")
	token := base
	for n := 2; s.Types[token].Type != ""; n++ {
		token = fmt.Sprint(base, n)
	}
	declared := packageObject{Description: s.docs[t.Symbol], Type: t.Kind}
	s.tokens[t], s.Types[token] = token, declared
	for _, value := range t.Enum {
		declared.Enum = append(declared.Enum, packageChoice{value})
	}
	if t.Kind == KindObject {
		declared.Properties, declared.Required = s.properties(t.Properties, false)
	}
	s.Types[token] = declared
	return token
}
