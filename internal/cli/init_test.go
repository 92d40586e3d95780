package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/schemas"
)

func projectFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestInitKeepsFlagsAsText(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "Rack 7")
	metrostate(t, nil, "init", dir, "--endpoints", "127.0.0.1, 127.0.0.2", "--config-dir", "/a: #\"b\n${env:X}").success(t)
	metrostate(t, nil, "validate", dir).success(t)
	for name, want := range map[string]string{
		"Pulumi.yaml":       "name: \"Rack-7\"\nruntime: metrostate\n",
		"graph.yaml":        `- "127.0.0.2"` + "\n" + `      configDir: "/a: #\"b\n$${env:X}"` + "\n",
		"graph.schema.json": schemas.Graph(),
	} {
		if got := projectFile(t, dir, name); !strings.Contains(got, want) {
			t.Errorf("%s lacks %.200q:\n%.1000s", name, want, got)
		}
	}
}

func TestInitKeepsAnOwnerKeyPrivate(t *testing.T) {
	dir := t.TempDir()
	output := metrostate(t, nil, "init", dir, "--new-cluster").success(t)
	path := filepath.Join(dir, ".secrets", "owner-key.pem")
	key := projectFile(t, path)
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 || projectFile(t, dir, ".secrets", ".gitignore") != "*\n" {
		t.Errorf("the key is not private: %v", info.Mode())
	}
	if !strings.HasPrefix(key, "-----BEGIN METROPOLIS INITIAL OWNER PRIVATE KEY-----\n") || strings.Contains(output, strings.Split(key, "\n")[1]) {
		t.Errorf("the key is not in metroctl's format, or was printed:\n%s", output)
	}
	if again := metrostate(t, nil, "init", dir, "--new-cluster"); again.status != 1 || projectFile(t, path) != key {
		t.Errorf("a second init gave %+v", again)
	}
}

func TestARefusedInitWritesNothing(t *testing.T) {
	for _, c := range []struct{ existing, flags, want string }{
		{"graph.yaml", "", "graph.yaml exists already"},
		{"Pulumi.yml", "", "Pulumi.yml exists already"},
		{"other", "--name a/b", "--name"},
		{"other", "--endpoints a..b", "a..b"},
		{"other", "--endpoints=", "needs an address"},
		{"other", "--proxy 127.0.0.1:1", "needs an address"},
		{"other", "--endpoints 127.0.0.1 --new-cluster", "new-cluster"},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, c.existing), []byte("mine"), 0o600); err != nil {
			t.Fatal(err)
		}
		got := metrostate(t, nil, append([]string{"init", dir}, strings.Fields(c.flags)...)...)
		if entries, _ := os.ReadDir(dir); got.status != 1 || !strings.Contains(got.stderr, c.want) || len(entries) != 1 || projectFile(t, dir, c.existing) != "mine" {
			t.Errorf("%+v gave %+v and left %v", c, got, entries)
		}
	}
}
