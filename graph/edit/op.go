// Package edit changes the text of graph files, and leaves alone every line that need not change.
//
// An edit says what the file's tree of values should become. A patch then compares that tree with the one that is
// written, and splices the text where they differ. The result is parsed again, and must give the wanted tree.
package edit

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/metrostate-io/metrostate/graph"
)

// Empty is a graph with no units.
const Empty = "version: 1\nunits: {}\n"

// A Kind says what an [Op] does, and which of its fields count.
type Kind string

const (
	// AddUnit adds Unit, of Type. [FreshName] finds a name for it.
	AddUnit Kind = "addUnit"
	// DeleteUnits removes Units, the comments directly above them, and every wire and output that comes from them.
	DeleteUnits Kind = "deleteUnits"
	// RenameUnit gives Unit the new Name, rewires, and records renamedFrom unless NeverDeployed is set.
	// Renaming back removes the record.
	RenameUnit Kind = "renameUnit"
	// SetArg writes Value at Path in the args of Unit. An empty Path stands for all of its args.
	SetArg Kind = "setArg"
	// ClearArg removes what is at Path in the args of Unit.
	ClearArg Kind = "clearArg"
	// SetSecret writes Reference as the secret Name of Unit.
	SetSecret Kind = "setSecret"
	// ClearSecret removes the secret Name of Unit.
	ClearSecret Kind = "clearSecret"
	// Connect adds Wire to the input Name of Unit, after the wires that it has.
	Connect Kind = "connect"
	// Disconnect takes Wire from the input Name of Unit.
	Disconnect Kind = "disconnect"
	// ReorderWires puts the wires of the input Name of Unit in the order of Wires.
	ReorderWires Kind = "reorderWires"
	// SetOutput makes Wire the file's output Name.
	SetOutput Kind = "setOutput"
	// ClearOutput removes the file's output Name.
	ClearOutput Kind = "clearOutput"
	// Declare makes Value the declaration of Name in the file's own Section.
	Declare Kind = "declare"
	// Undeclare removes Name from the file's own Section. What uses it stays, and becomes a problem.
	Undeclare Kind = "undeclare"
)

// An Op is one edit.
type Op struct {
	Kind  Kind     `json:"op"`
	Unit  string   `json:"unit,omitzero"`
	Units []string `json:"units,omitzero"`
	Type  string   `json:"type,omitzero"`
	Name  string   `json:"name,omitzero"`
	// Section is args, secrets or inputs.
	Section string `json:"section,omitzero"`
	// Path holds keys and, in lists, indices. The index after a list's last appends.
	Path  []string        `json:"path,omitzero"`
	Value json.RawMessage `json:"value,omitzero"`
	// Literal makes each ${ in Value stand for itself. Otherwise it starts a reference.
	Literal   bool   `json:"literal,omitzero"`
	Reference string `json:"reference,omitzero"`
	// Wire is written as unit.output.
	Wire  string   `json:"wire,omitzero"`
	Wires []string `json:"wires,omitzero"`
	// Multiple writes an input's first wire as a list.
	Multiple      bool `json:"multiple,omitzero"`
	NeverDeployed bool `json:"neverDeployed,omitzero"`
}

// Apply makes the edits in order: all of them, or none. It knows no unit types, so the result may have validation
// problems; [Check] has the refusals that need types. For a text that does not parse, the error is a [graph.Problems].
func Apply(text []byte, ops ...Op) ([]byte, error) {
	for _, op := range ops {
		s, err := parse(text, func(name, lines string) bool { return !op.concerns(name, lines) })
		if err != nil {
			return nil, err
		}
		want, err := op.change(s.Root)
		if err != nil {
			return nil, err
		}
		if text, err = s.patch(want).result(); err != nil {
			return nil, err
		}
	}
	return text, nil
}

// Check says why an edit does not fit the types of a file's units: a wire that validation would refuse,
// or a secret given as an arg.
func Check(f *graph.File, op Op) error {
	switch op.Kind {
	case Connect:
		return f.CheckWire(op.Unit, op.Name, op.Wire)
	case SetArg:
		value, err := op.value()
		if err != nil {
			return err
		}
		given := value.Entries
		if len(op.Path) > 0 {
			given = []graph.Entry{{Key: op.Path[0]}}
		}
		for _, e := range given {
			if isSecret(f.Unit(op.Unit), e.Key) {
				return fmt.Errorf("%s is a secret, and takes only a reference", e.Key)
			}
		}
	}
	return nil
}

func (op Op) change(root *graph.Node) (*graph.Node, error) {
	switch op.Kind {
	case AddUnit:
		return addUnit(root, op.Unit, op.Type)
	case DeleteUnits:
		return deleteUnits(root, op.Units)
	case RenameUnit:
		return renameUnit(root, op.Unit, op.Name, !op.NeverDeployed)
	case SetOutput:
		if err := errors.Join(graph.CheckPortName(op.Name), checkSource(root, op.Wire)); err != nil {
			return nil, err
		}
		return withSection(root, "outputs", with(root.Get("outputs"), op.Name, wire(op.Wire))), nil
	case ClearOutput:
		return withSection(root, "outputs", with(root.Get("outputs"), op.Name, nil)), nil
	case Declare, Undeclare:
		return op.changeDeclarations(root)
	case SetArg, ClearArg:
		return changeSection(root, op.Unit, "args", op.changeArgs)
	case SetSecret, ClearSecret:
		return changeSection(root, op.Unit, "secrets", op.changeSecrets)
	case Connect:
		if err := errors.Join(graph.CheckPortName(op.Name), checkSource(root, op.Wire)); err != nil {
			return nil, err
		}
		fallthrough
	case Disconnect, ReorderWires:
		return changeSection(root, op.Unit, "inputs", op.changeInputs)
	}
	return nil, fmt.Errorf("unknown edit %q", op.Kind)
}
