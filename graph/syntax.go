package graph

import (
	"go.yaml.in/yaml/v3"

	"github.com/metrostate-io/metrostate/providers/yamltext"
)

// A Tree is the one YAML document of a file.
type Tree struct {
	Root *Node
	// Written is the document before its aliases and merge keys are resolved.
	Written *yaml.Node
	// Anchors has the value of each written node that has an anchor.
	Anchors map[*yaml.Node]*Node

	size yamltext.Size
}

// ParseTree reads YAML within the limits of a graph, and checks nothing else. An error is of type [Problems].
func ParseTree(path string, text []byte) (Tree, error) {
	r := &report{}
	tree := parseYAML(path, text, newBudget(), r)
	return tree, r.err()
}

func newBudget() *yamltext.Budget {
	return &yamltext.Budget{Subject: "the graph", MaxValues: maxValues}
}

// parseYAML returns a tree with no root after reporting why there is none.
func parseYAML(path string, text []byte, budget *yamltext.Budget, r *report) Tree {
	b := &treeBuilder{site: site{report: r}, file: path, anchored: map[*yaml.Node]*Node{}}
	switch written, size, err := yamltext.Parse(text, budget); {
	case err != nil:
		b.fail(Position{path, err.Line, err.Column}, "%s", err.Message)
	case written == nil:
		b.fail(Position{path, 1, 1}, `the file is empty; a graph starts with "version: %d" and "units:"`, version)
	default:
		return Tree{b.build(written), written, b.anchored, size}
	}
	return Tree{}
}
