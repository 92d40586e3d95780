package edit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/metrostate-io/metrostate/graph"
)

// Nodes are never changed: an alias shares its anchor's. These functions return the same node if nothing differs,
// which lets a patch skip it.

func text(s string) *graph.Node { return &graph.Node{Kind: graph.ScalarNode, Text: s} }

func plain(s string) *graph.Node { return &graph.Node{Kind: graph.ScalarNode, Text: s, Plain: true} }

func list(items ...*graph.Node) *graph.Node { return &graph.Node{Kind: graph.ListNode, Items: items} }

func object(entries ...graph.Entry) *graph.Node {
	return &graph.Node{Kind: graph.MapNode, Entries: entries}
}

func entries(n *graph.Node) []graph.Entry {
	if n == nil {
		return nil
	}
	return n.Entries
}

func indexOf(n *graph.Node, key string) int {
	return slices.IndexFunc(entries(n), func(e graph.Entry) bool { return e.Key == key })
}

func withEntries(n *graph.Node, all []graph.Entry) *graph.Node {
	if slices.Equal(entries(n), all) {
		return n
	}
	return &graph.Node{Kind: graph.MapNode, Entries: all, Flow: n != nil && n.Flow}
}

// with sets a key of a map, or removes it for a nil value. A new key goes last.
func with(n *graph.Node, key string, value *graph.Node) *graph.Node {
	return withAt(n, key, value, len(entries(n)))
}

func withAt(n *graph.Node, key string, value *graph.Node, place int) *graph.Node {
	all := slices.Clone(entries(n))
	switch i := indexOf(n, key); {
	case i >= 0 && value == nil:
		all = slices.Delete(all, i, i+1)
	case i >= 0:
		all[i].Value = value
	case value != nil:
		all = slices.Insert(all, place, graph.Entry{Key: key, Value: value})
	}
	return withEntries(n, all)
}

// mapValues replaces the values of a map, and drops those that become nil.
func mapValues(n *graph.Node, change func(graph.Entry) *graph.Node) *graph.Node {
	all := make([]graph.Entry, 0, len(entries(n)))
	for _, e := range entries(n) {
		if e.Value = change(e); e.Value != nil {
			all = append(all, e)
		}
	}
	return withEntries(n, all)
}

// sections are the keys of a file and of a unit, in their usual order.
var sections = []string{"version", "description", "libraries", "type", "renamedFrom", "args", "secrets", "inputs", "units", "outputs"}

// withSection sets a key of a file or a unit. A new one goes to its usual place. One that has lost its last entry goes,
// unless its brackets are a choice that the next edit should keep.
func withSection(n *graph.Node, key string, value *graph.Node) *graph.Node {
	if value == n.Get(key) {
		return n
	}
	if value != nil && value.Kind == graph.MapNode && len(value.Entries) == 0 && key != "units" && (!value.Flow || n.Flow) {
		value = nil
	}
	place := 0
	for i, e := range entries(n) {
		if slices.Contains(sections[:slices.Index(sections, key)], e.Key) {
			place = i + 1
		}
	}
	return withAt(n, key, value, place)
}

// withItems replaces the items of a list, or of a single value that stands for one. It returns nil for none.
func withItems(n *graph.Node, items []*graph.Node) *graph.Node {
	switch {
	case slices.Equal(n.List(), items):
		return n
	case len(items) == 0:
		return nil
	case len(items) == 1 && (n == nil || n.Kind != graph.ListNode):
		return items[0]
	}
	return &graph.Node{Kind: graph.ListNode, Items: items, Flow: n != nil && n.Flow}
}

// same reports whether two values mean the same to a graph, which reads scalars as text and maps in any order.
func same(a, b *graph.Node) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	if a.Kind != b.Kind || a.Kind == graph.ScalarNode && a.Text != b.Text || len(a.Entries) != len(b.Entries) {
		return false
	}
	for i, e := range a.Entries {
		other := b.Entries[i].Value
		if b.Entries[i].Key != e.Key {
			other = b.Get(e.Key)
		}
		if !same(e.Value, other) {
			return false
		}
	}
	return slices.EqualFunc(a.Items, b.Items, same)
}

// withPath sets a nested value, or removes it for nil.
func withPath(n *graph.Node, path []string, value *graph.Node) (*graph.Node, error) {
	if len(path) == 0 {
		return value, nil
	}
	index, err := strconv.Atoi(path[0])
	if n == nil || n.Kind == graph.NullNode || n.Kind == graph.MapNode || n.Kind == graph.ScalarNode && err != nil {
		child, err := withPath(n.Get(path[0]), path[1:], value)
		return with(n, path[0], child), err
	}
	items := append(slices.Clone(n.List()), nil)
	if err != nil || index < 0 || index >= len(items) {
		return nil, fmt.Errorf("a list of %d has no item %q", len(items)-1, path[0])
	}
	items[index], err = withPath(items[index], path[1:], value)
	if changed := withItems(n, slices.DeleteFunc(items, func(item *graph.Node) bool { return item == nil })); changed != nil {
		return changed, err
	}
	return list(), err
}

// value decodes Value, with its keys in order and its numbers as they are written.
func (op Op) value() (*graph.Node, error) {
	if !json.Valid(op.Value) {
		return nil, errors.New("the value is missing, or is not JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(op.Value))
	decoder.UseNumber()
	var read func() *graph.Node
	read = func() *graph.Node {
		token, _ := decoder.Token() // It is valid.
		switch token := token.(type) {
		case nil:
			return &graph.Node{Text: "null", Plain: true}
		case string:
			if op.Literal {
				token = strings.ReplaceAll(token, "${", "$${")
			}
			return text(token)
		case json.Delim:
			n := list()
			if token == '{' {
				n = object()
			}
			for decoder.More() {
				if token == '[' {
					n.Items = append(n.Items, read())
				} else {
					key, _ := decoder.Token()
					n.Entries = append(n.Entries, graph.Entry{Key: fmt.Sprint(key), Value: read()})
				}
			}
			_, _ = decoder.Token()
			return n
		}
		return plain(fmt.Sprint(token))
	}
	return read(), nil
}
