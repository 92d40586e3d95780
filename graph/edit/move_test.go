package edit_test

import (
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/graph/edit"
)

func TestCopyKeepsCommentsAndNeedsNoAnchor(t *testing.T) {
	got, err := edit.Copy(file(`# The file.
version: 1
x-base: &base
    type: test.node
    renamedFrom: old
units:
    other: &other
        type: test.node
        args: &args {text: a}
    # Mine.
    one: &one
        <<: *base
        args: *args # Shared.
        inputs: &inputs
            first: &wire other.word
            rest:
            - *wire
`), []string{"one"})
	must(t, err)
	wantText(t, got, `version: 1
units:
    # Mine.
    one:
        type: test.node
        args: {text: a} # Shared.
        inputs:
            first: other.word
            rest:
            - other.word
`)
}

func TestPaste(t *testing.T) {
	for name, c := range map[string]struct{ clipboard, diff string }{
		"bare units": {"    # c\r\n    two:\r\n      type: test.node\r\n      inputs: {first: gone.word, rest: [one.word]}", `
 units:
   one: {type: test.node}
+  # c
+  two:
+    type: test.node
+    inputs: {rest: [one.word]}
`},
		"a fresh name that is pasted too": {"units:\n  one: {type: aa}\n  one-2: {type: bb, inputs: {first: one.word}}\n", `
 units:
   one: {type: test.node}
+  one-3: {type: aa}
+  one-2: {type: bb, inputs: {first: one-3.word}}
`},
		"JSON": {`{"units": {"two": {"type": "aa", "renamedFrom": "one"}}}`, `
 units:
   one: {type: test.node}
+  two: {type: aa}
`},
		"into brackets": {"two:\n  type: aa\n", `
-units: {one: {type: aa}}
+units: {one: {type: aa}, two: {type: aa}}
`},
	} {
		t.Run(name, func(t *testing.T) {
			before, after := sides(c.diff)
			got, _, err := edit.Paste([]byte(before), []byte(c.clipboard))
			must(t, err)
			wantText(t, got, after)
		})
	}
	for _, clipboard := range []string{"", "some words", "a: b", "[a", edit.Empty} {
		if _, _, err := edit.Paste([]byte(five), []byte(clipboard)); err == nil || !strings.HasPrefix(err.Error(), "cannot paste") {
			t.Errorf("%q: got %v", clipboard, err)
		}
	}
}

func TestMakeComposite(t *testing.T) {
	outer, inner, err := edit.MakeComposite(file(five), []string{"gamma", "beta"}, "middle", "middle.yaml")
	must(t, err)
	wantText(t, inner, `version: 1
inputs:
  word: {entity: test.word}
  words: {entity: test.word, multiple: true}
units:
  beta:
    type: test.node
    args: {count: 1} # Few.
    inputs:
      first: inputs.word

  # The middle.
  gamma:
    type: test.node
    secrets:
      token: ${env:TOKEN}
    inputs:
      rest: [beta.word, inputs.words]
outputs:
  word: gamma.word
  word2: beta.word
  words: gamma.words
`)
	wantText(t, outer, five[:strings.Index(five, "  beta:")]+`  middle:
    type: ./middle.yaml
    renamedFrom:
      beta: [beta, old]
      gamma: gamma
    inputs:
      word: alpha.word
      words: alpha.words

  delta:
    type: test.node
    inputs:
      first: middle.word

  omega:
    type: test.node
    inputs:
      rest: [delta.word, middle.word, middle.word2]
outputs:
  last: omega.word
  middle: middle.words
`)
	dir := t.TempDir()
	write(t, dir, "middle.yaml", string(inner))
	renamed := apply(t, string(outer), rename("middle", "centre"))
	if u := valid(t, dir, []byte(renamed)).Unit("centre"); len(u.Moved) != 2 || len(u.RenamedFrom) != 1 {
		t.Errorf("a former name is lost in\n%s", renamed)
	}
	wantText(t, apply(t, renamed, rename("centre", "middle")), string(outer))

	// The instance moves on, into a file in another directory, under the name of a unit that moves with it.
	outer, inner, err = edit.MakeComposite(valid(t, dir, outer), []string{"middle", "delta"}, "delta", "parts/more.yaml")
	must(t, err)
	write(t, dir, "parts/more.yaml", string(inner))
	if u := valid(t, dir, outer).Unit("delta").Composite.Unit("middle"); u.Type.Text != "../middle.yaml" {
		t.Errorf("got the type %q", u.Type.Text)
	}
}

func TestMakeCompositeHandsOnParameters(t *testing.T) {
	outer, inner, err := edit.MakeComposite(file(`version: 1
args: {word: {default: a}, unused: {}}
secrets: {key: {}}
inputs: {from: {entity: test.word, required: false}}
units:
  other: {type: test.node}
  one:
    type: test.node
    args: {text: "x-${arg:word}"}
    secrets: {token: "${secret:key}"}
    inputs: {first: inputs.from, rest: other.word}
`), []string{"one"}, "part", "part.yaml")
	must(t, err)
	dir := t.TempDir()
	write(t, dir, "part.yaml", string(inner))
	u := valid(t, dir, outer).Unit("part")
	if inputs := u.Spec.Inputs; len(u.Args) != 1 || len(u.Secrets) != 1 || inputs[0].Required || inputs[1].Name != "word2" {
		t.Errorf("got\n%s\n%s", outer, inner)
	}
}

func TestMakeCompositeRefusals(t *testing.T) {
	for want, args := range map[string][]string{
		`come back (gamma -> delta -> omega); select "delta" too`: {"part", "part.yaml", "gamma", "omega"},
		"no unit is selected":       {"part", "part.yaml"},
		`there is no unit "zeta"`:   {"part", "part.yaml", "zeta"},
		`the name "alpha" is taken`: {"alpha", "part.yaml", "beta"},
		"a file of its own":         {"part", "./graph.yaml", "beta"},
	} {
		if _, _, err := edit.MakeComposite(file(five), args[2:], args[0], args[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
