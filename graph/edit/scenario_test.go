package edit_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/graph/edit"
	"github.com/metrostate-io/metrostate/internal/testenv"
)

func TestG1_BranchesMergeUnaided(t *testing.T) {
	git := testenv.Program(t, "git", "git")
	for name, ops := range map[string][2]edit.Op{
		"neighbours":        {set("alpha", "count", "2"), set("beta", "count", "3")},
		"additions":         {add("rack-8", "test.node"), add("rack-9", "test.node")},
		"addition and edit": {add("rack-8", "test.node"), connect("omega", "first", "alpha.word")},
		"rename and edit":   {rename("delta", "epsilon"), secret("gamma", "${config:token}")},
		"delete and edit":   {remove("delta"), set("alpha", "text", `"b"`)},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			merged, err := exec.Command(git, "merge-file", "--stdout",
				write(t, dir, "ours", apply(t, five, ops[0])), write(t, dir, "base", five), write(t, dir, "theirs", apply(t, five, ops[1])),
			).Output()
			if err != nil {
				t.Fatalf("%v:\n%s", err, merged)
			}
			if diff := cmp.Diff(modelOf(file(apply(t, five, ops[:]...))), modelOf(valid(t, dir, merged))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestG1_NoEditChangesNoByte(t *testing.T) {
	for encoding, save := range savedAs {
		text := save(five + "x-odd:   [ 1 ,2,\n  ]   \n\n\n")
		ops := []edit.Op{rename("beta", "beta"), unset("beta", "labels a"), disconnect("alpha", "rest", "beta.word"), remove()}
		for _, u := range edit.Read(file(five)).Units {
			args, err := json.Marshal(u.Args)
			must(t, err)
			ops = append(ops, set(u.Name, "", string(args)))
		}
		if got := apply(t, text, ops...); got != text {
			t.Errorf("%s: got\n%s", encoding, got)
		}
		path := write(t, t.TempDir(), "graph.yaml", text)
		must(t, edit.Save(path, []byte(text), []byte(text)))
		wantText(t, contentOf(t, path), text)
	}
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func TestG2_TheFileChangedUnderneath(t *testing.T) {
	path := write(t, t.TempDir(), "graph.yaml", five)
	ops := []edit.Op{set("alpha", "text", `"first tab"`), set("beta", "text", `"second tab"`)}
	results := make(chan error)
	for _, op := range ops {
		text := apply(t, five, op)
		go func() { results <- edit.Save(path, []byte(five), []byte(text)) }()
	}
	if a, b := <-results, <-results; (a == nil) == (b == nil) || !errors.Is(errors.Join(a, b), edit.ErrStale) {
		t.Fatalf("got %v and %v, want one save and one refusal", a, b)
	}
	// The tab that lost makes its edit again, on what the other saved.
	saved := contentOf(t, path)
	must(t, edit.Save(path, []byte(saved), []byte(apply(t, saved, ops...))))
	wantText(t, contentOf(t, path), apply(t, five, ops...))

	for damage, line := range map[string]int{"<<<<<<< HEAD\n      text: a\n=======\n      text: b\n>>>>>>> main\n": 7, "      text: [a\n": 7, "      text: a\n      text: b\n": 8} {
		broken := strings.Replace(five, "      text: a\n", damage, 1)
		write(t, filepath.Dir(path), "graph.yaml", broken)
		_, editing := edit.Apply([]byte(broken), set("omega", "count", "1"))
		for _, err := range []error{editing, edit.Save(path, []byte(five), []byte(five)), edit.Save(path, []byte(broken), []byte(edit.Empty))} {
			if problems, _ := errors.AsType[graph.Problems](err); len(problems) != 1 || problems[0].Line < line || problems[0].Line > line+2 {
				t.Errorf("got %v, want a problem near line %d", err, line)
			}
		}
		wantText(t, contentOf(t, path), broken)
	}
}

func TestSave(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "real.yaml"), filepath.Join(dir, "graph.yaml")
	if err := edit.Save(path, []byte(five), []byte(five)); !errors.Is(err, edit.ErrStale) {
		t.Errorf("saving a file that was deleted: %v", err)
	}
	must(t, edit.Save(path, nil, []byte(edit.Empty)))
	if err := edit.Save(path, nil, []byte(five)); !errors.Is(err, edit.ErrStale) {
		t.Errorf("creating a file that exists: %v", err)
	}
	if err := edit.Save(path, []byte(edit.Empty), []byte("units: [")); err == nil {
		t.Error("saved a text that does not parse")
	}
	must(t, errors.Join(os.Chmod(path, 0o640), os.Symlink(path, link)))
	must(t, edit.Save(link, []byte(edit.Empty), []byte(five)))
	wantText(t, contentOf(t, path), five)
	info, err := os.Stat(path)
	must(t, err)
	if left, _ := os.ReadDir(dir); info.Mode() != 0o640 || len(left) != 2 {
		t.Errorf("the mode is %v, and the directory holds %v", info.Mode(), left)
	}
}

func TestG3_RenamePasteAndDeleteKeepTheWiring(t *testing.T) {
	text := apply(t, five, rename("alpha", "start"))
	clipboard, err := edit.Copy(file(text), []string{"gamma", "beta"})
	must(t, err)
	pasted, names, err := edit.Paste([]byte(text), clipboard)
	must(t, err)
	if diff := cmp.Diff(map[string]string{"beta": "beta-2", "gamma": "gamma-2"}, names); diff != "" {
		t.Error(diff)
	}
	wantText(t, apply(t, string(pasted), remove("beta-2", "gamma-2")), text)

	path := write(t, t.TempDir(), "graph.yaml", five)
	must(t, edit.Save(path, []byte(five), []byte(apply(t, string(pasted), remove("gamma")))))
	got := modelOf(valid(t, "", []byte(contentOf(t, path))))
	want := modelOf(file(`version: 1
units:
  start: {type: test.node, renamedFrom: alpha, args: {text: a}}
  beta: {type: test.node, renamedFrom: old, args: {count: 1}, inputs: {first: start.word}}
  beta-2: {type: test.node, args: {count: 1}, inputs: {first: start.word}}
  gamma-2: {type: test.node, secrets: {token: "${env:TOKEN}"}, inputs: {rest: [beta-2.word, start.words]}}
  delta: {type: test.node}
  omega: {type: test.node, inputs: {rest: [delta.word, beta.word]}}
outputs: {last: omega.word}
`))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestG4_NoLiteralSecretLeavesOrEntersTheFile(t *testing.T) {
	f := file(`version: 1
units:
  literal: {type: test.node, secrets: {token: hunter2}}
  misplaced: {type: test.node, args: {token: hunter2, text: shown}, inputs: {token: hunter2}}
  no-space: {type: test.node, secrets: {token:hunter2}, args: {token:hunter2}}
  misspelt: {type: test.unknown, secret: {token: hunter2}, secrets: {other: [hunter2]}}
  no-key: {type: test.node, secrets: hunter2}
  commented:
    type: test.node
    secrets:
      token: hunter2 # hunter2
`)
	read, err := json.Marshal(edit.Read(f))
	must(t, err)
	copied, err := edit.Copy(f, []string{"literal", "misplaced", "no-space", "misspelt", "no-key", "commented"})
	must(t, err)
	for _, out := range []string{string(read), string(copied)} {
		if strings.Contains(out, "hunter2") || !strings.Contains(out, "shown") {
			t.Errorf("got %s", out)
		}
	}
	_, _, pasting := edit.Paste([]byte(five), f.Text)
	for _, err := range []error{pasting, edit.Check(f, set("literal", "token", `"hunter2"`)), edit.Check(f, set("literal", "", `{"token":"hunter2"}`))} {
		if err == nil || !strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestReadGivesArgsByTheirTypes(t *testing.T) {
	got, err := json.Marshal(edit.Read(file(`version: 1
units:
  one:
    type: test.node
    args: {text: 1.10, count: "7", enabled: yes, items: 007, labels: {a: no, b: null}, typo: 5}
    secrets: {token: "${env:A}"}
    inputs: {first: nowhere.word, rest: broken}
  two: {type: test.node, args: {count: many, items: "${env:B}", text: "$${x}", labels: }, secrets: {token: a}, renamedFrom: old}
outputs: {out: one.word}
`)))
	must(t, err)
	wantText(t, got, `{"units":[{"name":"one","type":"test.node","line":3,`+
		`"args":{"count":7,"enabled":true,"items":["007"],"labels":{"a":"no","b":"null"},"text":"1.10","typo":"5"},`+
		`"secrets":{"token":{"reference":"${env:A}"}},"inputs":[{"name":"first","wires":["nowhere.word"]},{"name":"rest","wires":["broken"]}],"renamedFrom":[]},`+
		`{"name":"two","type":"test.node","line":8,"args":{"count":"many","items":"${env:B}","text":"$${x}"},`+
		`"secrets":{"token":{"literal":true}},"inputs":[],"renamedFrom":["old"]}],"outputs":[{"name":"out","wires":["one.word"]}],"declared":[]}`)
}

func TestCheckAgreesWithValidation(t *testing.T) {
	for want, op := range map[string]edit.Op{
		"": connect("omega", "first", "alpha.word"),
		"takes test.word, but alpha.stamp is test.stamp": connect("omega", "rest", "alpha.stamp"),
		"takes one wire, and beta.word is a second":      connect("delta", "first", "beta.word"),
		"but alpha.words is a list":                      connect("omega", "first", "alpha.words"),
		"cycle: alpha -> beta -> alpha":                  connect("alpha", "first", "beta.word"),
		"cycle: omega -> omega":                          connect("omega", "rest", "omega.word"),
		"unknown input":                                  connect("omega", "frist", "alpha.word"),
		`has no output "wrod"`:                           connect("omega", "rest", "alpha.wrod"),
	} {
		_, validation := graph.Parse("", []byte(apply(t, five, op)), graph.Options{Units: units})
		for _, err := range []error{edit.Check(file(five), op), validation} {
			if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

func TestFreshName(t *testing.T) {
	for wanted, want := range map[string]string{
		"new": "new", "beta": "beta-2", "old": "old-2", "7 Big Racks!": "big-racks", "": "unit", "x": "x-2",
		strings.Repeat("a", 70): strings.Repeat("a", 62) + "-2",
	} {
		wantText(t, edit.FreshName(file(five), wanted), want)
	}
}
