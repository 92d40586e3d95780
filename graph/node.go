package graph

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/metrostate-io/metrostate/providers/yamltext"
)

// NodeKind is the shape of a YAML value.
type NodeKind int

const (
	// NullNode is an empty value, ~ or null.
	NullNode NodeKind = iota
	ScalarNode
	ListNode
	MapNode
)

// A Node is a YAML value with its aliases and merge keys resolved. An alias is the very node of its anchor.
type Node struct {
	Position
	Kind NodeKind
	// Text is a scalar or a null as it was typed. What it means depends on the type of the field that it is for.
	Text    string
	Items   []*Node
	Entries []Entry
	// Plain is set for a scalar that is written without quotes, and Flow for a list or map that is written in brackets.
	Plain, Flow bool
}

// An Entry is a key of a map, with its position and its value.
type Entry struct {
	Position
	Key   string
	Value *Node
}

func findEntry(entries []Entry, key string) (Entry, bool) {
	i := slices.IndexFunc(entries, func(e Entry) bool { return e.Key == key })
	if i < 0 {
		return Entry{}, false
	}
	return entries[i], true
}

// entries reads a map. One that is left out or left empty has none.
func (s site) entries(n *Node) []Entry {
	if n == nil {
		return nil
	}
	if n.Kind != MapNode && n.Kind != NullNode {
		s.fail(n.Position, "expected a map, with a colon and a space after each key")
	}
	return n.Entries
}

// fields reads a map that has fixed keys.
func (s site) fields(n *Node, keys ...string) map[string]*Node {
	fields := map[string]*Node{}
	for _, e := range s.entries(n) {
		if !slices.Contains(keys, e.Key) {
			s.unknown(e, "key", keys)
		} else if e.Value.Kind != NullNode {
			fields[e.Key] = e.Value
		}
	}
	return fields
}

// word reads a scalar that names something.
func (s site) word(n *Node, what string) (string, bool) {
	if n.Kind != ScalarNode {
		s.fail(n.Position, "expected %s", what)
	}
	return strings.TrimSpace(n.Text), n.Kind == ScalarNode
}

// Get returns the value under a key of a map, or nil. The node may be nil.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	e, _ := findEntry(n.Entries, key)
	return e.Value
}

// List lets a single value stand for a list of one. The node may be nil.
func (n *Node) List() []*Node {
	switch {
	case n == nil || n.Kind == NullNode:
		return nil
	case n.Kind == ListNode:
		return n.Items
	}
	return []*Node{n}
}

// A treeBuilder visits each YAML node once, however often it is aliased.
type treeBuilder struct {
	site
	file     string
	anchored map[*yaml.Node]*Node
}

func (b *treeBuilder) position(y *yaml.Node) Position { return Position{b.file, y.Line, y.Column} }

func (b *treeBuilder) build(y *yaml.Node) *Node {
	if y.Kind == yaml.AliasNode {
		return b.anchored[y.Alias]
	}
	at := b.position(y)
	if y.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!seq", "!!map", "!!merge"}, y.Tag) {
		b.fail(at, "YAML tags are not supported; text that starts with ! needs quotes")
	}
	n := &Node{Position: at, Text: y.Value, Plain: y.Style == 0, Flow: y.Style&yaml.FlowStyle != 0}
	switch {
	case y.Kind == yaml.SequenceNode:
		n.Kind = ListNode
	case y.Kind == yaml.MappingNode:
		n.Kind = MapNode
	case y.Tag != "!!null":
		n.Kind = ScalarNode
	}
	children := make([]*Node, len(y.Content))
	for i, content := range y.Content {
		children[i] = b.build(content)
	}
	if n.Kind == MapNode {
		n.Entries = b.pair(y.Content, children)
	} else {
		n.Items = children
	}
	if y.Anchor != "" {
		b.anchored[y] = n
	}
	return n
}

// pair makes entries of alternating keys and values. A map's own keys win over merged ones, and earlier merges over later.
func (b *treeBuilder) pair(written []*yaml.Node, children []*Node) []Entry {
	entries := make([]Entry, 0, len(children)/2)
	lines := make(map[string]int, len(children)/2)
	var merged []*Node
	for i := 0; i < len(children); i += 2 {
		key, value, at := children[i], children[i+1], b.position(written[i])
		switch first, repeated := lines[key.Text]; {
		case written[i].Tag == "!!merge":
			merged = append(merged, value.List()...)
		case key.Kind == ListNode || key.Kind == MapNode:
			b.fail(at, "a key must be text; text that starts with { or [ needs quotes")
		case strings.HasPrefix(key.Text, "\u00a0"):
			b.fail(at, "%s", yamltext.NoBreakSpace)
		case repeated:
			b.fail(at, "duplicate key %q; it is first given on line %d", key.Text, first)
		default:
			lines[key.Text] = at.Line
			entries = append(entries, Entry{at, key.Text, value})
		}
	}
	for _, source := range merged {
		if source.Kind != MapNode {
			b.fail(source.Position, "only a map can be merged with <<")
		}
		for _, e := range source.Entries {
			if _, overridden := lines[e.Key]; !overridden {
				lines[e.Key] = e.Line
				entries = append(entries, e)
			}
		}
	}
	return entries
}
