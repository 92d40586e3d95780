package edit_test

import (
	"encoding/json"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/metrostate-io/metrostate/graph/edit"
)

func set(unit, path, value string) edit.Op {
	return edit.Op{Kind: edit.SetArg, Unit: unit, Path: strings.Fields(path), Value: json.RawMessage(value)}
}

func unset(unit, path string) edit.Op {
	return edit.Op{Kind: edit.ClearArg, Unit: unit, Path: strings.Fields(path)}
}

func add(unit, unitType string) edit.Op {
	return edit.Op{Kind: edit.AddUnit, Unit: unit, Type: unitType}
}

func remove(units ...string) edit.Op { return edit.Op{Kind: edit.DeleteUnits, Units: units} }

func rename(from, to string) edit.Op { return edit.Op{Kind: edit.RenameUnit, Unit: from, Name: to} }

func connect(unit, input, wire string) edit.Op {
	return edit.Op{Kind: edit.Connect, Unit: unit, Name: input, Wire: wire}
}

func disconnect(unit, input, wire string) edit.Op {
	return edit.Op{Kind: edit.Disconnect, Unit: unit, Name: input, Wire: wire}
}

func reorder(unit, input string, wires ...string) edit.Op {
	return edit.Op{Kind: edit.ReorderWires, Unit: unit, Name: input, Wires: wires}
}

func secret(unit, reference string) edit.Op {
	return edit.Op{Kind: edit.SetSecret, Unit: unit, Name: "token", Reference: reference}
}

func apply(t testing.TB, text string, ops ...edit.Op) string {
	t.Helper()
	result, err := edit.Apply([]byte(text), ops...)
	if err != nil {
		t.Fatalf("%v, in\n%s", err, text)
	}
	return string(result)
}

// sides reads a diff, in which a line that starts with - or + is on one side only.
func sides(diff string) (before, after string) {
	for line := range strings.Lines(strings.TrimPrefix(diff, "\n")) {
		switch line[0] {
		case '-':
			before += line[1:]
		case '+':
			after += line[1:]
		default:
			before, after = before+strings.TrimPrefix(line, " "), after+strings.TrimPrefix(line, " ")
		}
	}
	return before, after
}

// inArgs puts the lines of a diff in the args of the unit "one".
func inArgs(lines ...string) string {
	diff := " units:\n   one:\n     type: test.node\n     args:\n"
	for _, line := range lines {
		diff += line[:1] + "      " + line[1:] + "\n"
	}
	return diff + "   two: {type: test.node}\n"
}

var savedAs = map[string]func(string) string{
	"LF":         func(s string) string { return s },
	"CRLF":       func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
	"BOM":        func(s string) string { return "\ufeff" + s },
	"no last LF": func(s string) string { return strings.TrimSuffix(s, "\n") },
	"UTF-16": func(s string) string {
		s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		return s
	},
}

func TestEditsChangeOnlyTheirLines(t *testing.T) {
	literal := set("one", "text", `"echo ${HOME} $${x}"`)
	literal.Literal = true
	for name, c := range map[string]struct {
		op, undo edit.Op
		diff     string
	}{
		"scalar":             {set("one", "text", `"b"`), set("one", "text", `"é a"`), inArgs("-text:   é a   # why", "+text:   b   # why")},
		"chosen quotes":      {set("one", "text", `"b"`), set("one", "text", `"a"`), inArgs(`-text: "a"`, `+text: "b"`)},
		"single quotes":      {set("one", "text", `"it's"`), set("one", "text", `"a"`), inArgs(`-text: 'a'`, `+text: 'it''s'`)},
		"looks like number":  {set("one", "text", `"007"`), set("one", "text", `"a"`), inArgs("-text: a", `+text: "007"`)},
		"looks like bool":    {set("one", "text", `"No"`), set("one", "text", `"a"`), inArgs("-text: a", `+text: "No"`)},
		"looks like YAML":    {set("one", "text", `"a: b # c"`), set("one", "text", `"a"`), inArgs("-text: a", `+text: "a: b # c"`)},
		"address":            {set("one", "text", `"10.0.0.2:53"`), set("one", "text", `"a"`), inArgs("-text: a", "+text: 10.0.0.2:53")},
		"number":             {set("one", "count", `12`), unset("one", "count"), inArgs(" text: a", "+count: 12")},
		"literal":            {literal, unset("one", "text"), inArgs(" count: 1", "+text: echo $${HOME} $$${x}")},
		"empty value":        {op: set("one", "text", `"a"`), diff: inArgs("-text: # later", "+text: a # later")},
		"folded scalar":      {op: set("one", "text", `"c"`), diff: inArgs("-text: a", "-  b", "+text: c", " count: 1")},
		"lines":              {set("one", "text", `"a\n b\n"`), set("one", "text", `"a"`), inArgs("-text: a # c", "+text: | # c", "+  a", "+   b")},
		"one of the lines":   {set("one", "text", `"a\nc"`), set("one", "text", `"a\nb"`), inArgs(" text: |-", "   a", "-  b", "+  c")},
		"lines and comment":  {set("one", "text", `"a\nb"`), set("one", "text", `"a"`), inArgs("-text: a", `+text: "a\nb"`, "   # below")},
		"nested":             {set("one", "labels a", `"b"`), unset("one", "labels a"), inArgs(" text: a", "+labels:", "+  a: b")},
		"flow map":           {set("one", "labels c", `"${env:C}"`), unset("one", "labels c"), inArgs("-labels: { a: b } # c", `+labels: { a: b, c: "${env:C}" } # c`)},
		"flow map emptied":   {unset("one", "labels a"), set("one", "labels a", `"b"`), inArgs("-labels: {a: b}", "+labels: {}")},
		"key with no colon":  {op: set("one", "labels a", `"b"`), diff: inArgs("-labels: {a, c: }", "+labels: {a: b, c: }")},
		"flow list":          {set("one", "items", `["z","a","c"]`), set("one", "items", `["a","b","c"]`), inArgs("-items: [a,b,c]", "+items: [z,a,c]")},
		"flow lines":         {set("one", "items 2", `"c"`), unset("one", "items 2"), inArgs(" items: [", "   a, # first", "-  b # second", "+  b, # second", "+  c", " ]")},
		"flow comments":      {op: unset("one", "items 1"), diff: inArgs("-items: [a, # first", "-  b, c]", "+items: [a # first", "+  , c]")},
		"block list":         {set("one", "items", `["a","b","c"]`), set("one", "items", `["a","c"]`), inArgs(" items:", " - a # first", "+- b", " # last", " - c")},
		"block list emptied": {op: set("one", "items", `[]`), diff: inArgs("-items: # some", "-  - a", "+items: [] # some")},
		"single to list":     {set("one", "items 1", `"b"`), set("one", "items", `"a"`), inArgs("-items: a", "+items: [a, b]")},
		"objects":            {set("one", "routes", `[{"host":"a","port":1},{"host":"b"}]`), unset("one", "routes"), inArgs(" text: a", "+routes:", "+  - host: a", "+    port: 1", "+  - host: b")},
		"in an object":       {set("one", "routes 0 port", `2`), unset("one", "routes 0 port"), inArgs(" routes:", "   - host: a # c", "+    port: 2", "   - host: b")},
		"key beside a dash":  {op: unset("one", "routes 0 host"), diff: inArgs(" routes:", "-  - host: a", "+  -", "     port: 2 # c")},
		"whole form": {op: set("one", "", `{"count":1,"enabled":true,"items":["a"],"text":"1.10","mode":"fast"}`),
			diff: inArgs(" text: 1.10", " enabled: yes", "-ports: [1]", " count: 01", " items: a", "+mode: fast")},
		"sections in order": {secret("one", " ${env:TOKEN} "), edit.Op{Kind: edit.ClearSecret, Unit: "one", Name: "token"}, `
 units:
     one:
         type: test.node
+        secrets:
+            token: ${env:TOKEN}
         # Wires.
         inputs: {}
`},
		"flow unit": {set("one", "text", `"a,b"`), unset("one", "text"), `
 units:
-  one: {type: test.node}
+  one: {type: test.node, args: {text: "a,b"}}
`},
		"first unit": {add("one", "test.node"), remove("one"), `
 version: 1
-units: {} # none
+units: # none
+  one:
+    type: test.node
`},
		"spaced units": {add("two", "test.node"), remove("two"), `
 units:
   one:
     type: test.node
     # More to come.

+  two:
+    type: test.node
+
   # The last.
   three:
     type: test.node
`},
		"delete": {op: remove("one", "two"), diff: `
 units:
-  # The first.
-  one: {type: test.node}
-
-  two: {type: test.node}
-
   # Stays.
   three: {type: test.node}
   both:
     inputs:
-      first: one.word
-      rest: [one.word, three.word, two.word] # c
+      rest: [three.word] # c
   other:
     type: test.node
-    inputs:
-      rest:
-        - one.word
-
-outputs:
-  all: two.words
`},
		"rename": {rename("one", "v1.one"), rename("v1.one", "one"), `
 units:
-  one: # c
+  v1.one: # c
     type: test.node
+    renamedFrom: one
     args: {text: one.word}
   one.two: {type: test.node}
   both:
-    inputs: {first: "one.word", rest: [one.two.word, one.words]}
+    inputs: {first: "v1.one.word", rest: [one.two.word, v1.one.words]}
 outputs:
-  one: one.word
+  one: v1.one.word
`},
		"rename again": {rename("two", "three"), rename("three", "two"), `
 units:
-  two: {type: test.node, renamedFrom: one}
+  three: {type: test.node, renamedFrom: [one, two]}
`},
		"rename to an older name": {op: rename("three", "one"), diff: `
 units:
-  three: {renamedFrom: [one, two]}
+  one: {renamedFrom: [two, three]}
`},
		"connect": {connect("one", "rest", "one.words"), disconnect("one", "rest", "one.words"), `
 units:
   one:
     inputs:
       rest:
         - one.word
+        - one.words
`},
		"reorder": {reorder("one", "rest", "c.w", "a.w", "b.w"), reorder("one", "rest", "a.w", "b.w", "c.w"), `
 units:
   one:
     inputs:
       rest:
+        - c.w # third
         - a.w # first
         - b.w
-        - c.w # third
`},
		"output": {edit.Op{Kind: edit.SetOutput, Name: "word", Wire: "one.word"}, edit.Op{Kind: edit.ClearOutput, Name: "word"}, `
 units:
   one: {type: test.node}
+outputs:
+  word: one.word
 # The end.
`},
		"declare": {op: edit.Op{Kind: edit.Declare, Section: "args", Name: "size", Value: json.RawMessage(`{"type": "integer", "default": 3}`)}, diff: `
+args:
+  size:
+    type: integer
+    default: 3
 units: {}
`},
		"declare again": {op: edit.Op{Kind: edit.Declare, Section: "args", Name: "size", Value: json.RawMessage(`{"required": "no", "type": "list"}`)}, diff: `
 args:
-  size: {required: no} # Of a rack.
+  size: {required: no, type: list} # Of a rack.
 units: {}
`},
		"undeclare": {op: edit.Op{Kind: edit.Undeclare, Section: "secrets", Name: "token"}, diff: `
-secrets:
-  token: {}
 units: {}
`},
		"through an alias": {op: set("two", "labels c", `"d"`), diff: `
 units:
   one: {args: {labels: &l {a: b}}}
   two:
     args:
-      labels: *l # c
+      labels: {a: b, c: d} # c
`},
		"over a merge": {set("one", "text", `"b"`), set("one", "text", `"a"`), `
 x-base: &base {text: a, count: 1}
 units:
   one:
     args:
       <<: *base
+      text: b
`},
		"clear what is merged": {op: unset("one", "text"), diff: `
 x-base: &base {text: a, count: 1}
 units:
   one:
     args:
-      <<: *base
+      count: 1
`},
		"rename in an anchor": {op: edit.Op{Kind: edit.RenameUnit, Unit: "one", Name: "uno", NeverDeployed: true}, diff: `
-x-wires: &wires {first: one.word}
+x-wires: &wires {first: uno.word}
 units:
-  one: {type: test.node}
+  uno: {type: test.node}
   two: {inputs: *wires}
   three: {inputs: {<<: *wires}}
`},
		"unused anchor": {set("one", "text", `"b"`), set("one", "text", `"a"`), inArgs("-text: &t a", "+text: &t b")},
	} {
		before, after := sides(c.diff)
		for encoding, save := range savedAs {
			t.Run(name+"/"+encoding, func(t *testing.T) {
				if got := apply(t, save(before), c.op); got != save(after) {
					t.Fatalf("got\n%s\nwant\n%s", got, after)
				}
				if c.undo.Kind == "" {
					return
				}
				if got := apply(t, save(after), c.undo); got != save(before) {
					t.Errorf("undone, got\n%s\nwant\n%s", got, before)
				}
			})
		}
	}
}

func TestRefusals(t *testing.T) {
	const text = `units:
  one:
    args: &shared {text: a, items: [a]}
  two:
    renamedFrom: old
    args: *shared
    inputs: {rest: [one.word]}
  odd: {args: text}
`
	for want, op := range map[string]edit.Op{
		"would also change line 6, which uses the anchor &shared of line 3": set("one", "text", `"b"`),
		"uses the anchor &shared":              remove("one"),
		`there is no unit "three"`:             set("three", "text", "1"),
		`there is no unit "four"`:              connect("two", "rest", "four.word"),
		"written as unit.output":               connect("two", "rest", "one"),
		"already":                              connect("two", "rest", "one.word"),
		"exactly the wires of rest":            reorder("two", "rest", "one.word", "one.word"),
		`the name "two" is taken`:              rename("one", "two"),
		`"old" is a former name of unit "two"`: add("old", "test.node"),
		"a unit's name has 2 to 64 characters": add("Bad Name", "test.node"),
		"needs a type":                         add("new", " "),
		`a list of 1 has no item "2"`:          set("two", "items 2", "1"),
		"is not JSON":                          set("two", "text", "{"),
		"duplicate key":                        set("two", "labels", `{"a":1,"a":2}`),
		"nested deeper":                        set("two", "text", strings.Repeat("[", 70)+strings.Repeat("]", 70)),
		"8:15: args must be a map":             set("odd", "text", "1"),
		"a secret is never written":            secret("two", "hunter2"),
		"give exactly one reference":           secret("two", "${env:A}hunter2"),
		`unknown edit "paint"`:                 {Kind: "paint"},
	} {
		if got, err := edit.Apply([]byte(text), op); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v and\n%s\nwant an error with %q", err, got, want)
		}
	}
}
