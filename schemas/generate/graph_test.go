package generate_test

import (
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

func TestGraphSchema(t *testing.T) {
	schema := must(jsonschema.NewCompiler().Compile(filepath.Join(written(t).Dir, "graph.schema.json")))
	file := func(rest string) string { return "version: 1\n" + rest }
	unit := func(fields string) string { return file("units: {bed: {type: garden.bed, " + fields + "}}") }
	args := func(more string) string { return unit("args: {seeds: [pea], " + more + "}") }

	valid := []string{
		file("units: {}\noutputs:\nx-shared: [1]"),
		file("units: {a: {type: other.unit, args: {any: 1}}}\nlibraries: {other: 1.0.0}"),
		file("units: {a: {type: ./site.yaml, args: {any: 1}, inputs: {in: b.out}}}\noutputs: {out: a.out}"),
		file("units: {a: {type: ./site.yaml, renamedFrom: {bed: old, weed: [older]}}}"),
		unit("args: {seeds: '${arg:seeds}', rowCount: '${arg:n}'}, secrets: {gateCode: '${secret:code}'}, inputs: {pump: inputs.pump}") + `
description: A bed.
args: {seeds: {type: list, items: string, enum: [pea, 7], description: Seeds.}, n: {type: integer, default: 2}, plain: }
secrets: {code: , other: {required: false}}
inputs: {pump: {entity: network.l3-endpoint, multiple: false}}`,
		unit("args: {seeds: pea}, secrets: , inputs: , renamedFrom: old"),
		unit("args: {seeds: [7, true]}, renamedFrom: [old, older]"),
		unit("args: {seeds: '${env:SEEDS}'}, secrets: {gateCode: '${file:code}'}, inputs: {pump: a.b, neighbours: [a.c, d.e]}"),
		args("rowCount: 9, soil: sand, covered: true, signs: {a: 1, b: }, fence: {height: 1.5}"),
		args("rowCount: '3', covered: yes, soil: , fence: "),
		args("rowCount: '${config:n}', soil: '${env:S}', covered: '${env:C}', signs: '${config:s}', fence: {height: '1${env:H}'}"),
	}
	invalid := []string{
		"version: 2\nunits: {}",
		file("unit: {}"),
		file("units: {a: {}}"),
		file("units: {a: {type: garden.bad}}"),
		file("units: {}\noutputs: {out: bed}"),
		file("units: {}\nargs: {n: {type: int}}"),
		file("units: {}\nsecrets: {code: hunter2}"),
		file("units: {}\ninputs: {pump: {multiple: true}}"),
		file("units: {}\nlibraries: [other]"),
		unit(""),
		unit("args: {seeds: []}"),
		unit("args: {seeds: [a, b, c]}"),
		unit("args: {seeds: pea}, input: {}"),
		unit("args: {seeds: pea}, inputs: {pmup: a.b}"),
		unit("args: {seeds: pea}, inputs: {pump: [a.b, c.d]}"),
		unit("args: {seeds: pea}, secrets: {gateCode: hunter2}"),
		unit("args: {seeds: pea}, secrets: {gatecode: '${env:C}'}"),
		unit("args: {sedes: pea}") + "\nlibraries: {other: 1.0.0}",
		args("rowcount: 2"),
		args("rowCount: 10"),
		args("rowCount: many"),
		args("soil: mud"),
		args("covered: maybe"),
		args("fence: {hieght: 2}"),
		args("gateCode: '${env:C}'"),
	}
	for want, texts := range map[bool][]string{true: valid, false: invalid} {
		for _, text := range texts {
			var document any
			must(0, yaml.Unmarshal([]byte(text), &document))
			if err := schema.Validate(document); (err == nil) != want {
				t.Errorf("valid should be %v for\n%s\n%v", want, text, err)
			}
		}
	}
}
