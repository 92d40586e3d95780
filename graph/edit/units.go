package edit

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/metrostate-io/metrostate/graph"
)

func findUnit(root *graph.Node, name string) (*graph.Node, error) {
	if unit := root.Get("units").Get(name); unit != nil {
		return unit, nil
	}
	return nil, fmt.Errorf("there is no unit %q", name)
}

func addUnit(root *graph.Node, name, unitType string) (*graph.Node, error) {
	if unitType = strings.TrimSpace(unitType); unitType == "" {
		return nil, errors.New("a unit needs a type")
	}
	if err := owners(root).checkFree(name, ""); err != nil {
		return nil, err
	}
	return insertUnits(root, graph.Entry{Key: name, Value: with(nil, "type", text(unitType))}), nil
}

// insertUnits puts units at a place that depends on their name, below the first unit. Git cannot merge two additions
// at one place, so additions that all went last would always conflict.
func insertUnits(root *graph.Node, added ...graph.Entry) *graph.Node {
	units, place := entries(root.Get("units")), 0
	if len(units) > 0 {
		place = 1 + int(crc32.ChecksumIEEE([]byte(added[0].Key))%uint32(len(units)))
	}
	return withSection(root, "units", object(slices.Insert(slices.Clone(units), place, added...)...))
}

func deleteUnits(root *graph.Node, names []string) (*graph.Node, error) {
	for _, name := range names {
		if _, err := findUnit(root, name); err != nil {
			return nil, err
		}
		root = with(root, "units", with(root.Get("units"), name, nil))
	}
	return rewire(root, func(w graph.Wire) (graph.Wire, bool) { return w, !slices.Contains(names, w.Unit) }), nil
}

func renameUnit(root *graph.Node, from, to string, record bool) (*graph.Node, error) {
	unit, err := findUnit(root, from)
	if err != nil || from == to {
		return root, err
	}
	if err := errors.Join(checkMap(unit, from), owners(root).checkFree(to, from)); err != nil {
		return nil, err
	}
	formers := unit.Get("renamedFrom")
	names := slices.Clone(formers.List())
	i := slices.IndexFunc(names, func(n *graph.Node) bool { return strings.TrimSpace(n.Text) == to })
	if i >= 0 {
		record = record && i < len(names)-1
		names = slices.Delete(names, i, i+1)
	}
	// A name that was never valid was never deployed.
	if record && graph.CheckUnitName(from) == nil {
		names = append(names, text(from))
	}
	if formers = withItems(formers, names); i >= 0 && len(names) == 1 {
		formers = names[0]
	} else if formers != nil && formers.Kind == graph.ListNode && unit.Get("renamedFrom").Kind == graph.ScalarNode {
		formers.Flow = true // On the line that it had.
	}
	root = with(root, "units", with(root.Get("units"), from, withSection(unit, "renamedFrom", formers)))
	return rename(root, map[string]string{from: to}), nil
}

// rename changes the names of units, and the wires from them. An entry keeps its position, by which a patch knows it.
func rename(root *graph.Node, names map[string]string) *graph.Node {
	units := slices.Clone(entries(root.Get("units")))
	for i, e := range units {
		units[i].Key = cmp.Or(names[e.Key], e.Key)
	}
	return rewire(with(root, "units", withEntries(root.Get("units"), units)), func(w graph.Wire) (graph.Wire, bool) {
		w.Unit = cmp.Or(names[w.Unit], w.Unit)
		return w, true
	})
}

// rewire changes or drops the wires of all inputs and outputs. One that is written under an x- key changes there too,
// so that its aliases can stay.
func rewire(root *graph.Node, change func(graph.Wire) (changed graph.Wire, keep bool)) *graph.Node {
	changed := map[*graph.Node]*graph.Node{}
	connection := func(e graph.Entry) *graph.Node {
		var wires []*graph.Node
		for _, n := range e.Value.List() {
			old := graph.ParseWire(n.Text)
			if w, keep := change(old); keep && w == old {
				wires = append(wires, n)
			} else if keep {
				changed[n] = text(strings.TrimSuffix(w.String(), "."))
				wires = append(wires, changed[n])
			}
		}
		return withItems(e.Value, wires)
	}
	root = with(root, "units", mapValues(root.Get("units"), func(u graph.Entry) *graph.Node {
		return withSection(u.Value, "inputs", mapValues(u.Value.Get("inputs"), connection))
	}))
	root = withSection(root, "outputs", mapValues(root.Get("outputs"), connection))
	return mapValues(root, func(e graph.Entry) *graph.Node {
		if strings.HasPrefix(e.Key, "x-") {
			return substitute(e.Value, changed)
		}
		return e.Value
	})
}

func substitute(n *graph.Node, changed map[*graph.Node]*graph.Node) *graph.Node {
	if n.Kind == graph.ListNode {
		items := slices.Clone(n.Items)
		for i, item := range items {
			items[i] = substitute(item, changed)
		}
		return withItems(n, items)
	}
	return cmp.Or(changed[n], mapValues(n, func(e graph.Entry) *graph.Node { return substitute(e.Value, changed) }))
}

// takenNames has the unit that holds each name, as its own or as a former one.
type takenNames map[string]string

func owners(root *graph.Node) takenNames {
	taken := takenNames{}
	if len(entries(root.Get("inputs"))) > 0 {
		taken["inputs"] = "inputs"
	}
	for _, u := range entries(root.Get("units")) {
		for _, former := range u.Value.Get("renamedFrom").List() {
			taken[strings.TrimSpace(former.Text)] = u.Key
			for _, moved := range former.Entries {
				for _, former := range moved.Value.List() {
					taken[strings.TrimSpace(former.Text)] = u.Key
				}
			}
		}
	}
	for _, u := range entries(root.Get("units")) {
		taken[u.Key] = u.Key
	}
	return taken
}

// checkFree says why a unit cannot take a name. A unit may take back one of its own.
func (taken takenNames) checkFree(name, unit string) error {
	switch owner := taken[name]; owner {
	case "", unit:
		return graph.CheckUnitName(name)
	case name:
		return fmt.Errorf("the name %q is taken", name)
	default:
		return fmt.Errorf("%q is a former name of unit %q; remove it from renamedFrom there once every stack is updated", name, owner)
	}
}

var (
	notInNames = regexp.MustCompile(`^[^a-z]+|[^a-z0-9._-]+`)
	counter    = regexp.MustCompile(`-\d+$`)
)

// fresh takes a valid name that is as close as can be to the wanted one.
func (taken takenNames) fresh(wanted string) string {
	name := cmp.Or(strings.Trim(notInNames.ReplaceAllString(strings.ToLower(wanted), "-"), "-"), "unit")
	if graph.CheckUnitName(wanted) == nil {
		name = wanted
	}
	stem := counter.ReplaceAllString(name, "")
	for n := 2; taken.checkFree(name, "") != nil; n++ {
		suffix := "-" + strconv.Itoa(n)
		name = stem[:min(len(stem), graph.MaxNameLength-len(suffix))] + suffix
	}
	taken[name] = name
	return name
}

// FreshName returns a valid name, close to the wanted one, that no unit of a file has or had.
func FreshName(f *graph.File, wanted string) string { return owners(f.Root).fresh(wanted) }
