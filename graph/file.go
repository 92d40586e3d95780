package graph

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/yamltext"
)

// version is the version of the file format.
const version = 1

// A File is what one graph file declares, in the order in which it is written.
type File struct {
	Path string
	Text []byte
	// Root is the whole document. It is nil if the file is not valid YAML.
	Root    *Node
	Units   []*Unit
	Outputs []Connection
	// Spec describes the file as a unit of another graph. It is nil if the file could not be understood.
	Spec *contract.Spec
	// Descriptions has the file's own documentation, under the symbols of Spec and of its properties.
	Descriptions map[string]string

	defaults map[string]property.Value
	size     yamltext.Size
	// levels counts the composites in the longest chain below the file, and leaves its units once they are expanded.
	levels, leaves int
	byName         map[string]*Unit
	// order has each unit after those that it takes wires from.
	order []*Unit
}

// A Unit is one entry under units. Its position is that of its name.
type Unit struct {
	Position
	Name string
	Type Name
	// Spec is nil if the type is not known.
	Spec *contract.Spec
	// Composite is the file that the type names, if it names one.
	Composite     *File
	Args, Secrets []Entry
	Inputs        []Connection
	RenamedFrom   []Name
	// Moved has former names for the units inside a composite. It is renamedFrom, written as a map.
	Moved []Move

	implementation contract.Unit
}

// A Move gives the names that a unit of a composite had in the file that uses it.
type Move struct {
	Unit Name
	From []Name
}

// A Name is a word and the place where it is written.
type Name struct {
	Position
	Text string
}

// A Connection is an input of a unit, or an output of a file, with the wires into it.
type Connection struct {
	Position
	Name  string
	Wires []Wire
}

// A Wire names the output that it comes from. Port is empty if the wire is malformed.
type Wire struct {
	Position
	Unit, Port string
}

func (w Wire) String() string { return w.Unit + "." + w.Port }

// ParseWire splits unit.output at its last dot.
func ParseWire(text string) Wire {
	text = strings.TrimSpace(text)
	if dot := strings.LastIndex(text, "."); dot >= 0 {
		return Wire{Unit: text[:dot], Port: text[dot+1:]}
	}
	return Wire{Unit: text}
}

// Unit returns nil if the file has no unit of that name.
func (f *File) Unit(name string) *Unit { return f.byName[name] }

var (
	unitName = regexp.MustCompile(`^[a-z][a-z0-9._-]+$`)
	portName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)
)

// MaxNameLength bounds the name of a unit.
const MaxNameLength = 64

const (
	unitNameRule = "a unit's name has 2 to 64 characters: a lower-case letter, then lower-case letters, digits, -, _ and ."
	portNameRule = "the name must be a letter, then letters, digits, - and _"
)

// CheckUnitName says why a name cannot be that of a unit.
func CheckUnitName(name string) error {
	if !unitName.MatchString(name) || len(name) > MaxNameLength {
		return fmt.Errorf("%s", unitNameRule)
	}
	return nil
}

// CheckPortName says why a name cannot be that of an output, an input or a secret.
func CheckPortName(name string) error {
	if !portName.MatchString(name) {
		return errors.New(portNameRule)
	}
	return nil
}

// read fills the file from its document and returns its top-level values, or nil if it is not worth checking further.
func (f *File) read(root *Node, s site) map[string]*Node {
	f.Root = root
	if root.Kind != MapNode {
		s.fail(root.Position, "expected a map with the keys version and units")
		return nil
	}
	if !checkVersion(root, s) {
		return nil
	}
	// Keys that start with x- are a place for anchors.
	own := *root
	own.Entries = slices.DeleteFunc(slices.Clone(root.Entries), func(e Entry) bool { return strings.HasPrefix(e.Key, "x-") })
	fields := s.fields(&own, "version", "description", "libraries", "args", "secrets", "inputs", "units", "outputs")

	// A file that was cut short must not read as a wish to delete everything.
	if fields["units"] == nil {
		s.field("units").fail(root.Position, `is required; a graph with no units says "units: {}"`)
	}
	units := s.field("units").entries(fields["units"])
	if len(units) > maxUnits {
		s.field("units").fail(units[maxUnits].Position, "there are %d units, and the limit is %d", len(units), maxUnits)
		return nil
	}
	f.byName = make(map[string]*Unit, len(units))
	for _, e := range units {
		f.byName[e.Key] = readUnit(e, site{report: s.report, unit: e.Key})
		f.Units = append(f.Units, f.byName[e.Key])
	}
	outputs := s.field("outputs")
	for _, e := range outputs.entries(fields["outputs"]) {
		output := readConnection(e)
		if !portName.MatchString(e.Key) {
			outputs.field(e.Key).fail(e.Position, portNameRule)
		}
		if len(output.Wires) != 1 {
			outputs.field(e.Key).fail(e.Position, "expected one wire, written as unit.output")
			continue
		}
		f.Outputs = append(f.Outputs, output)
	}
	return fields
}

// checkVersion reports whether the rest of the file can be understood.
func checkVersion(root *Node, s site) bool {
	s = s.field("version")
	e, ok := findEntry(root.Entries, "version")
	if !ok {
		s.fail(root.Position, `is required; start the file with "version: %d"`, version)
		return true
	}
	switch given, _ := strconv.ParseFloat(strings.TrimSpace(e.Value.Text), 64); {
	case given > version:
		s.fail(e.Value.Position, "the file is of version %v and this metrostate reads version %d; upgrade metrostate", given, version)
		return false
	case given != version:
		s.fail(e.Value.Position, "must be %d", version)
	}
	return true
}

func readUnit(e Entry, s site) *Unit {
	u := &Unit{Position: e.Position, Name: e.Key}
	if err := CheckUnitName(u.Name); err != nil {
		s.fail(u.Position, "%v", err)
	}
	fields := s.fields(e.Value, "type", "args", "secrets", "inputs", "renamedFrom")
	if n := fields["type"]; n == nil {
		s.field("type").fail(u.Position, "is required")
	} else if text, ok := s.field("type").word(n, "a unit type"); ok {
		u.Type = Name{n.Position, text}
	}
	u.Args = s.field("args").entries(fields["args"])
	u.Secrets = s.field("secrets").entries(fields["secrets"])
	for _, input := range s.field("inputs").entries(fields["inputs"]) {
		u.Inputs = append(u.Inputs, readConnection(input))
	}
	s = s.field("renamedFrom")
	for _, n := range fields["renamedFrom"].List() {
		if n.Kind != MapNode {
			u.RenamedFrom = append(u.RenamedFrom, readFormerNames(n, s)...)
		}
		for _, e := range n.Entries {
			u.Moved = append(u.Moved, Move{Name{e.Position, e.Key}, readFormerNames(e.Value, s.field(e.Key))})
		}
	}
	return u
}

func readFormerNames(n *Node, s site) (names []Name) {
	for _, item := range n.List() {
		if text, ok := s.word(item, "a unit's former name"); ok && unitName.MatchString(text) {
			names = append(names, Name{item.Position, text})
		} else if ok {
			s.fail(item.Position, unitNameRule)
		}
	}
	return names
}

// readConnection leaves a malformed wire for the check of wires to report, once the input is known to be one.
func readConnection(e Entry) Connection {
	c := Connection{Position: e.Position, Name: e.Key}
	for _, item := range e.Value.List() {
		w := ParseWire(item.Text)
		w.Position = item.Position
		c.Wires = append(c.Wires, w)
	}
	return c
}
