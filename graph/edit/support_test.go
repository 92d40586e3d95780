package edit_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/graph"
)

type (
	word  struct{}
	stamp struct{}
)

func (word) EntityMeta() entities.Meta  { return entities.Meta{ID: "test.word"} }
func (stamp) EntityMeta() entities.Meta { return entities.Meta{ID: "test.stamp"} }

type nodeArgs struct {
	Text    pulumix.Input[string]            `unit:"text,optional"`
	Count   pulumix.Input[int]               `unit:"count,optional"`
	Enabled pulumix.Input[bool]              `unit:"enabled,optional"`
	Items   pulumix.Input[[]string]          `unit:"items,optional"`
	Labels  pulumix.Input[map[string]string] `unit:"labels,optional"`
	Token   pulumix.Input[string]            `unit:"token,optional" secret:"true"`
	First   contract.Wire[word]              `unit:"first,optional"`
	Rest    contract.Wire[[]word]            `unit:"rest,optional"`
}

type nodeOutputs struct {
	pulumi.ResourceState
	Word  contract.Wire[word]   `unit:"word"`
	Words contract.Wire[[]word] `unit:"words"`
	Stamp contract.Wire[stamp]  `unit:"stamp"`
}

var units = []contract.Unit{contract.Define(contract.Family{Package: "test"}, contract.Definition[nodeArgs, nodeOutputs]{
	ID:    "test.node",
	Build: func(*contract.Scope, *nodeArgs, *nodeOutputs) error { return nil },
})}

// file returns what can be understood of a text, valid or not.
func file(text string) *graph.File {
	g, _ := graph.Parse(graph.FileName, []byte(text), graph.Options{Units: units})
	return g.File
}

// valid checks a graph whose composites are in dir.
func valid(t testing.TB, dir string, text []byte) *graph.File {
	t.Helper()
	g, err := graph.Parse(graph.FileName, text, graph.Options{Units: units, Dir: dir})
	if err != nil {
		t.Fatalf("%v, in\n%s", err, text)
	}
	return g.File
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func wantText[T string | []byte](t testing.TB, got T, want string) {
	t.Helper()
	if string(got) != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

const five = `version: 1
units:
  # Where it starts.
  alpha:
    type: test.node
    args:
      text: a

  beta:
    type: test.node
    renamedFrom: old
    args: {count: 1} # Few.
    inputs:
      first: alpha.word

  # The middle.
  gamma:
    type: test.node
    secrets:
      token: ${env:TOKEN}
    inputs:
      rest: [beta.word, alpha.words]

  delta:
    type: test.node
    inputs:
      first: gamma.word

  omega:
    type: test.node
    inputs:
      rest: [delta.word, gamma.word, beta.word]
outputs:
  last: omega.word
  middle: gamma.words
`
