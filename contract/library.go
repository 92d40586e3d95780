package contract

import "slices"

// A Library is a set of units, with the resources and lookups that they use. It is served as one Pulumi package.
type Library struct {
	// Name is the Pulumi package's name.
	Name string
	// Version is the library's semantic version.
	Version string
	Units   []Unit
	// Operations are the library's [Resource] and [Lookup] declarations.
	Operations []Operation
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
