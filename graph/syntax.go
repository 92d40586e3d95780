package graph

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A Tree is the one YAML document of a file.
type Tree struct {
	Root *Node
	// Written is the document before its aliases and merge keys are resolved.
	Written *yaml.Node
	// Anchors has the value of each written node that has an anchor.
	Anchors map[*yaml.Node]*Node
}

// ParseTree reads YAML within the limits of a graph, and checks nothing else. An error is of type [Problems].
func ParseTree(path string, text []byte) (Tree, error) {
	r := &report{}
	tree := parseYAML(path, text, r)
	return tree, r.err()
}

// parseYAML returns a tree with no root after reporting why there is none.
func parseYAML(path string, text []byte, r *report) Tree {
	s, start := site{report: r}, Position{path, 1, 1}
	if written := (size{len(text), countEntries(text)}); !written.fits(s, start, "") {
		return Tree{}
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; bytes.HasPrefix(line, []byte("<<<<<<<")) || bytes.HasPrefix(line, []byte("=======")) || bytes.HasPrefix(line, []byte(">>>>>>>")) {
			s.fail(Position{path, number, 1}, "this is a merge conflict marker; resolve the conflict first")
			return Tree{}
		}
	}
	documents, err := decodeDocuments(text)
	switch {
	case err != nil:
		at, message := explain(text, err)
		at.File = path
		s.fail(at, "%s", message)
	case len(documents) == 0:
		s.fail(start, `the file is empty; a graph starts with "version: %d" and "units:"`, version)
	case len(documents) > 1:
		s.fail(Position{path, documents[1].Line, 1}, "a second YAML document starts here; a graph file holds only one")
	default:
		return buildTree(path, documents[0].Content[0], s)
	}
	return Tree{}
}

// countEntries estimates keys and list items from their punctuation, before the parser spends memory on them.
func countEntries(text []byte) (count int) {
	for i, c := range text {
		switch c {
		case ',', '[', '{':
			count++
		case '-', ':', '?':
			if i+1 == len(text) || text[i+1] <= ' ' {
				count++
			}
		}
	}
	return count
}

// decodeDocuments returns the first two documents that are not empty.
func decodeDocuments(text []byte) (documents []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for len(documents) < 2 {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if document.Content[0].Tag != "!!null" {
			documents = append(documents, document)
		}
	}
	return documents, nil
}

var (
	syntaxError     = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	spacedReference = regexp.MustCompile(`\$\{\w+: `)
	bareReference   = regexp.MustCompile(`(?:^|[\[{,:])\s*[^\s"'\[{,]*\$\{`)
)

const noBreakSpace = "this line has a no-break space; YAML needs ordinary ones"

// explain finds and words a syntax error, without any of the file's text.
func explain(text []byte, err error) (Position, string) {
	match := syntaxError.FindStringSubmatch(err.Error())
	reported, _ := strconv.Atoi(match[1])
	cause := match[2]
	number := max(reported, 1)

	// The parser names the line where the enclosing block starts, or none. The fault is on the first line with
	// which the file fails in the same way. That search would be slow in a very large file.
	if len(text) <= 1<<20 {
		number = 1 + sort.Search(bytes.Count(text, []byte("\n")), func(i int) bool {
			_, partial := decodeDocuments(firstLines(text, i+1))
			return partial != nil && partial.Error() == err.Error()
		})
	}
	start := len(firstLines(text, number-1))
	line, above := string(firstLines(text[start:], 1)), string(text[len(firstLines(text, number-2)):start])
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	at := Position{Line: number, Column: len(indent) + 1}
	switch {
	case strings.Contains(cause, "max depth"):
		return at, tooDeep
	case !utf8.ValidString(line):
		return at, "this line is not UTF-8; save the file as UTF-8"
	case strings.Contains(indent, "\t"):
		at.Column = strings.Index(indent, "\t") + 1
		return at, "this line is indented with a tab; YAML needs spaces"
	case strings.Contains(line, "\u00a0"):
		return at, noBreakSpace
	case strings.Contains(above, ":\u00a0"):
		return Position{Line: number - 1, Column: 1}, noBreakSpace
	case strings.HasPrefix(line, "```"):
		return at, "this line is a Markdown fence; remove it"
	case strings.Contains(cause, "cannot start any token"):
		return at, "text that starts with @, % or ` needs quotes"
	case strings.Contains(cause, "expected ','") && bareReference.MatchString(line):
		return at, `a reference inside [ ] or { } needs quotes, as in ["${env:NAME}"]`
	case spacedReference.MatchString(line):
		return at, "a reference has no space after its colon"
	case strings.HasPrefix(cause, "unknown anchor"):
		return at, "this alias has no anchor above it; text that starts with * needs quotes"
	case strings.Contains(cause, "alphabetic or numeric"):
		return at, "text that starts with * or & needs quotes"
	case strings.Contains(cause, "expected key"), strings.Contains(cause, "'-' indicator"), strings.Contains(cause, "not allowed in this context"):
		return at, "invalid YAML: " + cause + "; check the indentation and the colons here and on the line above"
	case strings.Contains(cause, "end of stream"):
		return at, "invalid YAML: a quote is never closed"
	}
	return at, "invalid YAML: " + cause
}

func firstLines(text []byte, count int) []byte {
	end := 0
	for line := range bytes.Lines(text) {
		if count--; count < 0 {
			break
		}
		end += len(line)
	}
	return text[:end]
}
