package graph

import (
	"maps"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/contract"
)

// link finds the type of each unit, and checks what does not depend on values: names, wires and their order.
func (l *loader) link(f *File) {
	for _, u := range f.Units {
		l.findType(u)
	}
	for _, u := range f.Units {
		if u.Spec == nil {
			continue
		}
		s := site{report: l.report, unit: u.Name}
		for _, e := range u.Args {
			checkPlace(u.Spec, "args", e, s)
		}
		for _, e := range u.Secrets {
			checkPlace(u.Spec, "secrets", e, s)
		}
		for _, c := range u.Inputs {
			if checkPlace(u.Spec, "inputs", Entry{Position: c.Position, Key: c.Name}, s) {
				input, _ := u.Spec.Input(c.Name)
				f.checkWires(c, input, s.field(c.Name))
			}
		}
	}
	for _, c := range f.Outputs {
		f.source(c.Wires[0], site{report: l.report}.field("outputs", c.Name))
	}
	f.sort(l.report)
}

func (l *loader) findType(u *Unit) {
	s := site{report: l.report, unit: u.Name}.field("type")
	if implementation, ok := l.types[u.Type.Text]; ok {
		u.implementation, u.Spec = implementation, implementation.Spec()
	} else if u.Type.Line != 0 {
		s.fail(u.Type.Position, "unknown unit type %q; %s", u.Type.Text, s.suggest(u.Type.Text, slices.Sorted(maps.Keys(l.types))))
	}
}

// section says under which key of a unit a name belongs. It is empty for a name that the unit does not have.
func section(spec *contract.Spec, name string) string {
	if p, ok := spec.Settings.Property(name); ok && p.Secret {
		return "secrets"
	} else if ok {
		return "args"
	}
	if _, ok := spec.Input(name); ok {
		return "inputs"
	}
	return ""
}

// checkPlace reports whether a key belongs in the section where it stands.
func checkPlace(spec *contract.Spec, place string, e Entry, s site) bool {
	switch home := section(spec, e.Key); home {
	case place:
		return true
	case "":
		valid := slices.DeleteFunc(append(spec.Settings.Names(), portNames(spec.Inputs)...), func(name string) bool {
			return section(spec, name) != place
		})
		s.unknown(e, strings.TrimSuffix(place, "s"), valid)
	default:
		s.field(e.Key).fail(e.Position, "belongs under %s, not %s", home, place)
	}
	return false
}

func portNames(ports []contract.Port) []string {
	names := make([]string, len(ports))
	for i, p := range ports {
		names[i] = p.Name
	}
	return names
}

func (f *File) checkWires(c Connection, input *contract.Port, s site) {
	seen := map[string]bool{}
	for i, w := range c.Wires {
		switch output := f.source(w, s); {
		case output == nil:
		case output.Entity.ID != input.Entity.ID:
			s.fail(w.Position, "takes %s, but %s is %s%s", input.Entity.ID, w, output.Entity.ID, f.fitting(w, input))
		case !input.Multiple && i > 0:
			s.fail(w.Position, "takes one wire, and %s is a second", w)
		case !input.Multiple && output.Multiple:
			s.fail(w.Position, "takes one %s, but %s is a list", input.Entity.ID, w)
		case seen[w.String()]:
			s.fail(w.Position, "%s is wired twice", w)
		}
		seen[w.String()] = true
	}
}

// fitting points to an output that would fit, on the unit that a wire comes from.
func (f *File) fitting(w Wire, input *contract.Port) string {
	ports, _ := f.ports(w.Unit)
	for _, p := range ports {
		if p.Entity.ID == input.Entity.ID && (input.Multiple || !p.Multiple) {
			return `; did you mean "` + w.Unit + "." + p.Name + `"?`
		}
	}
	return ""
}

// ports lists what wires can take from a name. A unit of unknown type exists, but has nil.
func (f *File) ports(name string) (ports []contract.Port, exists bool) {
	u, exists := f.byName[name]
	if exists && u.Spec != nil {
		return u.Spec.Outputs, true
	}
	return nil, exists
}

// source finds the port that a wire comes from. If it returns nil, the reason has been reported.
func (f *File) source(w Wire, s site) *contract.Port {
	ports, exists := f.ports(w.Unit)
	whole, namesUnit := f.ports(strings.TrimSuffix(w.String(), "."))
	switch i := slices.Index(portNames(ports), w.Port); {
	case i >= 0:
		return &ports[i]
	case namesUnit:
		s.fail(w.Position, "a wire is written as unit.output, and this names only a unit; %s", s.suggest("", portNames(whole)))
	case w.Port == "" || strings.ContainsAny(w.String(), "$, "):
		s.fail(w.Position, "expected a wire, written as unit.output; several go in a list")
	case !exists:
		s.fail(w.Position, "there is no unit %q; %s", w.Unit, s.suggest(w.Unit, slices.Sorted(maps.Keys(f.byName))))
	case ports != nil:
		s.fail(w.Position, "%q has no output %q; %s", w.Unit, w.Port, s.suggest(w.Port, portNames(ports)))
	}
	return nil
}

// sort puts the units in dependency order, and otherwise in the file's. It reports each wire that closes a cycle.
func (f *File) sort(r *report) {
	done := map[*Unit]bool{}
	var trail []string
	var visit func(u *Unit)
	visit = func(u *Unit) {
		if u == nil || done[u] {
			return
		}
		trail = append(trail, u.Name)
		for _, c := range u.Inputs {
			for _, w := range c.Wires {
				if start := slices.Index(trail, w.Unit); start < 0 {
					visit(f.byName[w.Unit])
				} else if !r.overflowed {
					cycle := append(slices.Clone(trail[start:]), w.Unit)
					slices.Reverse(cycle)
					site{r, u.Name, []string{c.Name}}.fail(w.Position, "the wires form a cycle: %s", strings.Join(cycle, " -> "))
				}
			}
		}
		trail, done[u] = trail[:len(trail)-1], true
		f.order = append(f.order, u)
	}
	for _, u := range f.Units {
		visit(u)
	}
}
