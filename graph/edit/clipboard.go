package edit

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/graph"
)

// An excerpt is the lines of a unit, with its comments, and the column of its name.
type excerpt struct {
	text   string
	column int
	// spaced says that a blank line stood above it.
	spaced bool
}

// Copy returns some units as a graph of their own, with their comments and the wires into them.
// It leaves out renamedFrom, literal secrets and the anchors that they use.
func Copy(f *graph.File, units []string) ([]byte, error) {
	from, err := extract(f.Text, units, func(root *graph.Node) *graph.Node {
		return mapUnits(root, func(name string, unit *graph.Node) *graph.Node {
			return mapValues(unit, func(section graph.Entry) *graph.Node {
				if section.Key == "type" {
					return section.Value
				}
				// Any other key may be a misspelling of secrets.
				if !slices.Contains([]string{"args", "secrets", "inputs"}, section.Key) {
					return nil
				}
				shown := mapValues(section.Value, func(e graph.Entry) *graph.Node {
					if isShown(f.Unit(name), section.Key, e) {
						return e.Value
					}
					return nil
				})
				if len(shown.Entries) == 0 {
					return nil
				}
				return shown
			})
		})
	})
	if err != nil {
		return nil, err
	}
	return from.asFile(nil)
}

// Paste adds the units of a graph, or of a bare map of units, and returns the name that each was given. One whose name
// is taken gets a fresh one, which the pasted wires follow. A wire from a unit that is in neither text is dropped,
// and so is renamedFrom.
func Paste(file, clipboard []byte) (result []byte, names map[string]string, err error) {
	s, err := parse(file, nil)
	if err != nil {
		return nil, nil, err
	}
	clipboard, pasted, err := readClipboard(clipboard)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot paste: %w", err)
	}
	taken, names := owners(s.Root), map[string]string{}
	var all, clashing []string
	for _, u := range pasted {
		if all = append(all, u.Key); taken.checkFree(u.Key, "") == nil {
			names[u.Key] = taken.fresh(u.Key)
		} else {
			clashing = append(clashing, u.Key)
		}
	}
	for _, name := range clashing {
		names[name] = taken.fresh(name)
	}
	from, err := extract(clipboard, all, func(root *graph.Node) *graph.Node {
		root = mapUnits(root, func(_ string, unit *graph.Node) *graph.Node { return with(unit, "renamedFrom", nil) })
		return rename(rewire(root, func(w graph.Wire) (graph.Wire, bool) {
			return w, names[w.Unit] != "" || checkSource(s.Root, w.String()) == nil
		}), names)
	})
	if err != nil {
		return nil, nil, err
	}
	result, err = from.into(s, s.Root)
	return result, names, err
}

// readClipboard returns pasted text as a graph, and its units.
func readClipboard(clipboard []byte) ([]byte, []graph.Entry, error) {
	s, err := parse(clipboard, nil)
	if err == nil && s.Root.Get("units") == nil {
		clipboard = []byte("units:" + s.eol + s.shift(strings.TrimPrefix(s.text, "---"), 2))
		s, err = parse(clipboard, nil)
	}
	if problems, ok := errors.AsType[graph.Problems](err); ok {
		err = fmt.Errorf("line %d: %s", problems[0].Line, problems[0].Message)
	}
	if err != nil {
		return nil, nil, err
	}
	units := s.Root.Get("units").Entries
	if len(units) == 0 || slices.ContainsFunc(units, func(u graph.Entry) bool { return u.Value.Get("type") == nil }) {
		return nil, nil, errors.New("expected units by name, each with a type")
	}
	for _, u := range units {
		for _, e := range u.Value.Get("secrets").List() {
			if e.Kind != graph.MapNode || slices.ContainsFunc(e.Entries, func(e graph.Entry) bool {
				return !isShown(nil, "secrets", e) && e.Value.Kind != graph.NullNode || graph.CheckPortName(e.Key) != nil
			}) {
				return nil, nil, fmt.Errorf("unit %q holds a secret that is not a reference", u.Key)
			}
		}
	}
	return clipboard, units, nil
}

func mapUnits(root *graph.Node, change func(name string, unit *graph.Node) *graph.Node) *graph.Node {
	return with(root, "units", mapValues(root.Get("units"), func(u graph.Entry) *graph.Node { return change(u.Key, u.Value) }))
}

// An extraction is a graph of some units that depend on no anchor, so that their lines can go elsewhere.
type extraction struct{ *source }

// extract cuts a file down to some of its units, and changes them.
func extract(file []byte, names []string, change func(root *graph.Node) *graph.Node) (extraction, error) {
	s, err := parse(file, nil)
	if err != nil {
		return extraction{}, err
	}
	if len(names) == 0 {
		return extraction{}, errors.New("no unit is selected")
	}
	for _, name := range names {
		if _, err := findUnit(s.Root, name); err != nil {
			return extraction{}, err
		}
	}
	p := s.patch(change(mapUnits(with(nil, "units", s.Root.Get("units")), func(name string, unit *graph.Node) *graph.Node {
		if slices.Contains(names, name) {
			return unit
		}
		return nil
	})))
	p.expand = true
	if file, err = p.result(); err == nil {
		s, err = parse(file, nil)
	}
	return extraction{s}, err
}

// into adds the units to root, which is what a source is to hold beside them.
func (x extraction) into(s *source, root *graph.Node) ([]byte, error) {
	units, excerpts := slices.Clone(x.Root.Get("units").Entries), map[*graph.Node]excerpt{}
	if written := x.Written.Content[1]; isBlock(written) {
		for i, m := range x.members(written) {
			lines := x.lines(m, true)
			excerpts[units[i].Value] = excerpt{x.text[lines.start:lines.end], x.column(m.start), x.blankAbove(lines.start)}
		}
	}
	for i := range units {
		units[i].Position = graph.Position{} // It is of another text.
	}
	p := s.patch(insertUnits(root, units...))
	p.excerpts = excerpts
	return p.result()
}

// asFile makes a new graph of the units and some more sections, in the style of the file that they came from.
func (x extraction) asFile(sections []graph.Entry) ([]byte, error) {
	s, err := parse(bytes.ReplaceAll([]byte(Empty), []byte("\n"), []byte(x.eol)), nil)
	if err != nil {
		return nil, err
	}
	s.style = x.style
	root := s.Root
	for _, section := range sections {
		root = withSection(root, section.Key, section.Value)
	}
	return x.into(s, root)
}
