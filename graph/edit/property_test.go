package edit_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/graph/edit"
)

// A model is a graph as plain maps, on which the test makes each edit too.
type model struct {
	Units   map[string]*modelUnit
	Outputs map[string][]string
}

type modelUnit struct {
	Args    map[string]string
	Token   string
	Inputs  map[string][]string
	Formers []string
}

func modelOf(f *graph.File) model {
	byName := func(connections []edit.Connection) map[string][]string {
		wires := map[string][]string{}
		for _, c := range connections {
			wires[c.Name] = c.Wires
		}
		return wires
	}
	d := edit.Read(f)
	m := model{map[string]*modelUnit{}, byName(d.Outputs)}
	for _, u := range d.Units {
		m.Units[u.Name] = &modelUnit{map[string]string{}, u.Secrets["token"].Reference, byName(u.Inputs), u.RenamedFrom}
		for key, value := range u.Args {
			m.Units[u.Name].Args[key] = string(value)
		}
	}
	return m
}

// rewire renames the source of wires, or drops them for an empty name.
func (m model) rewire(from, to string) {
	all := []map[string][]string{m.Outputs}
	for _, u := range m.Units {
		all = append(all, u.Inputs)
	}
	for _, connections := range all {
		for name, wires := range connections {
			delete(connections, name)
			for _, w := range wires {
				if w != from+".word" {
					connections[name] = append(connections[name], w)
				} else if to != "" {
					connections[name] = append(connections[name], to+".word")
				}
			}
		}
	}
}

var (
	awkward = rapid.OneOf(
		rapid.SampledFrom([]string{"", "a", "b", "007", "no", "null", "~", "1e3", "- a", "a: b", "a #b", " a", "*a", "${env:A}", "a,b", "é😀", "a\nb", "a\n\n #b\n", "<<", "---"}),
		rapid.StringOfN(rapid.RuneFrom([]rune("ab1 \n\t:#-'\"\\[{},&|>?\u00a0\u2028")), 0, 6, -1),
	)
	argValues = map[string]*rapid.Generator[any]{
		"text":   awkward.AsAny(),
		"count":  rapid.IntRange(-5, 5).AsAny(),
		"items":  rapid.SliceOfN(awkward, 0, 5).AsAny(),
		"labels": rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "no", "1", "a b", "x/y:z"}), awkward, 0, 4).AsAny(),
	}
	// bodies are ways to write a unit. WIRE stands for a wire, and each line that ends in # gets a comment of its own.
	bodies = []string{
		" {type: test.node} #\n",
		" {type: test.node, args: {text: a, items: [a, b]}, inputs: {rest: [WIRE]}}\n",
		"\n  type: test.node\n",
		" #\n  type: test.node\n  args: #\n    #\n    text: \"é\" #\n    items:\n    - a #\n    - 'b'\n    labels: { a: b, \"no\": c }\n  inputs:\n    rest:\n      - WIRE #\n",
		"\n  inputs: {rest: [\"WIRE\"]}\n  args:\n    labels:\n      a: >-\n        b\n        c\n    items: [\n      a, #\n      b,\n    ]\n    text: |\n      a\n      # b\n  type: test.node\n  #\n",
		"\n  <<: *base\n  secrets:\n    token: ${env:A}\n",
		"\n  type: test.node\n  args:\n    <<: *args\n    labels: *labels\n",
	}
)

func drawFile(t *rapid.T) string {
	text := "#\nversion: 1\nx-base: &base\n  type: test.node\n  args: &args\n    count: 1\n    labels: &labels {a: b}\nunits:\n"
	gap := rapid.SampledFrom([]string{"", "\n"}).Draw(t, "gap")
	for i := range rapid.IntRange(1, 5).Draw(t, "units") {
		if i > 0 {
			text += gap
		}
		unit := rapid.SampledFrom([]string{"", "#\n"}).Draw(t, "heading") + fmt.Sprintf("unit%d:", i) + rapid.SampledFrom(bodies).Draw(t, "body")
		for line := range strings.Lines(strings.ReplaceAll(unit, "WIRE", fmt.Sprintf("unit%d.word", i/2))) {
			text += "  " + line
		}
	}
	text += rapid.SampledFrom([]string{"", "#\n", "\noutputs:\n  out: unit0.word #\n"}).Draw(t, "end")
	step := rapid.IntRange(1, 2).Draw(t, "step")
	var out strings.Builder
	for line := range strings.Lines(text) {
		content := strings.TrimLeft(line, " ")
		out.WriteString(strings.Repeat(" ", step*(len(line)-len(content))) + strings.Replace(content, "#\n", fmt.Sprintf("# note %d\n", out.Len()), 1))
	}
	return savedAs[rapid.SampledFrom([]string{"LF", "CRLF", "BOM", "no last LF"}).Draw(t, "saved as")](out.String())
}

// drawEdit makes an edit on the model. For one that adds or renames, it also returns the inverse.
func drawEdit(t *rapid.T, m model, fresh string) (op, undo edit.Op) {
	kind := rapid.IntRange(0, 11).Draw(t, "kind")
	if kind == 0 || len(m.Units) == 0 {
		m.Units[fresh] = &modelUnit{}
		return add(fresh, "test.node"), remove(fresh)
	}
	names := rapid.SampledFrom(slices.Sorted(maps.Keys(m.Units)))
	name, wire, arg := names.Draw(t, "unit"), names.Draw(t, "source")+".word", rapid.SampledFrom(slices.Sorted(maps.Keys(argValues))).Draw(t, "arg")
	u := m.Units[name]
	switch wires := u.Inputs["rest"]; {
	case kind == 1:
		delete(m.Units, name)
		m.rewire(name, "")
		return remove(name), undo
	case kind == 2:
		delete(m.Units, name)
		m.Units[fresh], u.Formers = u, append(u.Formers, name)
		m.rewire(name, fresh)
		return rename(name, fresh), rename(fresh, name)
	case kind == 3:
		delete(u.Args, arg)
		return unset(name, arg), undo
	case kind == 4:
		if u.Token == "" {
			undo = edit.Op{Kind: edit.ClearSecret, Unit: name, Name: "token"}
		} else {
			undo = secret(name, u.Token)
		}
		u.Token = "${config:" + fresh + "}"
		return secret(name, u.Token), undo
	case kind == 5:
		m.Outputs[fresh] = []string{wire}
		return edit.Op{Kind: edit.SetOutput, Name: fresh, Wire: wire}, edit.Op{Kind: edit.ClearOutput, Name: fresh}
	case kind == 6 && len(wires) > 1:
		u.Inputs["rest"] = rapid.Permutation(wires).Draw(t, "order")
		return reorder(name, "rest", u.Inputs["rest"]...), reorder(name, "rest", wires...)
	case kind <= 8 && slices.Contains(wires, wire):
		if u.Inputs["rest"] = slices.DeleteFunc(wires, func(w string) bool { return w == wire }); len(wires) == 1 {
			delete(u.Inputs, "rest")
		}
		return disconnect(name, "rest", wire), undo
	case kind <= 8:
		u.Inputs["rest"], op = append(wires, wire), connect(name, "rest", wire)
		op.Multiple = true
		return op, disconnect(name, "rest", wire)
	}
	value, _ := json.Marshal(argValues[arg].Draw(t, "value"))
	if old, had := u.Args[arg]; !had {
		undo = unset(name, arg)
	} else if arg == "count" {
		undo = set(name, arg, old)
	}
	u.Args[arg] = string(value)
	return set(name, arg, string(value)), undo
}

// untouched returns the lines that an edit has no business with. It may change the lines of its unit, the comment above
// one that it deletes, blank lines, wires from a unit that it renames or deletes, and a key that loses its last entry.
func untouched(text string, op edit.Op) (lines []string) {
	own, gone := append([]string{op.Unit}, op.Units...), op.Kind == edit.DeleteUnits
	if op.Kind == edit.RenameUnit {
		own = append(own, op.Name)
	}
	unit, unitColumn, above := "", 0, ""
	for line := range strings.Lines(text) {
		content := strings.TrimSpace(line)
		column := strings.Index(line, content)
		key, _, _ := strings.Cut(content, ":")
		if key != "units" && (strings.HasPrefix(key, "unit") || strings.HasPrefix(key, "fresh")) && column > 0 && !strings.Contains(key, ".") && !strings.HasSuffix(content, ".word") {
			unit, unitColumn = key, column
			if gone && slices.Contains(own, key) && strings.HasPrefix(above, line[:column]+"#") {
				lines = lines[:len(lines)-1]
			}
		} else if content != "" && column <= unitColumn {
			unit = ""
		}
		above = line
		rewired := (gone || op.Kind == edit.RenameUnit) && (strings.Contains(line, ".word") || strings.Contains(line, "{type") || key == "rest" || key == "inputs")
		output := key == "outputs" || op.Kind == edit.SetOutput && key == op.Name
		if content != "" && key != "units" && !rewired && !output && (unit == "" || !slices.Contains(own, unit)) {
			lines = append(lines, strings.TrimRight(line, "\r\n"))
		}
	}
	return lines
}

// The seed is fixed, unless -rapid.seed gives another.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestRandomEdits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := drawFile(t)
		crlf := strings.Contains(text, "\r\n")
		for i := range 12 {
			want := modelOf(file(text))
			op, undo := drawEdit(t, want, fmt.Sprintf("fresh%d", i))
			sent, _ := json.Marshal(op)
			var received edit.Op
			_ = json.Unmarshal(sent, &received)
			result, err := edit.Apply([]byte(text), received)
			fail := func(what any) { t.Fatalf("%s: %v\nbefore:\n%s\nafter:\n%s", sent, what, text, result) }
			if err != nil {
				fail(err)
			}
			if diff := cmp.Diff(want, modelOf(file(string(result))), cmpopts.EquateEmpty()); diff != "" {
				fail(diff)
			}
			if diff := cmp.Diff(untouched(text, op), untouched(string(result), op)); diff != "" {
				fail(diff)
			}
			if crlf && strings.Count(string(result), "\n") != strings.Count(string(result), "\r\n") {
				fail("the line ends are mixed")
			}
			if undo.Kind != "" {
				if back, err := edit.Apply(result, undo); err != nil || string(back) != text {
					fail(fmt.Sprintf("undone: %v\n%s", err, back))
				}
			}
			text = string(result)
		}
	})
}

// Hands write stranger files than the editor. An edit to one is refused or right, and never hides a syntax error.
func TestRandomEditsToMangledFiles(t *testing.T) {
	slips := rapid.SampledFrom([]string{"", " ", "\n", "\t", "\r", `"`, "'", "[", "]", "{", "}", ",", ": ", "- ", "? ", " #", "|+", "&z ", "!!str ", "\u2028", "\n...\n"})
	rapid.Check(t, func(t *rapid.T) {
		original := drawFile(t)
		for range 10 {
			at := rapid.IntRange(0, 1<<30).Draw(t, "at") * 7919 % len(original)
			text := original[:at] + slips.Draw(t, "slip") + original[at+rapid.IntRange(0, 1).Draw(t, "over"):]
			before := file(text)
			op, _ := drawEdit(t, modelOf(file(original)), "fresh")
			_, _ = edit.Copy(before, []string{"unit0"})
			result, err := edit.Apply([]byte(text), op)
			if err != nil {
				continue
			}
			_, broken := graph.ParseTree("", []byte(text))
			after, err := graph.ParseTree("", result)
			if broken != nil || err != nil {
				t.Fatalf("%+v: %v, %v\nbefore:\n%q\nafter:\n%q", op, broken, err, text, result)
			}
			for _, u := range before.Units {
				old, now := before.Root.Get("units").Get(u.Name), after.Root.Get("units").Get(u.Name)
				if u.Name != op.Unit && op.Kind != edit.RenameUnit && op.Kind != edit.DeleteUnits && (now == nil || string(now.JSON(nil)) != string(old.JSON(nil))) {
					t.Fatalf("%+v changed %s\nbefore:\n%q\nafter:\n%q", op, u.Name, text, result)
				}
			}
		}
	})
}

func BenchmarkEditAt500Units(b *testing.B) {
	text := "version: 1\nunits:\n"
	for i := range 500 {
		text += fmt.Sprintf("  unit-%03d:\n    type: test.node\n    args:\n      text: a # Why.\n      items: [a, b]\n    inputs:\n      first: unit-%03d.word\n", i, i/2)
	}
	for _, op := range []edit.Op{set("unit-100", "text", `"b"`), connect("unit-100", "rest", "unit-001.word"), add("new", "test.node"), rename("unit-100", "new"), remove("unit-100")} {
		b.Run(string(op.Kind), func(b *testing.B) {
			apply(b, text, op)
			for b.Loop() {
				apply(b, text, op)
			}
		})
	}
}
