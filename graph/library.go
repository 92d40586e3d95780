package graph

import (
	"regexp"
	"slices"
	"strings"

	"github.com/blang/semver"
)

// A Library is a third-party plugin that a graph lists.
type Library struct {
	Position
	Name, Version string
}

var libraryName = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

func (l *loader) loadLibraries(n *Node, s site) {
	for _, e := range s.entries(n) {
		l.incomplete = !l.loadLibrary(e, s.field(e.Key)) || l.incomplete
	}
}

// loadLibrary reports whether the library's units are on offer.
func (l *loader) loadLibrary(e Entry, s site) bool {
	library := Library{e.Position, e.Key, strings.TrimPrefix(strings.TrimSpace(e.Value.Text), "v")}
	if !libraryName.MatchString(library.Name) {
		s.fail(e.Position, "a plugin's name is a lower-case letter, then lower-case letters, digits and -")
		return false
	}
	if _, err := semver.Parse(library.Version); err != nil {
		s.fail(e.Value.Position, "expected an exact version, such as 1.2.0")
		return false
	}
	if i := slices.IndexFunc(l.libraries, func(other Library) bool { return other.Name == library.Name }); i >= 0 {
		if first := l.libraries[i]; first.Version != library.Version {
			s.fail(e.Value.Position, "is %s here and %s at %s; a graph uses one version of a library", library.Version, first.Version, first.Position)
		}
		return true
	}
	l.libraries = append(l.libraries, library)
	if l.options.Library == nil {
		s.fail(e.Position, "this program cannot load third-party libraries")
		return false
	}
	units, err := l.options.Library(library.Name, library.Version)
	if err != nil {
		s.fail(e.Position, "cannot load version %s: %v", library.Version, err)
		return false
	}
	for _, unit := range units {
		switch id := unit.Spec().ID; {
		case l.origins[id] != "":
			s.fail(e.Position, "its unit type %q clashes with that of the library %s", id, l.origins[id])
		case l.types[id] != nil:
			s.fail(e.Position, "its unit type %q clashes with a built-in one", id)
		default:
			l.types[id], l.origins[id] = unit, library.Name
		}
	}
	return true
}
