package graph

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/contract"
)

// link checks what does not depend on values: names, wires and their order. It finds the types of the outputs.
func (f *File) link(r *report) {
	for _, u := range f.Units {
		if u.Spec == nil {
			continue
		}
		s := site{report: r, unit: u.Name}
		f.checkFormerNames(u, s.field("renamedFrom"))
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
	f.Spec.Outputs = slices.Grow(f.Spec.Outputs, len(f.Outputs))
	for _, c := range f.Outputs {
		var output contract.Port
		if source := f.source(c.Wires[0], site{report: r}.field("outputs", c.Name)); source != nil {
			output = *source
		}
		output.Name = c.Name
		f.Spec.Outputs = append(f.Spec.Outputs, output)
	}
	f.sort(r)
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

func namesIn(spec *contract.Spec, place string) []string {
	if place == "inputs" {
		return portNames(spec.Inputs)
	}
	var names []string
	for _, p := range spec.Settings.Properties {
		if p.Secret == (place == "secrets") {
			names = append(names, p.Name)
		}
	}
	return names
}

// checkPlace reports whether a key belongs in the section where it stands.
func checkPlace(spec *contract.Spec, place string, e Entry, s site) bool {
	switch home := section(spec, e.Key); home {
	case place:
		return true
	case "":
		s.unknown(e, strings.TrimSuffix(place, "s"), namesIn(spec, place))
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
		case output == nil || output.Entity.ID == "" || input.Entity.ID == "": // Reported where it is declared.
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

// CheckWire says why one more wire cannot go into an input of a unit, by the rules and in the words of validation.
// Problems that the file has already do not count.
func (f *File) CheckWire(unit, input, wire string) error {
	u, w := f.byName[unit], ParseWire(wire)
	if u == nil || u.Spec == nil {
		return fmt.Errorf("there is no unit %q of a known type", unit)
	}
	w.Line = -1 // Tells its problems from those of the wires that are written.
	s, c := site{report: &report{}}, Connection{Name: input}
	if checkPlace(u.Spec, "inputs", Entry{Position: w.Position, Key: input}, s) {
		if i := slices.IndexFunc(u.Inputs, func(c Connection) bool { return c.Name == input }); i >= 0 {
			c = u.Inputs[i]
		}
		c.Wires = append(slices.Clone(c.Wires), w)
		port, _ := u.Spec.Input(input)
		f.checkWires(c, port, s)
	}
	if i := slices.IndexFunc(s.report.problems, func(p Problem) bool { return p.Position == w.Position }); i >= 0 {
		return fmt.Errorf("%s: %s", input, s.report.problems[i].Message)
	}
	if route := f.Route(unit, w.Unit); route != nil {
		return fmt.Errorf(formsCycle, strings.Join(append(route, unit), " -> "))
	}
	return nil
}

// Route lists the units along some chain of wires from one unit to another, both included. It is nil if there is none.
func (f *File) Route(from, to string) []string {
	seen := map[string]bool{}
	var search func(name string) []string
	search = func(name string) []string {
		if name == from {
			return []string{name}
		}
		if u := f.byName[name]; u != nil && !seen[name] {
			seen[name] = true
			for _, c := range u.Inputs {
				for _, w := range c.Wires {
					if route := search(w.Unit); route != nil {
						return append(route, name)
					}
				}
			}
		}
		return nil
	}
	return search(to)
}

// Source returns the port that a wire comes from, or nil if that is not known.
func (f *File) Source(w Wire) *contract.Port {
	return f.source(w, site{report: &report{overflowed: true}})
}

const formsCycle = "the wires form a cycle: %s"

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
	if f.isInputs(name) {
		return f.Spec.Inputs, true
	}
	u, exists := f.byName[name]
	if exists && u.Spec != nil {
		return u.Spec.Outputs, true
	}
	return nil, exists
}

// isInputs reports whether wires from a name come from the file's own inputs.
func (f *File) isInputs(name string) bool { return name == "inputs" && len(f.Spec.Inputs) > 0 }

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
	case f.isInputs(w.Unit):
		s.fail(w.Position, "this file declares no input %q; %s", w.Port, s.suggest(w.Port, portNames(ports)))
	case f.byName[w.Unit].Spec != nil:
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
					site{r, u.Name, []string{c.Name}}.fail(w.Position, formsCycle, strings.Join(cycle, " -> "))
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
