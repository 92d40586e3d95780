package render

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/contract"
)

// page writes the reference. Each object type gets one table, and everything else links to it.
type page struct {
	bytes.Buffer
	// headings holds the heading of each object type that has one so far.
	headings map[*contract.Type]string
	// nested are the object types that are no entity, in order of first mention.
	nested []*schema
}

func referencePage(c *catalogue) []byte {
	p := &page{headings: map[*contract.Type]string{}}
	for _, e := range c.Entities {
		p.headings[e.Schema.source] = entityHeading(e.ID)
	}
	p.WriteString("<!-- Generated from the Go types and their comments by `go generate`. Do not edit. -->\n\n# Units\n\n")
	p.WriteString("A unit takes args, secrets and inputs, and gives outputs. An output fits an input of the same [entity](#entities).\n")
	p.header("Unit", "Category", "Title")
	for _, u := range c.Units {
		p.row(link(u.ID, u.ID), u.Category, u.Title)
	}
	for _, u := range c.Units {
		p.unit(u)
	}
	p.WriteString("\n## Entities\n\nEntities are the values that travel from outputs to inputs.\n")
	for _, e := range c.Entities {
		fmt.Fprintf(&p.Buffer, "\n### %s\n\n%s\n", entityHeading(e.ID), prose(e.Description))
		p.fields("Field", e.Schema)
	}
	if len(p.nested) > 0 {
		p.WriteString("\n## Nested objects\n")
	}
	for i := 0; i < len(p.nested); i++ { // The list grows as its tables mention more types.
		fmt.Fprintf(&p.Buffer, "\n### %s\n", p.headings[p.nested[i].source])
		p.fields("Field", p.nested[i])
	}
	return p.Bytes()
}

// entityHeading differs from the heading of a unit with the same id.
func entityHeading(id string) string { return id + entitySuffix }

const entitySuffix = " entity"

func (p *page) unit(u unitEntry) {
	fmt.Fprintf(&p.Buffer, "\n## %s\n\n%s\n", u.ID, prose(u.Description))
	p.fields("Arg", u.Args)
	if len(u.Secrets) > 0 {
		p.header("Secret", "Description")
	}
	for _, s := range u.Secrets {
		p.row(nameCell(s.Name, s.Required), prose(s.Description))
	}
	p.ports("Input", u.Inputs)
	p.ports("Output", u.Outputs)
}

func (p *page) ports(kind string, ports []portEntry) {
	if len(ports) > 0 {
		p.header(kind, "Entity", "Description")
	}
	for _, port := range ports {
		entity := link(port.Entity, entityHeading(port.Entity))
		if port.Multiple {
			entity = "list of " + entity
		}
		p.row(nameCell(port.Name, port.Required && kind == "Input"), entity, prose(port.Description))
	}
}

func (p *page) fields(kind string, object *schema) {
	if len(object.Properties) > 0 {
		p.header(kind, "Type", "Description")
	}
	for _, field := range object.Properties {
		description := prose(field.Description)
		if field.Default != nil {
			description += " Default: " + code(strings.Trim(string(field.Default), `"`)) + "."
		}
		p.row(nameCell(field.name, object.requires(field.name)), p.typeOf(field.schema), description)
	}
}

func (p *page) typeOf(s *schema) string {
	text := string(s.source.Kind)
	switch {
	case s.Enum != nil:
		text = code(strings.Join(s.Enum, "`, `"))
	case s.source.Kind == contract.KindList:
		text = "list of " + p.typeOf(s.Items) + bounds(s.MinItems, s.MaxItems)
	case s.source.Kind == contract.KindMap:
		text = "map of " + p.typeOf(s.Others)
	case s.source.Kind == contract.KindObject:
		if p.headings[s.source] == "" {
			p.headings[s.source] = s.source.Name()
			p.nested = append(p.nested, s)
		}
		text = link(strings.TrimSuffix(p.headings[s.source], entitySuffix), p.headings[s.source])
	}
	if s.Secret {
		text = "secret " + text
	}
	return text + bounds(s.Minimum, s.Maximum)
}

func bounds(low, high *int) string {
	switch {
	case low != nil && high != nil:
		return fmt.Sprintf(" (%d to %d)", *low, *high)
	case low != nil:
		return fmt.Sprintf(" (at least %d)", *low)
	case high != nil:
		return fmt.Sprintf(" (at most %d)", *high)
	}
	return ""
}

func (p *page) header(titles ...string) {
	p.WriteString("\n")
	p.row(titles...)
	p.row(slices.Repeat([]string{"---"}, len(titles))...)
}

var cellEscaper = strings.NewReplacer("|", `\|`, "\n\n", " ")

func (p *page) row(cells ...string) {
	for _, cell := range cells {
		fmt.Fprintf(&p.Buffer, "| %s ", cellEscaper.Replace(cell))
	}
	p.WriteString("|\n")
}

func nameCell(name string, required bool) string {
	if required {
		return code(name) + " (required)"
	}
	return code(name)
}

func code(text string) string { return "`" + text + "`" }

var anchorOf = strings.NewReplacer(".", "", " ", "-")

func link(text, heading string) string {
	return fmt.Sprintf("[%s](#%s)", text, anchorOf.Replace(strings.ToLower(heading)))
}

var markupEscaper = strings.NewReplacer("<", `\<`, "*", `\*`, "[", `\[`, "$", `\$`)

// prose keeps a description from being read as markup, apart from its code spans.
func prose(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = markupEscaper.Replace(parts[i])
	}
	return strings.Join(parts, "`")
}
