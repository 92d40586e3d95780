package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestValidate(t *testing.T) {
	dir := t.TempDir()
	good, bad := filepath.Join(dir, "graph.yaml"), filepath.Join(dir, "bad.yaml")
	for path, text := range map[string]string{
		good: "version: 1\nunits:\n  host: {type: network.l3-endpoint, args: {endpoint: '${env:UNSET}'}}\n",
		bad:  "version: 1\nunits:\n  host: {type: network.l3-endpont}\n  other: {type: network.l3-endpoint}\n",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, target := range []string{dir, good} {
		if got := metrostate(t, nil, "validate", target).success(t); got != good+" is valid\n" {
			t.Errorf("validating %s printed %q", target, got)
		}
	}
	for target, want := range map[string]string{
		bad: "\n" + bad + `:3:16: unit "host": type: unknown unit type "network.l3-endpont"; did you mean "network.l3-endpoint"?` +
			"\n" + bad + `:4:3: unit "other": endpoint: is required` + "\n",
		t.TempDir(): "graph.yaml: no such file",
	} {
		if got := metrostate(t, nil, "validate", target); got.status != 1 || got.stdout != "" || !strings.Contains(got.stderr, want) {
			t.Errorf("validating %s gave %+v, want %q", target, got, want)
		}
	}

	if err := os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), []byte("name: a\nruntime: metrostate\nmain: bad.yaml\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := metrostate(t, nil, "validate", dir); got.status != 1 || !strings.Contains(got.stderr, bad+":3:16") {
		t.Errorf("validating a project whose main is another file gave %+v", got)
	}
}
