package edit

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/metrostate-io/metrostate/graph"
)

// MakeComposite moves some units of a file into a new one, and puts an instance of that in their place. It returns both
// texts. The new file's path starts at the directory of the old one, and has slashes. Wires across the boundary become
// its inputs and outputs, and the instance records the units' former names, so that they keep their resources.
func MakeComposite(f *graph.File, units []string, name, file string) (outer, inner []byte, err error) {
	s, err := parse(f.Text, nil)
	if err != nil {
		return nil, nil, err
	}
	b := &boundary{file: f, units: units, instance: name, path: path.Clean(file), ports: map[graph.Wire]graph.Wire{}}
	if err := b.check(s.Root); err != nil {
		return nil, nil, err
	}
	from, err := extract(f.Text, units, b.inside)
	if err = errors.Join(err, b.err); err != nil {
		return nil, nil, err
	}
	if outer, err = s.patch(b.outside(s.Root)).result(); errors.Join(err, b.err) != nil {
		return nil, nil, errors.Join(err, b.err)
	}
	inner, err = from.asFile(with(b.declared, "libraries", s.Root.Get("libraries")).Entries)
	return outer, inner, err
}

// A boundary is the edge of a selection that becomes a composite.
type boundary struct {
	file           *graph.File
	units          []string
	instance, path string

	// declared has the sections of the new file, and given those of its instance.
	declared, given *graph.Node
	// ports has what each wire that crosses the boundary becomes.
	ports map[graph.Wire]graph.Wire
	err   error
}

func (b *boundary) holds(unit string) bool { return slices.Contains(b.units, unit) }

func (b *boundary) check(root *graph.Node) error {
	if ext := path.Ext(b.path); ext != ".yaml" && ext != ".yml" || path.IsAbs(b.path) || strings.Contains(b.path, `\`) || b.path == filepath.Base(b.file.Path) {
		return errors.New("a composite needs a file of its own: a relative path with slashes that ends in .yaml")
	}
	if b.holds("inputs") {
		return errors.New(`rename the unit "inputs" first: in a composite, that name stands for its inputs`)
	}
	if !b.holds(b.instance) {
		if err := owners(root).checkFree(b.instance, ""); err != nil {
			return err
		}
	}
	for _, u := range b.file.Units {
		for _, c := range u.Inputs {
			for _, w := range c.Wires {
				if !b.holds(u.Name) || b.holds(w.Unit) {
					continue
				}
				for _, start := range b.units {
					if route := b.file.Route(start, w.Unit); route != nil {
						return fmt.Errorf("wires leave the selection and come back (%s -> %s); select %q too", strings.Join(route, " -> "), u.Name, w.Unit)
					}
				}
			}
		}
	}
	return nil
}

func put(n *graph.Node, section, key string, value *graph.Node) *graph.Node {
	return withSection(n, section, with(n.Get(section), key, value))
}

// inside changes the selected units for their new file.
func (b *boundary) inside(root *graph.Node) *graph.Node {
	b.declared, b.given = object(), with(nil, "type", text(asType(b.path)))
	root = mapUnits(root, func(name string, unit *graph.Node) *graph.Node {
		// What the units take from the args and secrets of their old file is handed on.
		for _, source := range []string{"arg", "secret"} {
			for _, key := range unit.References(source) {
				b.declared = put(b.declared, source+"s", key, b.file.Root.Get(source+"s").Get(key))
				b.given = put(b.given, source+"s", key, text("${"+source+":"+key+"}"))
			}
		}
		formers, moves := []*graph.Node{text(name)}, []*graph.Node(nil)
		for _, former := range unit.Get("renamedFrom").List() {
			if former.Kind == graph.MapNode {
				moves = append(moves, former)
			} else {
				formers = append(formers, former)
			}
		}
		b.given = put(b.given, "renamedFrom", name, withItems(nil, formers))
		return b.repath(name, with(unit, "renamedFrom", withItems(unit.Get("renamedFrom"), moves)))
	})
	return rewire(root, func(w graph.Wire) (graph.Wire, bool) {
		if b.holds(w.Unit) {
			return w, true
		}
		return b.cross(w, "inputs", b.declareInput), true
	})
}

// repath keeps a unit that is itself a composite pointing at its file.
func (b *boundary) repath(name string, unit *graph.Node) *graph.Node {
	u := b.file.Unit(name)
	if u == nil || u.Spec == nil {
		b.err = fmt.Errorf("unit %q has no known type", name)
		return unit
	}
	if u.Composite == nil || path.Dir(b.path) == "." || filepath.IsAbs(u.Type.Text) || strings.HasPrefix(u.Type.Text, "~") {
		return unit
	}
	moved, err := filepath.Rel(path.Dir(b.path), strings.ReplaceAll(u.Type.Text, `\`, "/"))
	b.err = errors.Join(b.err, err)
	return with(unit, "type", text(asType(filepath.ToSlash(moved))))
}

func asType(file string) string {
	if strings.HasPrefix(file, "../") {
		return file
	}
	return "./" + file
}

// cross gives a wire a port of the composite, named after its output, and returns the wire that comes from there.
func (b *boundary) cross(w graph.Wire, from string, declare func(port string, w graph.Wire)) graph.Wire {
	if b.file.Source(w) == nil {
		b.err = fmt.Errorf("the wire from %q does not come from a known output; fix it first", w.Unit)
	} else if _, done := b.ports[w]; !done {
		rivals := []string{"args", "secrets", "inputs"}
		if b.holds(w.Unit) {
			rivals = []string{"outputs"}
		}
		port := w.Port
		for n := 2; slices.ContainsFunc(rivals, func(section string) bool { return b.declared.Get(section).Get(port) != nil }); n++ {
			port = w.Port + strconv.Itoa(n)
		}
		declare(port, w)
		b.ports[w] = graph.Wire{Unit: from, Port: port}
	}
	return b.ports[w]
}

func (b *boundary) declareInput(port string, w graph.Wire) {
	source := b.file.Source(w)
	input := with(nil, "entity", text(source.Entity.ID))
	if source.Multiple {
		input = with(input, "multiple", plain("true"))
	}
	// The source may be an optional input of the old file.
	if !source.Required && b.file.Unit(w.Unit) == nil {
		input = with(input, "required", plain("false"))
	}
	input.Flow = true
	b.declared, b.given = put(b.declared, "inputs", port, input), put(b.given, "inputs", port, text(w.String()))
}

// outside puts the instance in the place of the first selected unit.
func (b *boundary) outside(root *graph.Node) *graph.Node {
	units := root.Get("units").Entries
	selected := func(u graph.Entry) bool { return b.holds(u.Key) }
	place := slices.IndexFunc(units, selected)
	root = rewire(with(root, "units", object(slices.DeleteFunc(slices.Clone(units), selected)...)), func(w graph.Wire) (graph.Wire, bool) {
		if !b.holds(w.Unit) {
			return w, true
		}
		return b.cross(w, b.instance, func(port string, w graph.Wire) { b.declared = put(b.declared, "outputs", port, text(w.String())) }), true
	})
	return with(root, "units", withAt(root.Get("units"), b.instance, b.given, place))
}
