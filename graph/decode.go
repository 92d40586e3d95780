package graph

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/secrets"
	"github.com/metrostate-io/metrostate/providers/yamltext"
)

// A decoder reads the settings of one unit by the types that they are for. What it cannot read it reports and makes
// unknown, so that nothing is reported twice. What has the wrong shape it leaves for the unit's check to report.
type decoder struct {
	*scope
	// origins has, for each list, the node behind each item of the result: one reference can make many items.
	origins map[*Node][]*Node
}

func (sc *scope) decoder() *decoder { return &decoder{sc, map[*Node][]*Node{}} }

var noItems = map[contract.Kind]string{contract.KindList: "[]", contract.KindMap: "{}"}

// settings returns a unit's args and secrets. One that is left empty counts as left out.
func (d *decoder) settings(u *Unit, s site) property.Map {
	values := map[string]property.Value{}
	read := func(place string, e Entry, decode func(*contract.Type) property.Value) {
		p, ok := u.Spec.Settings.Property(e.Key)
		if !ok {
			return
		}
		if e.Value.Kind == NullNode {
			// With its last item commented out, a selector's list would otherwise go from one node to all of them.
			if none, ok := noItems[p.Type.Kind]; ok && !p.Required && p.Default == nil {
				s.field(e.Key).fail(e.Position, "is empty, which could mean none or no setting; write %s, or remove the key", none)
			}
			return
		}
		value := unknown
		if section(u.Spec, e.Key) == place {
			value = decode(p.Type)
		}
		if !value.IsNull() {
			values[e.Key] = value.WithSecret(value.HasSecrets())
		}
	}
	for _, e := range u.Args {
		read("args", e, func(t *contract.Type) property.Value { return d.value(e.Value, t, s.field(e.Key)) })
	}
	for _, e := range u.Secrets {
		read("secrets", e, func(*contract.Type) property.Value { return d.secret(e.Value, s.field(e.Key)) })
	}
	return property.NewMap(values)
}

func (d *decoder) secret(n *Node, s site) property.Value {
	ref, ok := wholeReference(n)
	switch {
	case ref.source == "secret":
		return d.parameter(ref, n, s)
	case ref.source == "arg":
		s.fail(n.Position, "an arg cannot fill a secret; declare it under secrets, and write ${secret:%s}", ref.text)
		return unknown
	case !ok:
		s.fail(n.Position, "a secret is never written in the graph; give exactly one reference: ${config:KEY}, ${env:NAME} or ${file:PATH}")
		return unknown
	}
	value, err := d.environment.secret(ref)
	if err != nil {
		d.unresolved(err, n, s)
		return unknown
	}
	return value
}

// unresolved reports a reference. A file past the limit ends the expansion, or each use would read it again.
func (d *decoder) unresolved(err error, n *Node, s site) {
	s.fail(n.Position, "%v", err)
	d.exhausted = d.exhausted || errors.Is(err, secrets.ErrTooLarge)
}

func (d *decoder) value(n *Node, t *contract.Type, s site) property.Value {
	if ref, ok := wholeReference(n); ok {
		value := d.lookup(ref, n, s)
		if fault := misfit(value, t); fault != "" {
			s.fail(n.Position, "%s %s", ref, fault)
			return unknown
		}
		return convert(value, t)
	}
	switch {
	case n.Kind == NullNode:
		return property.Value{}
	case n.Kind == ScalarNode && t.Kind == contract.KindList && !holdsReference(n):
		return property.New([]property.Value{d.value(n, t.Elem, s)})
	case n.Kind == ScalarNode:
		text := d.text(n, s)
		if t.Kind != contract.KindString && !holdsReference(n) && !d.spend(sizeOf(text), s, n.Position) {
			return unknown
		}
		return convert(text, t)
	case t.Kind == contract.KindList:
		return d.items(n, t, s)
	case n.Kind == ListNode && n.Flow && len(n.Items) == 1 && t.Kind == contract.KindString && strings.Count(n.Items[0].Text, ":") > 1:
		s.fail(n.Position, "%s", yamltext.BareIPv6)
		return unknown
	case n.Kind == ListNode:
		return list(nil)
	}
	object := make(map[string]property.Value, len(n.Entries))
	for _, e := range n.Entries {
		switch field := fieldType(t, e.Key); {
		case strings.Contains(e.Key, "${"):
			s.field(e.Key).fail(e.Position, "a key cannot hold a reference")
		case field == nil:
			object[e.Key] = unknown
		case t.Kind == contract.KindMap && field.Kind == contract.KindString && e.Value.Kind == NullNode:
			object[e.Key] = property.New(e.Value.Text)
		default:
			// An entry whose value is an arg that was left out is left out too.
			if value := d.value(e.Value, field, s.field(e.Key)); !value.IsNull() || e.Value.Kind == NullNode {
				object[e.Key] = value
			}
		}
	}
	return property.New(object)
}

// fieldType returns nil for a key that the type does not have.
func fieldType(t *contract.Type, key string) *contract.Type {
	if p, ok := t.Property(key); ok {
		return p.Type
	}
	if t.Kind == contract.KindMap {
		return t.Elem
	}
	return nil
}

func (d *decoder) items(n *Node, t *contract.Type, s site) property.Value {
	var items []property.Value
	var origins []*Node
	for i, item := range n.List() {
		s, made := s.field(strconv.Itoa(i)), []property.Value(nil)
		if _, ok := wholeReference(item); !ok {
			made = append(made, d.value(item, t.Elem, s))
		} else if spliced := d.value(item, t, s); spliced.IsArray() {
			for _, value := range spliced.AsArray().All {
				made = append(made, value.WithSecret(value.Secret() || spliced.Secret()))
			}
		} else if !spliced.IsNull() {
			made = append(made, spliced)
		}
		items, origins = append(items, made...), append(origins, slices.Repeat([]*Node{item}, len(made))...)
	}
	d.origins[n] = origins
	return list(items)
}

// text fills in the references of a scalar. What they stand for is never searched for more.
func (d *decoder) text(n *Node, s site) property.Value {
	parts, err := splitReferences(n.Text)
	if err != nil {
		s.fail(n.Position, "%v", err)
		return unknown
	}
	var text strings.Builder
	known, secret := true, false
	for _, p := range parts {
		value := property.New(p.text)
		if p.source != "" {
			value = d.lookup(p, n, s)
		}
		piece, ok := scalarText(value)
		if !ok && !value.IsComputed() {
			s.fail(n.Position, "%s cannot stand inside text: it is not set, or is a list or a map", p)
		}
		text.WriteString(piece)
		known, secret = known && ok, secret || value.Secret()
	}
	if !known {
		return unknown
	}
	return property.New(text.String()).WithSecret(secret)
}

func (d *decoder) lookup(ref part, n *Node, s site) property.Value {
	if d.exhausted {
		return unknown
	}
	value := unknown
	switch ref.source {
	case "arg":
		value = d.parameter(ref, n, s)
	case "secret":
		s.fail(n.Position, "%s can stand only under secrets", ref)
	default:
		var err error
		if value, err = d.environment.value(ref); err != nil {
			d.unresolved(err, n, s)
		}
	}
	if !d.spend(sizeOf(value), s, n.Position) {
		return unknown
	}
	return value
}

// parameter returns an arg or secret of the file. It is null if it was left out and has no default.
func (d *decoder) parameter(ref part, n *Node, s site) property.Value {
	if place := ref.source + "s"; section(d.file.Spec, ref.text) != place {
		s.fail(n.Position, "this file declares no %s %q; %s", ref.source, ref.text, s.suggest(ref.text, namesIn(d.file.Spec, place)))
		return unknown
	}
	if value, given := d.given.GetOk(ref.text); given {
		return value
	}
	return d.file.defaults[ref.text]
}

// locate finds where the value at a path is written or, failing that, the nearest thing around it.
func (d *decoder) locate(u *Unit, path []string) Position {
	for _, c := range u.Inputs {
		if len(path) > 0 && c.Name == path[0] {
			return c.Position
		}
	}
	at, n := u.Position, &Node{Entries: slices.Concat(u.Args, u.Secrets)}
	for _, step := range path {
		if index, err := strconv.Atoi(step); err == nil && index >= 0 && index < len(d.origins[n]) {
			n = d.origins[n][index]
			at = n.Position
		} else if e, ok := findEntry(n.Entries, step); ok {
			at, n = e.Position, e.Value
		} else {
			break
		}
	}
	return at
}
