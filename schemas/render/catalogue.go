package render

import (
	"cmp"
	"maps"
	"slices"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
)

// catalogue is the format of catalogue.json. Every other file is made from it.
type catalogue struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Libraries holds the version of each third-party library, by name.
	Libraries map[string]string `json:"libraries,omitempty"`
	Units     []unitEntry       `json:"units"`
	Entities  []entityEntry     `json:"entities"`
}

type unitEntry struct {
	ID string `json:"id"`
	// Library is empty for a unit of the catalogue's own library.
	Library     string        `json:"library,omitzero"`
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

// newCatalogue keeps the libraries' order of units, and sorts the entities by id. The first to have an entity describes it.
func newCatalogue(libraries []*contract.Library) (*catalogue, error) {
	c := &catalogue{Name: libraries[0].Name, Version: libraries[0].Version, Libraries: map[string]string{}, Units: []unitEntry{}}
	described := map[string]entityEntry{}
	for i, library := range libraries {
		docs, err := library.Docs()
		if err != nil {
			return nil, err
		}
		var origin string
		if i > 0 {
			origin, c.Libraries[library.Name] = library.Name, library.Version
		}
		for _, unit := range library.Units {
			entry := describeUnit(unit.Spec(), docs)
			entry.Library = origin
			c.Units = append(c.Units, entry)
		}
		for _, e := range library.EntityTypes() {
			if _, ok := described[e.ID]; !ok {
				described[e.ID] = entityEntry{e.Meta, docs[e.Type.Symbol], schemaOf(e.Type, docs)}
			}
		}
	}
	c.Entities = slices.AppendSeq([]entityEntry{}, maps.Values(described))
	slices.SortFunc(c.Entities, func(a, b entityEntry) int { return cmp.Compare(a.ID, b.ID) })
	return c, nil
}

func describeUnit(spec *contract.Spec, docs contract.Docs) unitEntry {
	u := unitEntry{
		ID: spec.ID, Title: spec.Title, Category: spec.Category, Icon: spec.Icon,
		Description: docs[spec.Symbol],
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

func describePorts(ports []contract.Port, docs contract.Docs) []portEntry {
	entries := make([]portEntry, len(ports))
	for i, p := range ports {
		entries[i] = portEntry{p.Name, p.Entity.ID, p.Multiple, p.Required, docs[p.Symbol]}
	}
	return entries
}
