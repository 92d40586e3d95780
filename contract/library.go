package contract

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blang/semver"

	"github.com/metrostate-io/metrostate/entities"
)

// A Library is a set of units, with the resources and lookups that they use. It is served as one Pulumi package.
type Library struct {
	// Name is the Pulumi package's name.
	Name string
	// Version is the library's semantic version.
	Version string
	Units   []Unit
	// Operations are the library's [Resource] and [Lookup] declarations.
	Operations []Operation
	// Attend, if set, is called in the plugin when it joins any operation on a stack, a refresh and a destroy included.
	// Its result is called as the plugin exits, and has five seconds.
	Attend func(project, stack string) (leave func() error)
	// Entities need list only those that no port carries.
	Entities []EntityType
	// Descriptions is the text of descriptions.json, which package generate makes from the doc comments.
	// It is parsed only when a schema is asked for.
	Descriptions string
}

// Unit finds a unit by id.
func (l *Library) Unit(id string) (Unit, bool) {
	i := slices.IndexFunc(l.Units, func(u Unit) bool { return u.Spec().ID == id })
	if i < 0 {
		return nil, false
	}
	return l.Units[i], true
}

// An Operation is a [Resource] or a [Lookup].
type Operation interface {
	token() string
}

// An EntityType is an entity's id with its shape.
type EntityType struct {
	entities.Meta
	Type *Type `json:"type"`
}

// EntityOf describes the entity E.
func EntityOf[E entities.Entity]() EntityType {
	var zero E
	return EntityType{zero.EntityMeta(), TypeOf[E]()}
}

// EntityTypes returns the listed entities and those that ports carry, sorted by id, each Go type once.
func (l *Library) EntityTypes() []EntityType {
	all := slices.Clone(l.Entities)
	for _, unit := range l.Units {
		for _, p := range slices.Concat(unit.Spec().Inputs, unit.Spec().Outputs) {
			all = append(all, EntityType{p.Entity, cmp.Or(p.Type.Elem, p.Type)})
		}
	}
	order := func(a, b EntityType) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Type.Symbol, b.Type.Symbol))
	}
	slices.SortFunc(all, order)
	return slices.CompactFunc(all, func(a, b EntityType) bool { return order(a, b) == 0 })
}

// Docs maps the Symbol of a [Spec], a [Type] or a [Property] to its description.
type Docs map[string]string

// Docs parses the library's descriptions.
func (l *Library) Docs() (docs Docs, err error) {
	if err := json.Unmarshal([]byte(cmp.Or(l.Descriptions, "{}")), &docs); err != nil {
		return nil, fmt.Errorf("reading the descriptions of %s: %w", l.Name, err)
	}
	return docs, nil
}

// Verify returns all the ways in which the library's declarations contradict each other.
func (l *Library) Verify() error {
	var errs []error
	if _, err := semver.Parse(l.Version); err != nil {
		errs = append(errs, fmt.Errorf("the version %q is not of the form 1.2.0", l.Version))
	}
	taken := map[string]bool{}
	claim := func(token string) {
		if !strings.HasPrefix(token, l.Name+":") {
			errs = append(errs, fmt.Errorf("%s is not in the library's package, %s", token, l.Name))
		} else if taken[token] {
			errs = append(errs, fmt.Errorf("two declarations have the Pulumi type %s", token))
		}
		taken[token] = true
	}
	for _, unit := range l.Units {
		spec := unit.Spec()
		if taken[spec.ID] {
			errs = append(errs, fmt.Errorf("two units have the id %s", spec.ID))
			continue
		}
		taken[spec.ID] = true
		claim(spec.Token)
	}
	for _, operation := range l.Operations {
		claim(operation.token())
	}
	all := l.EntityTypes()
	for i := 1; i < len(all); i++ {
		if all[i-1].ID == all[i].ID {
			errs = append(errs, fmt.Errorf("%s and %s have the same entity id %s", all[i-1].Type.Symbol, all[i].Type.Symbol, all[i].ID))
		}
	}
	return errors.Join(errs...)
}
