package render

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/metrostate-io/metrostate/contract"
)

// schema is as much of JSON Schema as we write.
type schema struct {
	Dialect     string          `json:"$schema,omitzero"`
	Ref         string          `json:"$ref,omitzero"`
	Title       string          `json:"title,omitzero"`
	Description string          `json:"description,omitzero"`
	Type        typeNames       `json:"type,omitzero"`
	Const       json.RawMessage `json:"const,omitzero"`
	Enum        []string        `json:"enum,omitzero"`
	Default     json.RawMessage `json:"default,omitzero"`
	Secret      bool            `json:"x-secret,omitzero"`
	Pattern     string          `json:"pattern,omitzero"`
	// PatternError is what yaml-language-server shows in place of the pattern.
	PatternError string     `json:"patternErrorMessage,omitzero"`
	Minimum      *int       `json:"minimum,omitzero"`
	Maximum      *int       `json:"maximum,omitzero"`
	MinItems     *int       `json:"minItems,omitzero"`
	MaxItems     *int       `json:"maxItems,omitzero"`
	Items        *schema    `json:"items,omitzero"`
	Properties   properties `json:"properties,omitzero"`
	ByPattern    properties `json:"patternProperties,omitzero"`
	Required     []string   `json:"required,omitzero"`
	Others       *schema    `json:"additionalProperties,omitzero"`
	AnyOf        []*schema  `json:"anyOf,omitzero"`
	AllOf        []*schema  `json:"allOf,omitzero"`
	If           *schema    `json:"if,omitzero"`
	Then         *schema    `json:"then,omitzero"`
	Else         *schema    `json:"else,omitzero"`
	Definitions  properties `json:"definitions,omitzero"`

	source *contract.Type
}

// nothing is the schema that no value fits.
var nothing = &schema{}

func (s *schema) MarshalJSON() ([]byte, error) {
	if s == nothing {
		return []byte("false"), nil
	}
	type fields schema
	return json.Marshal((*fields)(s))
}

type typeNames []string

func (t typeNames) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]string(t))
}

// properties keep their declared order, which forms and completion follow.
type properties []property

type property struct {
	name string
	*schema
}

func (ps properties) MarshalJSON() ([]byte, error) {
	text := []byte("{")
	for i, p := range ps {
		value, err := json.Marshal(p.schema)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			text = append(text, ',')
		}
		text = fmt.Appendf(text, "%s:%s", quoted(p.name), value)
	}
	return append(text, '}'), nil
}

func quoted(text string) json.RawMessage {
	encoded, _ := json.Marshal(text) // A string always encodes.
	return encoded
}

func closedObject() *schema {
	return &schema{Type: typeNames{"object"}, Properties: properties{}, Others: nothing}
}

func (s *schema) add(name string, value *schema, required bool) {
	s.Properties = append(s.Properties, property{name, value})
	if required {
		s.Required = append(s.Required, name)
	}
}

func (s *schema) requires(name string) bool { return slices.Contains(s.Required, name) }

// document returns the schema as a file of its own.
func (s *schema) document(title, description string) *schema {
	file := *s
	file.Dialect, file.Title, file.Description = "https://json-schema.org/draft/2020-12/schema", title, description
	return &file
}

func schemaOf(t *contract.Type, docs contract.Docs) *schema {
	var s *schema
	switch t.Kind {
	case contract.KindList:
		s = &schema{Type: typeNames{"array"}, Items: schemaOf(t.Elem, docs)}
	case contract.KindMap:
		s = &schema{Type: typeNames{"object"}, Others: schemaOf(t.Elem, docs)}
	case contract.KindObject:
		s = closedObject()
		for _, p := range t.Properties {
			s.add(p.Name, schemaOfProperty(p, docs), p.Required)
		}
	default:
		s = &schema{Type: typeNames{string(t.Kind)}, Enum: t.Enum}
	}
	s.source = t
	return s
}

func schemaOfProperty(p contract.Property, docs contract.Docs) *schema {
	s := schemaOf(p.Type, docs)
	s.Description, s.Default, s.Secret = docs[p.Symbol], p.Default, p.Secret
	switch p.Type.Kind {
	case contract.KindList:
		s.MinItems, s.MaxItems = p.Min, p.Max
	case contract.KindInteger, contract.KindNumber:
		s.Minimum, s.Maximum = p.Min, p.Max
	}
	return s
}
