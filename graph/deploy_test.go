package graph_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func mustDeploy(t *testing.T, fs files, config map[string]string) *deployment {
	t.Helper()
	d, err := deploy(fs.write(t), config)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func (d *deployment) wantSettings(t *testing.T, unit, wantJSON string) {
	t.Helper()
	var want any
	if err := json.Unmarshal([]byte(wantJSON), &want); err != nil {
		t.Fatal(err)
	}
	got, _ := json.Marshal(plain(property.New(d.settings[unit])))
	if canonical, _ := json.Marshal(want); string(got) != string(canonical) {
		t.Errorf("%s has the settings\n%s, want\n%s", unit, got, canonical)
	}
}

var config = map[string]string{
	"demo:domain": "example.com", "other:domain": "example.org", "demo:count": "\ufeff 7\r\n", "demo:on": "True", "demo:empty": "", "demo:emptyList": "[]", "demo:emptyMap": "{}",
	"demo:list": " a, b ,,c,", "demo:json": `["a,b", 1.10, true]`, "demo:labels": `{"rack": 7, "spare": false}`,
	"demo:routes": `[{"host": "a", "port": "8"}]`, "demo:ipv6": "[::1]:53, [::2]:53", "demo:brokenJSON": `["a", "b",]`, "demo:sly": "${env:HOME}",
	"demo:secret": "hunter2", "demo:secretList": "hunter2,b", "demo:secretReference": "${file:a}", "demo:secretEmpty": "",
}

func TestSettings(t *testing.T) {
	t.Setenv("GRAPH_PORTS", "80, 443")
	for args, want := range map[string]string{
		"labels: {a: no, b: 1.10, c: 007, d: null, e: , 1.0: 2001-01-01, f: 1e3}":   `{"labels": {"a": "no", "b": "1.10", "c": "007", "d": "null", "e": "", "1.0": "2001-01-01", "f": "1e3"}}`,
		"text: 0x10\ncount: 010\nenabled: No\nmode:":                                `{"text": "0x10", "count": 10, "enabled": false}`,
		"items: a,b\nports: '80'\nroutes: {host: a}":                                `{"items": ["a,b"], "ports": [80], "routes": [{"host": "a"}]}`,
		"labels: &l {text: a, count: 1}\n<<: [*l, {text: b, mode: fast}]\ncount: 2": `{"labels": {"text": "a", "count": "1"}, "text": "a", "count": 2, "mode": "fast"}`,
		"text: a.${config:domain} ${config:other:domain} $${env:A} $5":              `{"text": "a.example.com example.org ${env:A} $5"}`,
		"text: ${config:sly}\nitems: x${config:sly}":                                `{"text": "${env:HOME}", "items": ["x${env:HOME}"]}`,
		"count: ${config:count}\nenabled: ${config:on}\nports: ${env:GRAPH_PORTS}":  `{"count": 7, "enabled": true, "ports": [80, 443]}`,
		"text: ${config:list}\nitems: ${config:list}":                               `{"text": "a, b ,,c,", "items": ["a", "b", "c"]}`,
		"items: ${config:empty}\nlabels: ${config:emptyMap}":                        `{"items": [], "labels": {}}`,
		"items:\n- x\n- ${config:list}\n- ${config:empty}\n- y,z":                   `{"items": ["x", "a", "b", "c", "y,z"]}`,
		"items: ${config:json}\nlabels: ${config:labels}\nroutes: ${config:routes}": `{"items": ["a,b", "1.10", "true"], "labels": {"rack": "7", "spare": "false"}, "routes": [{"host": "a", "port": 8}]}`,
		"items: []\nlabels: {}\nports: ${config:emptyList}":                         `{"items": [], "labels": {}, "ports": []}`,
		"items: ${config:ipv6}":                                                     `{"items": ["[::1]:53", "[::2]:53"]}`,
		"items: ${file:ids.txt}\ntext: ${file:ids.txt}":                             `{"items": ["a", "b"], "text": "a\nb"}`,
	} {
		d := mustDeploy(t, files{"graph.yaml": oneSource(strings.Split(args, "\n")...), "ids.txt": "\ufeffa\r\nb\r\n"}, config)
		if d.wantSettings(t, "one", want); property.New(d.settings["one"]).HasSecrets() {
			t.Errorf("%s: something became secret", args)
		}
	}
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	clean := "x-shared: &shared\n  text: |\n    é\n    b\n" + oneSource("<<: *shared", "items:", "- a")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), utf16, "---\n" + clean + "...\n", strings.Replace(clean, "type: test.source", "type:\ttest.source\t# a tab", 1), strings.TrimSpace(clean)} {
		mustDeploy(t, files{"graph.yaml": text}, nil).wantSettings(t, "one", `{"text": "é\nb\n", "items": ["a"]}`)
	}
}

func TestSecrets(t *testing.T) {
	t.Setenv("GRAPH_TOKEN", "hunter2")
	for reference, want := range map[string]string{
		"${env:GRAPH_TOKEN}": "${env:GRAPH_TOKEN}", "${ file:token }": "${file:token}", "${config:secret}": "hunter2",
	} {
		text := oneSource("text: a${config:secret}", `items: [a, "${config:secretList}"]`) + "    secrets:\n      token: " + reference
		d := mustDeploy(t, files{"graph.yaml": text, "token": "hunter2\n"}, config)
		d.wantSettings(t, "one", `{"text": "ahunter2", "items": ["a", "hunter2", "b"], "token": "`+want+`"}`)
		for name, value := range d.settings["one"].All {
			if !value.Secret() {
				t.Errorf("%s is not secret", name)
			}
		}
	}
}

func TestNothingIsRegisteredUnlessAllIsValid(t *testing.T) {
	secret := func(reference string) string {
		return oneSource("text: a") + "    secrets:\n      token: " + reference + "\n"
	}
	for text, want := range map[string]string{
		oneSource("txet: a"): `graph.yaml:6:7: unit "one": txet: unknown arg`,
		oneSource("text: ${env:GRAPH_UNSET}", "count: ${config:none}", "items: ${file:none}"): `
			graph.yaml:6:13: unit "one": text: the environment variable GRAPH_UNSET is not set
			graph.yaml:7:14: unit "one": count: the config key "none" is not set
			graph.yaml:8:14: unit "one": items: ${file:none}: `,
		oneSource("addresses:", "- ${config:empty}", "- 127.0.0.1", "- ${config:domain}"): `graph.yaml:9:9: unit "one": addresses.1: ParseAddr("example.com")`,
		oneSource("count: ${config:secret}", "mode: ${config:secret}", `addresses: ["${config:secret}"]`): `
			graph.yaml:6:7: unit "one": count: expected a whole number, got text
			graph.yaml:7:7: unit "one": mode: "[secret]" is not a valid value
			graph.yaml:8:19: unit "one": addresses.0: ParseAddr("[secret]")`,
		oneSource("labels: ${config:empty}"): `graph.yaml:6:15: unit "one": labels: ${config:empty} is empty; for a map with no entries, set it to {}`,
		oneSource("labels: ${config:list}", "items: ${config:brokenJSON}"): `
			graph.yaml:6:15: unit "one": labels: ${config:list} must hold a JSON object
			graph.yaml:7:14: unit "one": items: ${config:brokenJSON} starts as a JSON list, and is not valid JSON`,
		secret("${config:domain}"):          "graph.yaml:8:14: unit \"one\": token: the config key \"domain\" is not a secret; set it with `pulumi config set --secret domain`",
		secret("${config:secretEmpty}"):     `graph.yaml:8:14: unit "one": token: the config key "secretEmpty" is empty`,
		secret("${config:secretReference}"): `graph.yaml:8:14: unit "one": token: the config key "secretReference" holds a reference`,
		secret("${env:GRAPH_UNSET}"):        `graph.yaml:8:14: unit "one": token: ${env:GRAPH_UNSET} is empty or not set`,
	} {
		d, err := deploy(files{"graph.yaml": text + "  fine: {type: test.source}\n"}.write(t), config)
		if wantProblems(t, err, want); len(d.aliases) > 0 || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("registered %v, and failed with %v", d.aliases, err)
		}
	}
}

// Whatever the order in which a graph's units are written, each word arrives along its wires, in their order.
func TestWiresCarryValuesInAnyOrder(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		want, names := map[string]string{"u0": "u0"}, []string{"u0"}
		lines, outputs := []string{"  u0: {type: test.source}\n"}, "outputs:\n  u0: u0.word\n"
		for i := range rapid.IntRange(0, 6).Draw(r, "units") {
			name, from := fmt.Sprint("u", i+1), rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 3, rapid.ID).Draw(r, "from")
			var wires, words []string
			for _, upstream := range from {
				wires, words = append(wires, upstream+".word"), append(words, want[upstream])
			}
			lines = append(lines, fmt.Sprintf("  %s: {type: test.join, inputs: {first: %s, rest: [%s]}}\n", name, wires[0], strings.Join(wires[1:], ", ")))
			want[name], names, outputs = strings.Join(words, "+"), append(names, name), outputs+fmt.Sprintf("  %s: %[1]s.word\n", name)
		}
		text := header + strings.Join(rapid.Permutation(lines).Draw(r, "order"), "") + outputs
		d, err := deploy(files{"graph.yaml": text}.write(t), nil)
		if diff := cmp.Diff(want, d.words); err != nil || diff != "" {
			r.Fatalf("%s\n%v\n%s", text, err, diff)
		}
	})
}
