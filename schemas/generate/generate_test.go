package generate_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/schemas/generate"
	"github.com/metrostate-io/metrostate/schemas/generate/testdata/garden"
)

func optionsFor(t *testing.T, units ...contract.Unit) generate.Options {
	dir := t.TempDir()
	return generate.Options{Library: &contract.Library{Name: "garden", Version: "1.2.3", Units: units}, Dir: dir, Reference: filepath.Join(dir, "units.md")}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func written(t *testing.T) generate.Options {
	t.Helper()
	options := optionsFor(t, garden.BedUnit)
	if err := generate.Write(options); err != nil {
		t.Fatal(err)
	}
	return options
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestThirdPartyLibrary(t *testing.T) {
	dir := written(t).Dir
	read := func(name string) []byte { return must(os.ReadFile(filepath.Join(dir, name))) }

	want := `{
		"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Bed", "description": "Grows plants.",
		"type": "object", "required": ["seeds"], "additionalProperties": false,
		"properties": {
			"seeds": {"description": "The seeds to sow, in rowCount rows.", "type": "array", "minItems": 1, "maxItems": 2, "items": {"type": "string"}},
			"rowCount": {"description": "The number of rows.", "type": "integer", "default": 2, "minimum": 1, "maximum": 9},
			"soil": {"description": "clay or sand.", "type": "string", "enum": ["clay", "sand"], "default": "clay"},
			"covered": {"description": "Whether the bed has a roof.", "type": "boolean"},
			"signs": {"description": "The signs to put up.", "type": "object", "additionalProperties": {"type": "string"}},
			"fence": {"description": "The fence around the bed.", "type": "object", "required": ["height"], "additionalProperties": false,
				"properties": {"height": {"description": "In metres.", "type": "number", "minimum": 1}}},
			"gateCode": {"description": "Opens the gate.", "type": "string", "x-secret": true}
		}}`
	if diff := cmp.Diff(decode[any](t, []byte(want)), decode[any](t, read("units/garden.bed.schema.json"))); diff != "" {
		t.Errorf("the unit's schema (-want +got):\n%s", diff)
	}

	type catalogue struct {
		Name, Version string
		Units         []struct {
			ID, Title, Category, Icon, Description string
			Secrets, Inputs, Outputs               any
		}
		Entities []struct{ ID, Color, Description string }
	}
	want = `{"name": "garden", "version": "1.2.3",
		"units": [{"id": "garden.bed", "title": "Bed", "category": "Garden", "icon": "mdi:flower", "description": "Grows plants.",
			"secrets": [{"name": "gateCode", "required": false, "description": "Opens the gate."}],
			"inputs": [
				{"name": "pump", "entity": "network.l3-endpoint", "multiple": false, "required": false, "description": "The address of the pump."},
				{"name": "neighbours", "entity": "garden.plant", "multiple": true, "required": false, "description": "The plants next door."}],
			"outputs": [{"name": "plants", "entity": "garden.plant", "multiple": true, "required": true, "description": "The plants that came up."}]}],
		"entities": [
			{"id": "garden.plant", "color": "#00aa00", "description": "Something that grows."},
			{"id": "network.l3-endpoint", "color": "#4caf50", "description": "A host: a name or an IP address."}]}`
	if diff := cmp.Diff(decode[catalogue](t, []byte(want)), decode[catalogue](t, read("catalogue.json"))); diff != "" {
		t.Errorf("the catalogue (-want +got):\n%s", diff)
	}

	page := string(read("units.md"))
	for _, line := range []string{
		"| `rowCount` | integer (1 to 9) | The number of rows. Default: `2`. |\n",
		"| `fence` | [Fence](#fence) |",
		"### Fence\n",
		"| `plants` | list of [garden.plant](#gardenplant-entity) |",
		"### garden.plant entity\n",
		"| `name` (required) | string | The plant's \\<name> \\| nickname. |\n",
		"| `genome` | secret string |",
		"`gateCode`",
	} {
		if n := strings.Count(page, line); n != 1 {
			t.Errorf("the reference has %q %d times, want once:\n%s", line, n, page)
		}
	}
}

func TestStaleFiles(t *testing.T) {
	options := written(t)
	path := func(name string) string { return filepath.Join(options.Dir, name) }
	for name, content := range map[string]string{
		"catalogue.json":                "{}",
		"units/garden.gone.schema.json": "{}",
		"units/notes.txt":               "mine",
		"units.md":                      strings.ReplaceAll(string(must(os.ReadFile(options.Reference))), "\n", "\r\n"),
	} {
		must(0, os.WriteFile(path(name), []byte(content), 0o600))
	}
	must(0, os.Remove(path("graph.schema.json")))

	want := []string{path("catalogue.json"), path("graph.schema.json"), path("units/garden.gone.schema.json")}
	if got := must(generate.Stale(options)); !slices.Equal(got, want) {
		t.Errorf("stale files are %v, want %v", got, want)
	}
	must(0, generate.Write(options))
	if got := must(generate.Stale(options)); len(got) > 0 {
		t.Errorf("still stale after writing: %v", got)
	}
	if _, err := os.Stat(path("units/notes.txt")); err != nil {
		t.Errorf("a file that is no schema was deleted: %v", err)
	}
}

func TestRefusalsComeTogether(t *testing.T) {
	options := optionsFor(t, garden.BedUnit, garden.BedUnit, garden.WeedUnit)
	options.Library.Entities = []contract.EntityType{contract.EntityOf[garden.Impostor]()}
	err := generate.Write(options)
	for _, want := range []string{
		"garden.Weed needs a doc comment", "garden.Weed.Plant needs", "garden.WeedArgs.Depth needs",
		"two units have the id garden.bed", "the same entity id garden.plant",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error lacks %q: %v", want, err)
		}
	}
	if files := must(os.ReadDir(options.Dir)); len(files) > 0 {
		t.Errorf("a failed run wrote %v", files)
	}
}
