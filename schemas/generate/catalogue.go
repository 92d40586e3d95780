package generate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
)

// An Entity is an entity type to describe.
type Entity struct {
	meta      entities.Meta
	valueType *contract.Type
}

// EntityOf names the entity type E.
func EntityOf[E entities.Entity]() Entity {
	var zero E
	return Entity{zero.EntityMeta(), contract.TypeOf[E]()}
}

// catalogue is the format of catalogue.json. Every other file is made from it.
type catalogue struct {
	Name     string        `json:"name"`
	Version  string        `json:"version"`
	Units    []unitEntry   `json:"units"`
	Entities []entityEntry `json:"entities"`
}

type unitEntry struct {
	ID          string        `json:"id"`
	Title       string        `json:"title"`
	Category    string        `json:"category"`
	Icon        string        `json:"icon"`
	Description string        `json:"description"`
	Args        *schema       `json:"args"`
	Secrets     []secretEntry `json:"secrets"`
	Inputs      []portEntry   `json:"inputs"`
	Outputs     []portEntry   `json:"outputs"`

	settings *schema // args and secrets together
}

type secretEntry struct {
	Name        string `json:"name"`
	Required    bool   `json:"required"`
	Description string `json:"description"`
}

type portEntry struct {
	Name        string `json:"name"`
	Entity      string `json:"entity"`
	Multiple    bool   `json:"multiple"`
	Required    bool   `json:"required"`
	Description string `json:"description"`
}

type entityEntry struct {
	entities.Meta
	Description string  `json:"description"`
	Schema      *schema `json:"schema"`
}

// newCatalogue keeps the library's order of units, and sorts the entities by id.
func newCatalogue(library *contract.Library, listed []Entity) (*catalogue, error) {
	c := &catalogue{Name: library.Name, Version: library.Version, Units: []unitEntry{}, Entities: []entityEntry{}}
	docs := newComments()
	var clashes []error
	all := slices.Clone(listed)
	for _, unit := range library.Units {
		spec := unit.Spec()
		if slices.ContainsFunc(c.Units, func(u unitEntry) bool { return u.ID == spec.ID }) {
			clashes = append(clashes, fmt.Errorf("two units have the id %s", spec.ID))
		}
		c.Units = append(c.Units, describeUnit(spec, docs))
		for _, port := range slices.Concat(spec.Inputs, spec.Outputs) {
			all = append(all, Entity{port.Entity, cmp.Or(port.Type.Elem, port.Type)})
		}
	}
	slices.SortStableFunc(all, func(a, b Entity) int { return cmp.Compare(a.meta.ID, b.meta.ID) })
	all = slices.Compact(all)
	for i, e := range all {
		if i > 0 && all[i-1].meta.ID == e.meta.ID {
			clashes = append(clashes, fmt.Errorf("%s and %s have the same entity id %s", all[i-1].valueType.Symbol, e.valueType.Symbol, e.meta.ID))
		}
		c.Entities = append(c.Entities, entityEntry{e.meta, docs.ofType(e.valueType.Symbol), schemaOf(e.valueType, docs)})
	}
	return c, errors.Join(append(clashes, docs.err())...)
}

func describeUnit(spec *contract.Spec, docs *comments) unitEntry {
	u := unitEntry{
		ID: spec.ID, Title: spec.Title, Category: spec.Category, Icon: spec.Icon,
		Description: docs.ofType(spec.Symbol),
		Args:        closedObject(),
		Secrets:     []secretEntry{},
		Inputs:      describePorts(spec.Inputs, docs),
		Outputs:     describePorts(spec.Outputs, docs),
		settings:    schemaOf(spec.Settings, docs),
	}
	for _, p := range u.settings.Properties {
		if required := u.settings.requires(p.name); p.Secret {
			u.Secrets = append(u.Secrets, secretEntry{p.name, required, p.Description})
		} else {
			u.Args.add(p.name, p.schema, required)
		}
	}
	return u
}

func describePorts(ports []contract.Port, docs *comments) []portEntry {
	entries := make([]portEntry, len(ports))
	for i, p := range ports {
		entries[i] = portEntry{p.Name, p.Entity.ID, p.Multiple, p.Required, docs.ofProperty(p.Property)}
	}
	return entries
}
