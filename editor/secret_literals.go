package editor

import (
	"regexp"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/graph"
)

// A literal is text that stands where the reference to a secret should, or was meant to.
type literal struct {
	unit, name string
	value      *graph.Node
}

// A literalSearch goes through the tree of a file that parses.
type literalSearch struct {
	names secretNames
	unit  string
	found []literal
}

func literals(f *graph.File) []literal {
	if f.Spec == nil {
		return nil
	}
	s := &literalSearch{names: secretNamesIn(f)}
	for _, e := range f.Root.Entries {
		switch {
		case e.Key == "units":
			for _, written := range e.Value.Entries {
				s.inUnit(f.Unit(written.Key), written.Value)
			}
		case e.Key == "secrets" && e.Value.Kind == graph.MapNode:
			s.inDeclarations(e.Value)
		case !slices.Contains([]string{"libraries", "args", "inputs", "outputs"}, e.Key) && !strings.HasPrefix(e.Key, "x-"):
			s.byName(e)
		}
	}
	return s.found
}

func (s *literalSearch) inUnit(u *graph.Unit, written *graph.Node) {
	s.unit = u.Name
	defer func() { s.unit = "" }()
	for _, section := range written.Entries {
		switch {
		case section.Key == "type" || section.Key == "renamedFrom":
		case (section.Key == "args" || section.Key == "inputs") && section.Value.Kind == graph.MapNode:
			for _, e := range section.Value.Entries {
				if !isPlain(u, e.Key) {
					s.byName(e)
				}
			}
		default:
			s.byName(section)
		}
	}
}

// isPlain reports whether a unit has an input or an arg of that name. The keys inside such an arg are the user's own.
func isPlain(u *graph.Unit, name string) bool {
	if u.Spec == nil {
		return false
	}
	_, isInput := u.Spec.Input(name)
	p, isSetting := u.Spec.Settings.Property(name)
	return isInput || isSetting && !p.Secret
}

// inDeclarations takes the file's own secrets, which have no values.
func (s *literalSearch) inDeclarations(secrets *graph.Node) {
	for _, declared := range secrets.Entries {
		if declared.Value.Kind != graph.MapNode {
			s.all(declared.Key, declared.Value)
		}
		for _, e := range declared.Value.Entries {
			if e.Key != "description" && e.Key != "required" {
				s.all(declared.Key, e.Value)
			}
		}
	}
}

func (s *literalSearch) byName(e graph.Entry) {
	if s.names.suggestSecret(e.Key) {
		s.all(e.Key, e.Value)
		return
	}
	s.joined(e.Key, e.Position, s.names.suggestSecret)
	s.joined(e.Value.Text, e.Value.Position, s.names.suggestSecret)
	for _, item := range e.Value.Items {
		s.byName(graph.Entry{Value: item})
	}
	for _, inner := range e.Value.Entries {
		s.byName(inner)
	}
}

func (s *literalSearch) all(name string, n *graph.Node) {
	if n.Kind == graph.ScalarNode && n.Text != "" && !strings.HasPrefix(strings.TrimSpace(n.Text), "${") {
		s.found = append(s.found, literal{s.unit, name, n})
	}
	for _, item := range n.Items {
		s.all(name, item)
	}
	for _, e := range n.Entries {
		s.joined(e.Key, e.Position, func(string) bool { return true })
		s.all(e.Key, e.Value)
	}
}

var joinedValue = regexp.MustCompile(`^([\w.-]+)(?: *= *|:)(\S.*)`)

// joined takes a value that YAML reads as part of its key, for want of a colon and a space.
func (s *literalSearch) joined(text string, at graph.Position, isSecret func(key string) bool) {
	if m := joinedValue.FindStringSubmatch(text); m != nil && isSecret(m[1]) {
		at.Column += len(m[1])
		s.all(m[1], &graph.Node{Position: at, Kind: graph.ScalarNode, Text: m[2]})
	}
}

// spans finds the words of the value in the file's text.
func (l literal) spans(text string) (spans []span) {
	at := offset(text, l.value.Position)
	at += len(anchorOrHeader.FindString(text[at:]))
	for _, word := range secretWord.FindAllString(l.value.Text, -1) {
		if i := strings.Index(text[at:], word); i >= 0 {
			at += i + len(word)
			spans = append(spans, span{at - len(word), at})
		}
	}
	return spans
}

// anchorOrHeader matches what may come before a value's first word, and could hold that word too.
var anchorOrHeader = regexp.MustCompile(`^(?:[&!]\S*\s+)*(?:[|>].*)?`)

func offset(text string, at graph.Position) int {
	rest := text
	for range at.Line - 1 {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	column := 1
	for i := range rest {
		if column++; column > at.Column {
			return len(text) - len(rest) + i
		}
	}
	return len(text)
}
