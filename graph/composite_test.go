package graph_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/graph"
)

const pair = `version: 1
description: A source, joined to what comes in.
args:
  name: {description: What to say.}
  count: {type: integer, default: 3}
  mode: {enum: [fast, careful], required: false}
  items: {type: list, default: [a]}
secrets:
  key: {required: false}
inputs:
  head: {entity: test.word}
  more: {entity: test.word, multiple: true, required: false}
units:
  own:
    type: test.source
    args:
      text: ${arg:name}-${arg:count}
      count: ${arg:count}
      mode: ${arg:mode}
      items: [z, "${arg:items}"]
    secrets:
      token: ${secret:key}
  sum:
    type: test.join
    inputs: {first: inputs.head, rest: [own.word, inputs.more]}
outputs:
  word: sum.word
  same: inputs.head
`

func TestComposites(t *testing.T) {
	d := mustDeploy(t, files{
		"parts/pair.yaml": pair,
		"parts/outer.yaml": `version: 1
secrets: {key: }
inputs: {head: {entity: test.word}}
units:
  in: {type: ./pair.yaml, args: {name: "$${env:A}"}, secrets: {key: "${secret:key}"}, inputs: {head: inputs.head}}
outputs: {word: in.word}
`,
		"graph.yaml": twoSources + `  bb:
    type: ./parts/outer.yaml
    secrets: {key: "${config:secret}"}
    inputs: {head: aa.word}
  aa:
    type: parts/pair.yaml
    args: {name: "${config:domain}", count: 5, mode: fast, items: "${config:list}"}
    inputs: {head: one.word, more: [v1.two.words, one.word]}
outputs: {a: aa.word, b: bb.word, same: aa.same}
`}, config)
	const a = "one+aa.own+v1.two+v1.two+one"
	if diff := cmp.Diff(map[string]string{"a": a, "b": a + "+bb.in.own", "same": "one"}, d.words); diff != "" {
		t.Error(diff)
	}
	d.wantSettings(t, "aa.own", `{"text": "example.com-5", "count": 5, "mode": "fast", "items": ["z", "a", "b", "c"]}`)
	d.wantSettings(t, "bb.in.own", `{"text": "${env:A}-3", "count": 3, "items": ["z", "a"], "token": "hunter2"}`)
	if !d.settings["bb.in.own"].Get("token").Secret() {
		t.Error("the token is not secret")
	}
}

func TestACompositeHasASpec(t *testing.T) {
	o := files{"graph.yaml": pair}.write(t)
	g, err := graph.Load("graph.yaml", o)
	if err != nil {
		t.Fatal(err)
	}
	got := []string{g.Descriptions[g.Spec.Symbol]}
	for _, p := range g.Spec.Settings.Properties {
		got = append(got, fmt.Sprint(p.Name, " ", p.Type.Kind, p.Type.Enum, p.Required, p.Secret, " ", string(p.Default), g.Descriptions[p.Symbol]))
	}
	for _, p := range append(g.Spec.Inputs, g.Spec.Outputs...) {
		got = append(got, fmt.Sprint(p.Name, " ", p.Entity.ID, " ", p.Type.Kind, " ", p.Multiple))
	}
	want := []string{
		"A source, joined to what comes in.",
		"name string[] true false What to say.", "count integer[] false false 3", "mode string[fast careful] false false ",
		`items list[] false false ["a"]`, "key string[] false true ",
		"head test.word object false", "more test.word list true", "word test.word object false", "same test.word object false",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	_, err = deploy(o, nil)
	wantProblems(t, err, "graph.yaml:1:1: name: is required, so this file can only be a unit\ngraph.yaml:1:1: head: is required")
}

// tower has composites nested to a depth, each using the next some times.
func tower(depth, uses int, bottom string) files {
	fs := files{fmt.Sprintf("c%d.yaml", depth): bottom}
	for level := range depth {
		name, text := fmt.Sprintf("c%d.yaml", level), header
		for use := range uses {
			text += fmt.Sprintf("  u%d: {type: ./c%d.yaml}\n", use, level+1)
		}
		fs[strings.Replace(name, "c0", "graph", 1)] = text
	}
	return fs
}

func TestCompositeProblems(t *testing.T) {
	using := func(composite, rest string) files {
		return files{"sub/c.yaml": composite, "graph.yaml": twoSources + "  cc:\n    type: ./sub/c.yaml\n    " + rest + "\n"}
	}
	const wired = "inputs: {head: one.word}\n    "
	declaring := func(declarations string) files { return files{"graph.yaml": "version: 1\nunits: {}\n" + declarations} }
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"missing": {files{"graph.yaml": header + "  cc: {type: ./c.yaml}"}, `graph.yaml:3:14: unit "cc": type: cannot read c.yaml: `},
		"broken":  {using("\tversion: 1", ""), "sub/c.yaml:1:1: this line is indented with a tab"},
		"use": {using(pair, "args: {cont: 1, count: x, mode: fst}\n    secrets: {key: hunter2}"),
			`graph.yaml:5:3: unit "cc": name: is required
			 graph.yaml:5:3: unit "cc": head: is required
			 graph.yaml:7:12: unit "cc": cont: unknown arg; did you mean "count"?
			 graph.yaml:7:21: unit "cc": count: expected a
			 graph.yaml:7:31: unit "cc": mode: "fst" is not a valid value; did you mean "fast"?
			 graph.yaml:8:20: unit "cc": key: a secret is never written in the graph`},
		"value": {using(pair, wired+"args: {name: a, count: 101}"), `sub/c.yaml:18:7: unit "cc.own": count: must be at most 100`},
		"inside": {using(strings.NewReplacer("{arg:mode}", "{arg:mod}", "{secret:key}", "{arg:name}", "-${arg:count}", "${secret:key}", "inputs.more", "inputs.mor").Replace(pair), wired+"args: {name: a}"),
			`sub/c.yaml:17:13: unit "cc.own": text: ${secret:key} can stand only under secrets
			 sub/c.yaml:19:13: unit "cc.own": mode: this file declares no arg "mod"; did you mean "mode"?
			 sub/c.yaml:22:14: unit "cc.own": token: an arg cannot fill a secret
			 sub/c.yaml:25:51: unit "sum": rest: this file declares no input "mor"; did you mean "more"?`},
		"left out": {using(strings.NewReplacer("{entity: test.word}", "{entity: test.word, required: no}", "-${arg:count}", "${arg:mode}").Replace(pair), "args: {name: a}"),
			`sub/c.yaml:17:13: unit "cc.own": text: ${arg:mode} cannot stand inside text
			 sub/c.yaml:25:14: unit "cc.sum": first: is required`},
		"alone": {files{"graph.yaml": strings.Replace(pair, "[z, ", "[[z], ", 1)}, `graph.yaml:20:15: unit "own": items.0: expected text, got a list`},
		"declarations": {declaring("args:\n  a: {type: strng}\n  b: {type: integer, default: x}\n  c: {default: '${env:A}'}\nsecrets:\n  a:\n  d: hunter2\ninputs:\n  e: {entity: test.wrd}\n"),
			`graph.yaml:4:13: args.a.type: unknown type "strng"; did you mean "string"?
			 graph.yaml:5:31: args.b.default: expected a
			 graph.yaml:6:16: args.c.default: cannot hold a reference
			 graph.yaml:8:3: secrets.a: is already declared under args
			 graph.yaml:9:6: secrets.d: a secret is only declared here
			 graph.yaml:11:15: inputs.e.entity: unknown entity "test.wrd"; did you mean "test.word"?`},
		"clash":       {using(twoSources, "\n  cc.one: {type: test.source}"), `graph.yaml:8:3: unit "cc.one": the unit at sub/c.yaml:3:3 has the same name`},
		"still there": {using(twoSources, "\n  out: {type: test.source, renamedFrom: cc.one}"), `graph.yaml:8:41: unit "out": renamedFrom: "cc.one" is still the name of a unit`},
		"moved":       {using(twoSources, "renamedFrom: {on: old}"), `graph.yaml:7:19: unit "cc": renamedFrom: sub/c.yaml has no unit "on"; did you mean "one"?`},
		"cycle": {using(header+"  back: {type: ../graph.yaml}", ""),
			`sub/c.yaml:3:16: unit "back": type: a composite cannot contain itself: graph.yaml -> sub/c.yaml -> graph.yaml`},
		"deepest":    {tower(16, 1, twoSources), ""},
		"too deep":   {tower(17, 1, twoSources), `c16.yaml:3:14: unit "u0": type: composites are nested deeper than the limit of 16 levels`},
		"most units": {tower(3, 10, chain(1)), ""},
		"too many":   {tower(16, 10, chain(1)), `c12.yaml:4:14: unit "u1": type: with its composites expanded, the graph has more than the limit of 1000 units`},
		"empty bomb": {tower(16, 10, "version: 1\nunits: {}"), "c1"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := graph.Load("graph.yaml", c.files.write(t))
			wantProblems(t, err, c.want)
		})
	}
}

func TestAliases(t *testing.T) {
	library := files{
		"one.yaml":     header + "  src: {type: test.source}\n",
		"two.yaml":     header + "  aa: {type: test.source}\n  bb: {type: test.source}\n",
		"renamed.yaml": header + "  src: {type: test.source, renamedFrom: old}\n",
		"nested.yaml":  header + "  in: {type: ./renamed.yaml, renamedFrom: {old: first}}\n",
		"outer.yaml":   header + "  in: {type: ./one.yaml}\n",
	}
	for units, want := range map[string]string{
		"new: {type: test.source, renamedFrom: [old, older]}":                       "map[new:[old older]]",
		"out: {type: test.source, renamedFrom: rack.src}":                           "map[out:[rack.src]]",
		"rack: {type: ./one.yaml}":                                                  "map[rack.src:[src rack]]",
		"aa: {type: ./two.yaml}":                                                    "map[aa.aa:[aa] aa.bb:[bb]]",
		"rack: {type: ./one.yaml}\n  src: {type: test.source}":                      "map[rack.src:[rack] src:[]]",
		"rack: {type: ./two.yaml, renamedFrom: old}":                                "map[rack.aa:[old.aa aa] rack.bb:[old.bb bb]]",
		"rack: {type: ./renamed.yaml}":                                              "map[rack.src:[rack.old src old rack]]",
		"rack: {type: ./renamed.yaml, renamedFrom: {old: mine}}":                    "map[rack.src:[rack.old mine src old rack]]",
		"site: {type: ./nested.yaml, renamedFrom: {first: mine}}":                   "map[site.in.src:[site.in.old site.first mine in.src site.src src in.old site.old old first site.in site]]",
		"site: {type: ./outer.yaml}":                                                "map[site.in.src:[in.src site.src src site.in site]]",
		"r1: {type: ./one.yaml}\n  r2: {type: ./one.yaml}":                          "map[r1.src:[r1] r2.src:[r2]]",
		"r1: {type: ./two.yaml}\n  r2: {type: ./two.yaml, renamedFrom: {aa: aa-2}}": "map[r1.aa:[] r1.bb:[] r2.aa:[aa-2] r2.bb:[]]",
	} {
		fs := maps.Clone(library)
		fs["graph.yaml"] = header + "  " + units
		if got := fmt.Sprint(mustDeploy(t, fs, nil).aliases); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", units, got, want)
		}
	}
}

func TestLibraries(t *testing.T) {
	load := func(name, version string) ([]contract.Unit, error) {
		switch {
		case version != "1.2.0":
			return nil, errors.New("not installed")
		case name == "rival":
			return []contract.Unit{source, join}, nil
		}
		return []contract.Unit{join}, nil
	}
	for libraries, want := range map[string]string{
		"acme: v1.2.0": "",
		"acme: 1.2":    "graph.yaml:1:19: libraries.acme: expected an exact version",
		"../a: 1.2.0":  "graph.yaml:1:13: libraries.../a: a plugin's name is",
		"acme: 1.3.0":  "c.yaml:1:19: libraries.acme: is 1.2.0 here and 1.3.0 at graph.yaml:1:13\ngraph.yaml:1:13: libraries.acme: cannot load version 1.3.0: not installed",
		"acme: 1.2.0, rival: 1.2.0": `graph.yaml:1:26: libraries.rival: its unit type "test.source" clashes with a built-in one
			graph.yaml:1:26: libraries.rival: its unit type "test.join" clashes with that of the library acme`,
	} {
		o := files{
			"graph.yaml": "libraries: {" + libraries + "}\n" + joining("first: one.word") + "  cc: {type: ./c.yaml}",
			"c.yaml":     "libraries: {acme: 1.2.0}\n" + chain(2),
		}.write(t)
		o.Units, o.Library = []contract.Unit{source}, load
		g, err := graph.Load("graph.yaml", o)
		if wantProblems(t, err, want); want == "" && (len(g.Libraries) != 1 || g.Libraries[0].Version != "1.2.0") {
			t.Errorf("the libraries are %v", g.Libraries)
		}
	}
	_, err := parse("libraries: {acme: 1.2.0}\n" + header + "  one: {type: acme.thing}")
	wantProblems(t, err, "g.yaml:1:13: libraries.acme: this program cannot load third-party libraries")
}
