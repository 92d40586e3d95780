package dns

import (
	"context"
	"maps"
	"slices"

	"github.com/metrostate-io/metrostate/entities"
)

// Observed is part of a zone, as it was read.
type Observed struct {
	Limits Limits
	// Names holds an entry for each name that was read, even an empty one, under its canonical form.
	Names map[string]Contents
}

// Observe reads what [Plan] needs for the same desired and released names.
// It passes over a name that the zone cannot hold, which Plan reports.
func Observe(ctx context.Context, backend Backend, desired []Name, release []string) (Observed, error) {
	observed := Observed{Limits: backend.Limits(), Names: map[string]Contents{}}
	texts := slices.Clone(release)
	for _, n := range desired {
		texts = append(texts, n.Name)
	}
	for _, text := range texts {
		if name, err := observed.Limits.canonicalName(text); err == nil {
			observed.Names[name] = Contents{}
		}
	}
	if len(observed.Names) == 0 {
		return observed, nil
	}
	names := slices.Sorted(maps.Keys(observed.Names))
	contents, err := backend.Read(ctx, names)
	if err != nil {
		return Observed{}, err
	}
	for i, name := range names {
		observed.Names[name] = contents[i]
	}
	return observed, nil
}

// Publication is what a name's mark covers.
type Publication struct {
	Owner      Owner
	Visibility entities.Visibility
	// Records are sorted, and in canonical form.
	Records []Record
}

// Published returns what is published under a name that was read, if it has one readable mark.
// The caller decides whether the owner is its own.
func (o Observed) Published(name string) (Publication, bool) {
	name, _ = o.Limits.canonicalName(name)
	contents := o.Names[name]
	if len(contents.Marks) != 1 {
		return Publication{}, false
	}
	m, ok := parseMark(contents.Marks[0])
	if !ok {
		return Publication{}, false
	}
	return Publication{m.owner, m.visibility, where(canonical(contents.Records), m.covers)}, true
}
