package yamltext

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/metrostate-io/metrostate/providers/secrets"
)

const maxNesting = 64

var tooDeep = fmt.Sprintf("values are nested deeper than the limit of %d levels", maxNesting)

// A Size is what a text or a value takes. Values counts keys and comments too, as each costs the parser as much.
type Size struct{ Bytes, Values int }

// Add counts another size in.
func (z *Size) Add(other Size) { z.Bytes, z.Values = z.Bytes+other.Bytes, z.Values+other.Values }

// Estimate counts values by their punctuation, before a parser spends memory on them.
func Estimate(text []byte) Size {
	z, before := Size{Bytes: len(text)}, byte('\n')
	for i, c := range text {
		switch c {
		case ',', '[', '{':
			z.Values++
		case '#':
			if maybeSpace(before) {
				z.Values++
			}
		case '-', '?':
			if i+1 == len(text) || maybeSpace(text[i+1]) {
				z.Values++
			}
		case ':':
			if i+1 == len(text) || maybeSpace(text[i+1]) || before == '"' {
				z.Values += 2
			}
		}
		before = c
	}
	return z
}

// maybeSpace allows for the line breaks that YAML has outside ASCII.
func maybeSpace(c byte) bool { return c <= ' ' || c > '~' }

// A Budget bounds one or several texts together, to 16 MiB and a number of values.
type Budget struct {
	// Subject says in errors what is too large.
	Subject   string
	MaxValues int

	spent Size
}

// Spend counts a size. It fails from the moment that the total is past a limit.
func (b *Budget) Spend(z Size) error {
	switch b.spent.Add(z); {
	case b.spent.Bytes > secrets.MaxFileSize:
		return fmt.Errorf("%s is %w", b.Subject, secrets.ErrTooLarge)
	case b.spent.Values > b.MaxValues:
		return fmt.Errorf("%s has more than the limit of %d keys, values and comments", b.Subject, b.MaxValues)
	}
	return nil
}

// Exhausted reports whether Spend has failed.
func (b *Budget) Exhausted() bool {
	return b.spent.Bytes > secrets.MaxFileSize || b.spent.Values > b.MaxValues
}

// An extent is the size and the height of a value with its aliases written out.
type extent struct {
	Size
	height int
}

// measure visits each node once, however often it is aliased, and spends what the aliases add.
func (b *Budget) measure(n *yaml.Node, depth int, anchors map[*yaml.Node]extent) (extent, *Error) {
	e, complete := extent{Size: Size{len(n.Value), 1}}, true
	if n.Kind == yaml.AliasNode {
		e, complete = anchors[n.Alias]
	}
	switch {
	case !complete:
		return e, &Error{n.Line, n.Column, "this alias is inside its own anchor"}
	case depth+e.height > maxNesting:
		return e, &Error{n.Line, n.Column, tooDeep}
	case n.Kind == yaml.AliasNode:
		if err := b.Spend(e.Size); err != nil {
			return e, &Error{n.Line, n.Column, err.Error() + " once its aliases are expanded"}
		}
	}
	for _, content := range n.Content {
		child, err := b.measure(content, depth+1, anchors)
		if err != nil {
			return e, err
		}
		e.Add(child.Size)
		e.height = max(e.height, child.height+1)
	}
	if n.Anchor != "" {
		anchors[n] = e
	}
	return e, nil
}
