package edit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/graph"
)

// changeSection changes the args, secrets or inputs of a unit.
func changeSection(root *graph.Node, name, key string, change func(*graph.Node) (*graph.Node, error)) (*graph.Node, error) {
	unit, err := findUnit(root, name)
	if err == nil {
		err = errors.Join(checkMap(unit, name), checkMap(unit.Get(key), key))
	}
	if err != nil {
		return nil, err
	}
	section, err := change(unit.Get(key))
	if err != nil {
		return nil, fmt.Errorf("unit %q: %w", name, err)
	}
	return with(root, "units", with(root.Get("units"), name, withSection(unit, key, section))), nil
}

// checkMap keeps an edit from writing over what a slip of the hand has turned into text.
func checkMap(n *graph.Node, name string) error {
	if n == nil || n.Kind == graph.MapNode || n.Kind == graph.NullNode {
		return nil
	}
	return graph.Problems{{Position: n.Position, Message: name + " must be a map before it can be edited"}}
}

func (op Op) changeArgs(args *graph.Node) (*graph.Node, error) {
	if op.Kind == ClearArg {
		return withoutPath(args, op.Path)
	}
	value, err := op.value()
	if err != nil {
		return nil, err
	}
	if len(op.Path) == 0 && value.Kind != graph.MapNode {
		return nil, errors.New("all of a unit's args are given as an object")
	}
	return withPath(args, op.Path, respell(valueAt(args, op.Path), value))
}

// withoutPath also removes the maps that setting the path would have made, if they are left empty.
func withoutPath(args *graph.Node, path []string) (*graph.Node, error) {
	for len(path) > 1 {
		parent, outer := valueAt(args, path[:len(path)-1]), valueAt(args, path[:len(path)-2])
		if len(entries(parent)) != 1 || parent.Get(path[len(path)-1]) == nil || outer.Kind != graph.MapNode || parent.Flow && !outer.Flow {
			break
		}
		path = path[:len(path)-1]
	}
	return withPath(args, path, nil)
}

func valueAt(n *graph.Node, path []string) *graph.Node {
	for _, step := range path {
		if index, err := strconv.Atoi(step); err == nil && n != nil && n.Kind != graph.MapNode && index >= 0 && index < len(n.List()) {
			n = n.List()[index]
		} else {
			n = n.Get(step)
		}
	}
	return n
}

// respell keeps the file's way of writing whatever a form sends back unchanged: yes for true, 1.0 for 1, and a single
// value for a list of one.
func respell(old, value *graph.Node) *graph.Node {
	switch {
	case old == nil:
	case value.Kind == graph.MapNode:
		value = mapValues(value, func(e graph.Entry) *graph.Node { return respell(old.Get(e.Key), e.Value) })
		value.Flow = old.Flow
	case value.Kind == graph.ListNode:
		for i, item := range old.List()[:min(len(old.List()), len(value.Items))] {
			value.Items[i] = respell(item, value.Items[i])
		}
		if old.Kind != graph.ListNode && len(value.Items) == 1 && same(old, value.Items[0]) {
			return old
		}
	case value.Kind == graph.ScalarNode && value.Plain:
		if value.Text == string(old.JSON(contract.TypeOf[bool]())) || value.Text == string(old.JSON(contract.TypeOf[float64]())) {
			return old
		}
	}
	return value
}

func (op Op) changeSecrets(secrets *graph.Node) (*graph.Node, error) {
	if op.Kind == ClearSecret {
		return with(secrets, op.Name, nil), nil
	}
	reference := text(strings.TrimSpace(op.Reference))
	if !reference.IsSecretReference() {
		return nil, errors.New("a secret is never written in the graph; give exactly one reference: ${config:KEY}, ${env:NAME} or ${file:PATH}")
	}
	return with(secrets, op.Name, reference), graph.CheckPortName(op.Name)
}

// declarable are the sections in which a file says what it takes as a composite.
var declarable = []string{"args", "secrets", "inputs"}

func (op Op) changeDeclarations(root *graph.Node) (*graph.Node, error) {
	if !slices.Contains(declarable, op.Section) {
		return nil, fmt.Errorf("a file declares args, secrets and inputs, and no %q", op.Section)
	}
	section := root.Get(op.Section)
	if err := checkMap(section, op.Section); err != nil {
		return nil, err
	}
	if op.Kind == Undeclare {
		return withSection(root, op.Section, with(section, op.Name, nil)), nil
	}
	value, err := op.value()
	if err = cmp.Or(graph.CheckPortName(op.Name), err); err != nil {
		return nil, err
	}
	if value.Kind != graph.MapNode {
		return nil, errors.New("a declaration is given as an object")
	}
	for _, other := range declarable {
		if other != op.Section && root.Get(other).Get(op.Name) != nil {
			return nil, fmt.Errorf("the name %s is taken under %s", op.Name, other)
		}
	}
	return withSection(root, op.Section, with(section, op.Name, respell(section.Get(op.Name), value))), nil
}

func (op Op) changeInputs(inputs *graph.Node) (*graph.Node, error) {
	input := inputs.Get(op.Name)
	wires := slices.Clone(input.List())
	switch i := indexOfWire(wires, op.Wire); {
	case op.Kind == ReorderWires:
		var ordered []*graph.Node
		for _, w := range op.Wires {
			if i := indexOfWire(wires, w); i >= 0 {
				ordered = append(ordered, wires[i])
				wires = slices.Delete(wires, i, i+1)
			}
		}
		if len(wires) > 0 || len(ordered) != len(op.Wires) {
			return nil, fmt.Errorf("the new order must list exactly the wires of %s", op.Name)
		}
		wires = ordered
	case op.Kind == Disconnect && i >= 0:
		wires = slices.Delete(wires, i, i+1)
	case op.Kind == Connect && i >= 0:
		return nil, fmt.Errorf("%s is wired to %s already", op.Wire, op.Name)
	case op.Kind == Connect:
		if wires = append(wires, wire(op.Wire)); op.Multiple && len(wires) == 1 {
			return with(inputs, op.Name, list(wires...)), nil
		}
	}
	return with(inputs, op.Name, withItems(input, wires)), nil
}

func wire(written string) *graph.Node { return text(strings.TrimSpace(written)) }

func indexOfWire(wires []*graph.Node, written string) int {
	return slices.IndexFunc(wires, func(n *graph.Node) bool { return graph.ParseWire(n.Text) == graph.ParseWire(written) })
}

// checkSource makes sure that a wire comes from a unit of the file, or from one of its inputs.
func checkSource(root *graph.Node, written string) error {
	w := graph.ParseWire(written)
	if graph.CheckPortName(w.Port) != nil {
		return errors.New("a wire is written as unit.output")
	}
	if w.Unit == "inputs" && root.Get("inputs").Get(w.Port) != nil {
		return nil
	}
	_, err := findUnit(root, w.Unit)
	return err
}
