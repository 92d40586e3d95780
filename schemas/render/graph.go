package render

import "encoding/json"

// The graph schema guides an editor; package graph has the last word. So it must accept every valid graph,
// and it rejects only what is wrong whatever the references stand for.

const (
	reference     = `\$\{\s*[a-z]+\s*:[^}]+\}`
	booleanWord   = `^\s*([Tt]rue|TRUE|[Ff]alse|FALSE|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)\s*$`
	compositePath = `[/\\]|\.ya?ml\s*$`
)

func graphSchema(c *catalogue) *schema {
	unit := closedObject()
	unit.add("type", &schema{Ref: "#/definitions/anyType"}, true)
	unit.add("args", openMap("The unit's settings.", nil), false)
	unit.add("secrets", openMap("The unit's secrets, each given as a reference.", secretValue()), false)
	unit.add("inputs", openMap("The wires into the unit, each written as unit.output.", nil), false)
	unit.add("renamedFrom", &schema{
		Description: "The unit's former names, so that a rename replaces nothing. A composite also takes a map from its own units to theirs.",
		Type:        typeNames{"string", "array", "object", "null"}, Others: optional(oneOrMore(text("", ""))),
	}, false)

	// Composites and the units of other libraries are checked only as far as all units are alike.
	known := &schema{Enum: []string{}}
	anyType := &schema{Description: "A unit's id, or the path of a graph file to use as a composite.", Type: typeNames{"string"}}
	var definitions properties
	for _, u := range c.Units {
		known.Enum = append(known.Enum, u.ID)
		anyType.AnyOf = append(anyType.AnyOf, &schema{Const: quoted(u.ID), Title: u.Title, Description: u.Description})
		unit.AllOf = append(unit.AllOf, &schema{
			If:   &schema{Properties: properties{{"type", &schema{Const: quoted(u.ID)}}}, Required: []string{"type"}},
			Then: &schema{Ref: "#/definitions/" + u.ID},
		})
		definitions = append(definitions, property{u.ID, graphUnit(u)})
	}
	anyType.AnyOf = append(anyType.AnyOf, text("", ""))
	knownType := &schema{AnyOf: []*schema{known, text(compositePath, "Unknown unit type.")}}

	file := closedObject()
	file.Dialect, file.Title = "http://json-schema.org/draft-07/schema#", "metrostate graph"
	file.Description = "Units, and the wires between them."
	file.add("version", &schema{Description: "The version of the file format.", AnyOf: []*schema{{Const: json.RawMessage("1")}, text(`^\s*1(\.0*)?\s*$`, "The version is 1.")}}, true)
	file.addLoosely("description", described("What the file does, for those who use it as a composite.", scalar()), false)
	file.add("libraries", openMap("Third-party plugins whose units the graph uses, each with its exact version.", text("", "")), false)
	addDeclarations(file)
	file.add("units", &schema{Description: "The units, by name.", Type: typeNames{"object"}, Others: &schema{Ref: "#/definitions/unit"}}, true)
	file.add("outputs", openMap("What the stack exports, or the composite gives, each written as unit.output.", oneOrMore(wire())), false)
	file.ByPattern = properties{{"^x-", &schema{Description: "A place for YAML anchors."}}}
	file.If = &schema{Required: []string{"libraries"}}
	file.Else = &schema{Properties: properties{{"units", &schema{Others: &schema{Properties: properties{{"type", knownType}}}}}}}
	file.Definitions = append(properties{{"unit", unit}, {"anyType", anyType}}, definitions...)
	return file
}

// graphUnit holds what one type of unit adds to the rules for all.
func graphUnit(u unitEntry) *schema {
	secrets, inputs := closedObject(), closedObject()
	for _, s := range u.Secrets {
		secrets.addLoosely(s.Name, described(s.Description, secretValue()), s.Required)
	}
	for _, port := range u.Inputs {
		wires, takes := oneOrMore(wire()), " Takes any number of "
		if !port.Multiple {
			wires.MaxItems, takes = new(1), " Takes one "
		}
		inputs.addLoosely(port.Name, described(port.Description+takes+port.Entity+".", wires), port.Required)
	}
	unit := &schema{Description: u.Description}
	for _, section := range (properties{{"args", graphObject(u.Args)}, {"secrets", secrets}, {"inputs", inputs}}) {
		unit.addLoosely(section.name, section.schema, len(section.Required) > 0)
	}
	return unit
}

// addLoosely adds a key that, unless it is required, may be left empty.
func (s *schema) addLoosely(name string, value *schema, required bool) {
	if !required {
		value = optional(value)
	}
	s.add(name, value, required)
}

func graphObject(strict *schema) *schema {
	object := closedObject()
	for _, p := range strict.Properties {
		object.addLoosely(p.name, graphValue(p.schema), strict.requires(p.name))
	}
	return object
}

// graphValue widens the schema of a value to the ways in which a graph may write it. A pattern binds only text.
func graphValue(strict *schema) *schema {
	var s *schema
	switch kind := strict.Type[0]; {
	case strict.Enum != nil:
		s = &schema{AnyOf: []*schema{{Enum: strict.Enum}, text(reference, "Expected one of the listed values, or a reference.")}}
	case kind == "string":
		s = scalar()
	case kind == "boolean":
		s = orText(&schema{Type: strict.Type}, booleanWord, "true or false")
	case kind == "array":
		item := graphValue(strict.Items)
		s = &schema{AnyOf: []*schema{{Type: strict.Type, Items: item, MaxItems: strict.MaxItems}, item}}
		if strict.MinItems != nil {
			s.AnyOf[0].MinItems = new(min(1, *strict.MinItems)) // One reference can make many items.
		}
	case strict.Others == nothing:
		s = orText(graphObject(strict), `^\s*\{`, "a map")
	case kind == "object":
		s = orText(&schema{Type: strict.Type, Others: optional(graphValue(strict.Others))}, `^\s*(\{|$)`, "a map")
	default:
		s = orText(&schema{Type: strict.Type, Minimum: strict.Minimum, Maximum: strict.Maximum}, `^\s*[-+]?\.?[0-9][-+.0-9eE]*\s*$`, "a number")
	}
	s.Description, s.Default = strict.Description, strict.Default
	return s
}

// orText also admits a reference, and text that spells a value of the type.
func orText(s *schema, spelling, what string) *schema {
	s.Type = typeNames{s.Type[0], "string"}
	s.Pattern, s.PatternError = reference+"|"+spelling, "Expected "+what+", or a reference."
	return s
}

func optional(s *schema) *schema {
	if s.Type == nil {
		s.AnyOf = append(s.AnyOf, &schema{Type: typeNames{"null"}})
	} else {
		s.Type = append(s.Type, "null")
	}
	return s
}

func described(description string, s *schema) *schema {
	s.Description = description
	return s
}

func text(pattern, complaint string) *schema {
	return &schema{Type: typeNames{"string"}, Pattern: pattern, PatternError: complaint}
}

func oneOrMore(item *schema) *schema {
	return &schema{Type: typeNames{"string", "array"}, Pattern: item.Pattern, PatternError: item.PatternError, Items: item}
}

func openMap(description string, values *schema) *schema {
	if values != nil {
		values = optional(values)
	}
	return &schema{Description: description, Type: typeNames{"object", "null"}, Others: values}
}

func scalar() *schema { return &schema{Type: typeNames{"string", "number", "boolean"}} }

func wire() *schema { return text(`\S\.\S`, "A wire is written as unit.output.") }

func secretValue() *schema {
	return text(`^\s*`+reference+`\s*$`, "A secret is never written in the graph: give ${config:KEY}, ${env:NAME} or ${file:PATH}.")
}
