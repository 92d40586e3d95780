package graph

import (
	"maps"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/providers/yamltext"
)

// Pulumi knows a unit inside a composite as instance.unit, and has no resource for the composite itself.
// So every move is a change of name, which an alias covers.

// A lineage is a name with those of the composite instances around it, outermost first.
type lineage struct {
	levels []string
	// at is the renamedFrom that makes this a former name.
	at Position
}

func (l lineage) String() string { return strings.Join(l.levels, ".") }

func (l lineage) child(name string) lineage {
	return lineage{slices.Concat(l.levels, []string{name}), l.at}
}

// checkFormerNames applies the rules that concern one file. It drops the names that it rejects.
func (f *File) checkFormerNames(u *Unit, s site) {
	u.RenamedFrom = slices.DeleteFunc(u.RenamedFrom, func(former Name) bool {
		_, living := f.byName[former.Text]
		if living {
			s.fail(former.Position, stillLiving, former.Text)
		}
		return living
	})
	var known map[string]bool
	for _, move := range u.Moved {
		if u.Composite == nil {
			s.fail(move.Unit.Position, "expected a name or a list of names; only a composite takes a map")
			continue
		}
		if known == nil {
			known = u.Composite.namesEver()
		}
		if !known[move.Unit.Text] {
			s.fail(move.Unit.Position, "%s has no unit %q; %s", u.Composite.Path, move.Unit.Text, s.suggest(move.Unit.Text, slices.Sorted(maps.Keys(u.Composite.byName))))
		}
	}
}

// namesEver has the names that a file's units have or had. Another file's renamedFrom may use any of them as a key.
func (f *File) namesEver() map[string]bool {
	names := map[string]bool{}
	for _, u := range f.Units {
		names[u.Name] = true
		formers := slices.Clone(u.RenamedFrom)
		for _, move := range u.Moved {
			formers = append(formers, move.From...)
		}
		for _, former := range formers {
			names[former.Text] = true
		}
	}
	return names
}

const stillLiving = "%q is still the name of a unit"

// namesOf returns a unit's name and then its former ones, which include those of the composites around it.
func (sc *scope) namesOf(u *Unit, s site) (names []lineage) {
	for _, outer := range sc.names {
		names = append(names, outer.child(u.Name))
	}
	sc.spend(yamltext.Size{Values: len(names) - 1}, s, u.Position)
	return slices.Concat(names, sc.qualify(u.RenamedFrom, s), sc.moved[u.Name])
}

func (sc *scope) movedInto(u *Unit, s site) map[string][]lineage {
	moved := map[string][]lineage{}
	for _, move := range u.Moved {
		moved[move.Unit.Text] = append(moved[move.Unit.Text], sc.qualify(move.From, s)...)
	}
	return moved
}

// qualify gives former names in full, each with those that the unit had outside the composite while it bore that name.
func (sc *scope) qualify(formers []Name, s site) (names []lineage) {
	for _, former := range formers {
		if !sc.spend(yamltext.Size{Values: len(sc.names) + len(sc.moved[former.Text])}, s, former.Position) {
			break
		}
		for _, outer := range sc.names {
			names = append(names, lineage{outer.child(former.Text).levels, former.Position})
		}
		names = append(names, sc.moved[former.Text]...)
	}
	return names
}

// assignAliases gives each instance its former names. A name has one owner, or Pulumi would hand the same resources to two.
func (x *expansion) assignAliases() {
	owners := map[string]*instance{}
	for _, i := range x.instances {
		if first, taken := owners[i.name]; taken {
			site{report: x.report, unit: i.name}.fail(i.unit.Position, "the unit at %s has the same name once composites are expanded", first.unit.Position)
		}
		owners[i.name] = i
	}
	for _, i := range x.instances {
		s := site{x.report, i.name, []string{"renamedFrom"}}
		for _, former := range i.names[1:] {
			switch name, owner := former.String(), owners[former.String()]; {
			case owner == nil:
				owners[name], i.aliases = i, append(i.aliases, name)
			case owner == i:
			case owner.name == name:
				s.fail(former.at, stillLiving, name)
			default:
				s.fail(former.at, "%q is also claimed by unit %q", name, owner.name)
			}
		}
	}
	x.inferAliases(owners)
}

// A claim is a name that a unit of some type may have had. Pulumi tells units of different types apart.
type claim struct{ unitType, name string }

// inferAliases lets a unit move into a composite with no renamedFrom. It may have had its name with fewer composites
// around it or, failing that, the name of one of those composites. A name that two units could claim goes to neither.
func (x *expansion) inferAliases(owners map[string]*instance) {
	settled := map[claim]bool{}
	for name, i := range owners {
		settled[claim{i.unit.Spec.ID, name}] = true
	}
	for _, candidates := range []func([]string) []string{withFewerComposites, compositesAround} {
		var claims []claim
		claimants := map[claim]*instance{}
		for _, i := range x.instances {
			for _, known := range i.names {
				names := candidates(known.levels)
				if !x.spend(yamltext.Size{Values: len(names)}, site{report: x.report, unit: i.name}, i.unit.Position) {
					return
				}
				for _, name := range names {
					c := claim{i.unit.Spec.ID, name}
					if rival, claimed := claimants[c]; !claimed {
						claimants[c], claims = i, append(claims, c)
					} else if rival != i {
						claimants[c] = nil
					}
				}
			}
		}
		for _, c := range claims {
			if i := claimants[c]; i != nil && !settled[c] {
				i.aliases = append(i.aliases, c.name)
			}
			settled[c] = true
		}
	}
}

// withFewerComposites leaves out each run of levels but the last, shortest run first: a.b.c gives b.c, a.c and c.
func withFewerComposites(levels []string) (names []string) {
	for length := 1; length < len(levels); length++ {
		for start := range len(levels) - length {
			names = append(names, strings.Join(slices.Concat(levels[:start], levels[start+length:]), "."))
		}
	}
	return names
}

// compositesAround lists the composite instances that hold a unit, innermost first: a.b.c gives a.b and a.
func compositesAround(levels []string) (names []string) {
	for end := len(levels) - 1; end > 0; end-- {
		names = append(names, strings.Join(levels[:end], "."))
	}
	return names
}
