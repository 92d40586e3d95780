// Package yamltext parses YAML that people wrote: within limits, and with errors that name the line and the cause.
package yamltext

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

// An Error is a fault at a place in a text. It quotes none of the text, any part of which may be secret.
type Error struct {
	Line, Column int
	Message      string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Parse returns the one document of a text, or nil if it has none, and its size with every alias written out.
func Parse(text []byte, budget *Budget) (*yaml.Node, Size, *Error) {
	before := budget.spent
	if err := budget.Spend(Estimate(text)); err != nil {
		return nil, Size{}, &Error{1, 1, err.Error()}
	}
	number := 0
	for line := range bytes.Lines(text) {
		switch number++; string(line[:min(len(line), 7)]) {
		case "<<<<<<<", "=======", ">>>>>>>":
			return nil, Size{}, &Error{number, 1, "this is a merge conflict marker; resolve the conflict first"}
		}
		// The parser compares each of these with all before it.
		if bytes.HasPrefix(line, []byte("%TAG")) {
			return nil, Size{}, &Error{number, 1, "YAML tags are not supported"}
		}
	}
	documents, err := decodeDocuments(text)
	switch {
	case err != nil:
		return nil, Size{}, explain(text, err)
	case len(documents) == 0:
		return nil, Size{}, nil
	case len(documents) > 1:
		return nil, Size{}, &Error{documents[1].Line, 1, "a second YAML document starts here; the file must hold only one"}
	}
	root := documents[0].Content[0]
	e, fault := budget.measure(root, 0, map[*yaml.Node]extent{})
	if fault != nil {
		return nil, Size{}, fault
	}
	// The estimate misses values that are left out, as in {a, b}.
	if err := budget.Spend(Size{Values: max(0, before.Values+e.Values-budget.spent.Values)}); err != nil {
		return nil, Size{}, &Error{1, 1, err.Error()}
	}
	return root, e.Size, nil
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
