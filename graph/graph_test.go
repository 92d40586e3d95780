package graph_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metrostate-io/metrostate/graph"
)

func parse(text string) (*graph.Graph, error) { return graph.Parse("g.yaml", []byte(text), options) }

const twoSources = header + "  one: {type: test.source}\n  v1.two: {type: test.source}\n"

// joining is a graph whose unit "both" has these inputs, from line 8, column 7.
func joining(inputs ...string) string {
	return twoSources + "  both:\n    type: test.join\n    inputs:\n      " + strings.Join(inputs, "\n      ") + "\n"
}

func TestFilesThatAreNotGraphs(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"empty":            {"", "g.yaml:1:1: the file is empty"},
		"only comments":    {"# later\n---\n", "g.yaml:1:1: the file is empty"},
		"list":             {"- one\n", "g.yaml:1:1: expected a map with the keys version and units"},
		"no version":       {"units: {}\n", `g.yaml:1:1: version: is required; start the file with "version: 1"`},
		"future version":   {"version: 2\nnovelty: 1\n", "g.yaml:1:10: version: the file is of version 2 and this metrostate reads version 1; upgrade"},
		"odd version":      {"version: one\nunits: {}\n", "g.yaml:1:10: version: must be 1"},
		"cut short":        {header, "g.yaml:1:1: units: is required"},
		"two documents":    {twoSources + "---\nversion: 1\n", "g.yaml:5:1: a second YAML document starts here"},
		"conflict":         {header + "<<<<<<< HEAD\n  a: b\n=======\n>>>>>>> main\n", "g.yaml:3:1: this is a merge conflict marker"},
		"tab":              {twoSources + "  three:\n\ttype: test.source\n", "g.yaml:6:1: this line is indented with a tab"},
		"no-break space":   {twoSources + "\u00a0\u00a0three: {}\n", "g.yaml:5:1: this line has a no-break space"},
		"pasted colon":     {"version:\u00a01\nunits: {}\n", "g.yaml:1:1: this line has a no-break space"},
		"fence":            {"```yaml\n" + twoSources + "```\n", "g.yaml:1:1: this line is a Markdown fence"},
		"latin-1":          {twoSources + "# caf\xe9 au lait\n", "g.yaml:5:1: this line is not UTF-8"},
		"duplicate":        {twoSources + "  one: {type: test.join}\n", `g.yaml:5:3: duplicate key "one"; it is first given on line 3`},
		"indentation":      {oneSource("text: a") + "   inputs: {}\n  two: {}\n", "g.yaml:7:4: invalid YAML: did not find expected key"},
		"open quote":       {oneSource(`text: "a`, "count: 1"), "g.yaml:6:7: invalid YAML: a quote is never closed"},
		"bare reference":   {oneSource("count: 1", "items: [a, ${env:B}]"), "g.yaml:7:7: a reference inside [ ] or { } needs quotes"},
		"spaced reference": {oneSource("text: ${env: A}"), "g.yaml:6:7: a reference has no space after its colon"},
		"tab after dash":   {oneSource("items:", "-\ta"), "g.yaml:7:7: this line has a tab after its dash"},
		"empty entry":      {oneSource("items: [a, , b]"), "g.yaml:6:7: this list has an empty entry"},
		"bare IPv6":        {oneSource("text: [2001:db8::1]:53"), "g.yaml:6:7: this IPv6 address needs quotes"},
		"bare IPv6 item":   {oneSource("items: [::1, ::2]"), "g.yaml:6:7: this IPv6 address needs quotes"},
		"bare IPv6 URL":    {oneSource("items: [tcp://[::1]:53]"), "g.yaml:6:7: this IPv6 address needs quotes"},
		"bare IPv6 prefix": {oneSource("text: fd00::"), "g.yaml:6:7: this IPv6 address needs quotes"},
		"IPv6 as a list":   {oneSource("items:", "- [2001:db8::1]"), `g.yaml:7:9: unit "one": items.0: this IPv6 address needs quotes`},
		"wildcard":         {oneSource("text: *.example.com"), "g.yaml:6:7: text that starts with * or & needs quotes"},
		"no anchor":        {oneSource("count: 1", "text: *later"), "g.yaml:7:7: this alias has no anchor above it"},
		"own anchor":       {oneSource("items: &a [*a]"), "g.yaml:6:18: this alias is inside its own anchor"},
		"tag":              {oneSource("text: !vault a"), "g.yaml:6:13: YAML tags are not supported"},
		"merged list":      {oneSource("<<: [a]"), "g.yaml:6:12: only a map can be merged"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := parse(c.text)
			wantProblems(t, err, c.want)
		})
	}
}

// These include G5: a setting that would not be acted on is refused, by unit and field.
func TestProblems(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"valid":      {joining("first: one.word", "rest: [v1.two.word, one.words]") + "outputs: {all: one.words}\n---\n", ""},
		"no units":   {"version: 1\nunits: {}\n", ""},
		"references": {oneSource("count: ${env:N}", "mode: ${config:m}", "addresses: ${file:a}", "labels: ${config:l}"), ""},
		"top key":    {twoSources + "ouputs: {}\n", `g.yaml:5:1: ouputs: unknown key; did you mean "outputs"?`},
		"unit key":   {header + "  one: {type: test.source, arg: {}}\n", `g.yaml:3:28: unit "one": arg: unknown key; did you mean "args"?`},
		"type":       {header + "  one: {type: test.sorce}\n", `g.yaml:3:15: unit "one": type: unknown unit type "test.sorce"; did you mean "test.source"?`},
		"no type":    {header + "  one:\n", `g.yaml:3:3: unit "one": type: is required`},
		"names": {header + "  One: {type: test.source}\n  a: {type: test.source}\n  " + strings.Repeat("a", 65) + ": {type: test.source}\n",
			`g.yaml:3:3: unit "One": a unit's name has 2 to 64
			 g.yaml:4:3: unit "a": a unit's name
			 g.yaml:5:3: unit "aaa`},
		"settings": {oneSource("txet: a", "count: 1.5", "enabled: maybe", "mode: fst", "labels: [a]", "text: {a: b}", "addresses:", "- 127.0.0.1", "- nowhere"),
			`g.yaml:6:7: unit "one": txet: unknown arg; did you mean "text"?
			 g.yaml:7:7: unit "one": count: expected a whole number, got a number
			 g.yaml:8:7: unit "one": enabled: expected true or false, got text
			 g.yaml:9:7: unit "one": mode: "fst" is not a valid value; did you mean "fast"?
			 g.yaml:10:7: unit "one": labels: expected a map, got a list
			 g.yaml:11:7: unit "one": text: expected text, got a map
			 g.yaml:14:9: unit "one": addresses.1: ParseAddr("nowhere")`},
		"commented out": {oneSource("items:", "# - a", "labels:", "text:"),
			`g.yaml:6:7: unit "one": items: is empty, which could mean none or no setting; write [], or remove the key
			 g.yaml:8:7: unit "one": labels: is empty, which could mean none or no setting; write {}`},
		"empty misspelt arg": {oneSource("txet:"), `g.yaml:6:7: unit "one": txet: unknown arg`},
		"nested": {oneSource("routes:", "- {host: a, prot: 1}", "- {port: 1}"),
			`g.yaml:7:19: unit "one": routes.0.prot: unknown field; did you mean "port"?
			 g.yaml:8:9: unit "one": routes.1.host: is required`},
		"misplaced": {oneSource("token: ${env:T}") + "    secrets: {text: a}\n    inputs: {count: 1}\n",
			`g.yaml:6:7: unit "one": token: belongs under secrets, not args
			 g.yaml:7:15: unit "one": text: belongs under args, not secrets
			 g.yaml:8:14: unit "one": count: belongs under args, not inputs`},
		"bad references": {oneSource("text: ${evn:A}", "count: ${HOME}", "mode: ${env:A", "items: ${env:${env:A}}", `labels: {"${env:A}": b}`),
			`g.yaml:6:13: unit "one": text: unknown kind of reference "evn"; did you mean "env"?
			 g.yaml:7:14: unit "one": count: a reference is written as
			 g.yaml:8:13: unit "one": mode: a reference has no closing }
			 g.yaml:9:14: unit "one": items: a reference cannot hold another
			 g.yaml:10:16: unit "one": labels.${env:A}: a key cannot hold a reference`},
		"control characters": {oneSource(`"a\e[2J": b`), `g.yaml:6:7: unit "one": a\x1b[2J: unknown arg`},
		"unconnected":        {joining("first: []"), `g.yaml:8:7: unit "both": first: is required: connect an output of type test.word`},
		"input":              {joining("first: one.word", "rets: one.word"), `g.yaml:9:7: unit "both": rets: unknown input; did you mean "rest"?`},
		"source":             {joining("first: on.word"), `g.yaml:8:14: unit "both": first: there is no unit "on"; did you mean "one"?`},
		"port":               {joining("first: v1.two.wrd"), `g.yaml:8:14: unit "both": first: "v1.two" has no output "wrd"; did you mean "word"?`},
		"no port":            {joining("first: v1.two"), `g.yaml:8:14: unit "both": first: a wire is written as unit.output, and this names only a unit; the choices are word, words, stamp`},
		"not a wire":         {joining("first: {a: b}"), `g.yaml:8:14: unit "both": first: expected a wire`},
		"entity":             {joining("first: one.stamp"), `g.yaml:8:14: unit "both": first: takes test.word, but one.stamp is test.stamp; did you mean "one.word"?`},
		"second wire":        {joining("first: [one.word, v1.two.word]"), `g.yaml:8:25: unit "both": first: takes one wire, and v1.two.word is a second`},
		"list into single":   {joining("first: one.words"), `g.yaml:8:14: unit "both": first: takes one test.word, but one.words is a list`},
		"repeated wire":      {joining("first: one.word", "rest: [one.word, one.word]"), `g.yaml:9:24: unit "both": rest: one.word is wired twice`},
		"wire from bad type": {joining("first: odd.word") + "  odd: {type: no.such}\n", `g.yaml:9:15: unit "odd": type: unknown unit type`},
		"loop":               {joining("first: both.word"), `g.yaml:8:14: unit "both": first: the wires form a cycle: both -> both`},
		"cycle": {joining("first: bb.word") + "  bb: {type: test.join, inputs: {first: cc.word}}\n  cc: {type: test.join, inputs: {first: both.word}}\n",
			`g.yaml:10:41: unit "cc": first: the wires form a cycle: both -> cc -> bb -> both`},
		"outputs": {twoSources + "outputs:\n  a: one.wrd\n  b: [one.word, one.words]\n",
			`g.yaml:6:6: outputs.a: "one" has no output "wrd"
			 g.yaml:7:3: outputs.b: expected one wire`},
		"renames": {twoSources + "  aa: {type: test.source, renamedFrom: [one, old]}\n  bb: {type: test.source, renamedFrom: old}\n",
			`g.yaml:5:41: unit "aa": renamedFrom: "one" is still the name of a unit
			 g.yaml:6:40: unit "bb": renamedFrom: "old" is also claimed by unit "aa"`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := parse(c.text)
			wantProblems(t, err, c.want)
		})
	}
}

func TestProblemsAreData(t *testing.T) {
	g, err := parse(oneSource("routes: [{host: a, port: b}]"))
	got, _ := errors.AsType[graph.Problems](err)
	want := graph.Problems{{
		Position: graph.Position{File: "g.yaml", Line: 6, Column: 26},
		Unit:     "one", Path: []string{"routes", "0", "port"}, Message: "expected a whole number, got text",
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if len(g.Units) != 1 || g.Units[0].Spec != source.Spec() {
		t.Errorf("the graph beside the problem has the units %v", g.Units)
	}
}

func TestALiteralSecretIsNeverQuoted(t *testing.T) {
	for _, line := range []string{
		"secrets: {token: hunter2}", "secrets: hunter2", "secrets: {token:hunter2}", "secrets: {token=hunter2}", "secrets: {tokn: hunter2}",
		"secrets: {token: [hunter2]}", "secrets: {token: {hunter2}}", `secrets: {token: "hunter2`, "secrets: {token: *hunter2}",
		"secrets: {token: !hunter2 }", "secrets: {token: @hunter2}", `secrets: {token: "${hunter2:x}"}`, `secrets: {token: "hunter2${env:A}"}`,
		`secrets: {token: "$${env:hunter2}"}`, "args: {token: hunter2}", "inputs: {token: hunter2}", "token: hunter2",
	} {
		if _, err := parse(header + "  one:\n    type: test.source\n    " + line + "\n"); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func chain(units int) string {
	var text strings.Builder
	text.WriteString(header + "  u0: {type: test.source}\n")
	for i := 1; i < units; i++ {
		fmt.Fprintf(&text, "  u%d: {type: test.join, inputs: {first: u%d.word}}\n", i, i-1)
	}
	return text.String()
}

func nodeIDs(count int) string {
	lines := []string{"items:"}
	for i := range count {
		lines = append(lines, fmt.Sprintf("- metropolis-%032x", i))
	}
	return oneSource(lines...)
}

func TestLimits(t *testing.T) {
	tower := func(bottom, level string) string {
		text := "version: 1\nunits: {}\nx-0: &a0 " + bottom + "\n"
		for i := 1; i < 100; i++ {
			text += fmt.Sprintf("x-%d: &a%d %s\n", i, i, strings.ReplaceAll(level, "*", fmt.Sprint("*a", i-1)))
		}
		return text
	}
	for name, c := range map[string]struct{ text, want string }{
		"most units":      {chain(1000), ""},
		"most items":      {nodeIDs(10000), ""},
		"too many units":  {chain(1001), "there are 1001 units, and the limit is 1000"},
		"too many items":  {nodeIDs(10001), "has 10001 items, and the limit is 10000"},
		"large":           {twoSources + "#" + strings.Repeat("x", 16<<20), "larger than the limit of 16 MiB"},
		"tiny values":     {oneSource("items: [" + strings.Repeat("a,", 4<<20) + "]"), "more than the limit of 400000 keys, values and comments"},
		"comments":        {twoSources + strings.Repeat("# a\n", 400_000), "more than the limit of 400000"},
		"other line ends": {oneSource("items:", strings.Repeat("-\u2028", 400_000)), "more than the limit of 400000"},
		"keys alone":      {oneSource("labels: {" + strings.Repeat("a,", 200_000) + "}"), "more than the limit of 400000"},
		"huge value":      {oneSource("mode: " + strings.Repeat("x", 1<<20)), `xx ... xx`},
		"alias bomb":      {tower("[]", "[*, *, *, *]"), "keys, values and comments once its aliases are expanded"},
		"merge bomb":      {tower("{a: b}", "{<<: [*, *, *]}"), "keys, values and comments once its aliases are expanded"},
		"text bomb":       {tower(strings.Repeat("x", 1<<20), "[*, *]"), "16 MiB once its aliases are expanded"},
		"deep aliases":    {tower("a", "[*]"), "nested deeper than the limit of 64"},
		"deep":            {oneSource("items: " + strings.Repeat("[", 100) + strings.Repeat("]", 100)), "nested deeper than the limit of 64"},
		"very deep":       {oneSource("items: " + strings.Repeat("[", 100_000)), "nested deeper than the limit of 64"},
		"all wrong":       {strings.ReplaceAll(chain(1000), "first: u", "first: v"), "there are more problems than these 200"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := parse(c.text); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("got %.500v, want %q", err, c.want)
			}
		})
	}
}

func BenchmarkParse(b *testing.B) {
	for _, c := range []struct{ name, text string }{
		{"units=100", chain(100)}, {"units=1000", chain(1000)}, {"ids=1000", nodeIDs(1000)}, {"ids=10000", nodeIDs(10000)},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := parse(c.text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add(joining("first: one.word", "rest: [v1.two.word, one.words]") + "outputs: {all: one.words}\n")
	f.Add(oneSource("<<: &a {count: 1}", "labels: *a", "routes: {host: '${env:A}'}", "items: [a, '${config:b}']") + "    renamedFrom: [old]\n")
	f.Add(pair)
	f.Add("libraries: {acme: 1.0.0}\n" + twoSources)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsAny(text, `/\~`) {
			t.Skip("a composite's path could lead out of the test's directory")
		}
		g, err := parse(text)
		problems, _ := errors.AsType[graph.Problems](err)
		if g == nil || (err == nil) != (len(problems) == 0) {
			t.Fatalf("got %v and %v", g, err)
		}
		for i, p := range problems {
			if p.File == "" || p.Line < 1 && i < 200 || p.Message == "" || strings.ContainsAny(p.Error(), "\n\x1b") {
				t.Errorf("malformed problem %#v", p)
			}
		}
	})
}
