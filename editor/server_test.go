package editor_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/metrostate-io/metrostate/editor"
)

type object = map[string]any

const twoUnits = `version: 1
units:
  prod:
    type: metropolis.existing-cluster
  zone: # Ours.
    type: dns.rfc2136
    args: {server: "127.0.0.1:53", zone: example.com, keyName: key}
    secrets:
      keySecret: ${env:KEY}
`

// A client calls an editor as its page does.
type client struct {
	t                  *testing.T
	server             *editor.Server
	dir, origin, token string
}

func start(t *testing.T, graph string) *client {
	t.Helper()
	c := &client{t: t, dir: filepath.Join(t.TempDir(), "project")}
	c.write("Pulumi.yaml", "name: project\nruntime: metrostate\n")
	c.write("graph.yaml", graph)
	c.serve()
	return c
}

func (c *client) serve() {
	var err error
	c.server, err = editor.Listen(c.dir, 0)
	c.must(err)
	c.origin, c.token, _ = strings.Cut(c.server.URL(), "/#token=")
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- c.server.Serve(ctx, fstest.MapFS{"index.html": {Data: []byte("the app")}}) }()
	c.t.Cleanup(func() {
		stop()
		c.must(<-done)
	})
}

func (c *client) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *client) write(name, text string) {
	c.t.Helper()
	path := filepath.Join(c.dir, name)
	c.must(os.MkdirAll(filepath.Dir(path), 0o755))
	c.must(os.WriteFile(path, []byte(text), 0o644))
}

func (c *client) read(name string) string {
	c.t.Helper()
	text, err := os.ReadFile(filepath.Join(c.dir, name))
	c.must(err)
	return string(text)
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (c *client) send(path string, request object, change func(*http.Request)) answer {
	c.t.Helper()
	body, err := json.Marshal(request)
	c.must(err)
	r, err := http.NewRequest(http.MethodPost, c.origin+path, bytes.NewReader(body))
	c.must(err)
	r.Header.Set("Authorization", "Bearer "+c.token)
	r.Header.Set("Origin", c.origin)
	change(r)
	response, err := http.DefaultClient.Do(r)
	c.must(err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	c.must(err)
	return answer{response.StatusCode, response.Header, string(text)}
}

func (c *client) post(name string, request object) answer {
	c.t.Helper()
	return c.send("/api/"+name, request, func(*http.Request) {})
}

func call[T any](c *client, name string, request object) (value T) {
	c.t.Helper()
	a := c.post(name, request)
	if a.status != http.StatusOK {
		c.t.Fatalf("%s: %d %s", name, a.status, a.body)
	}
	c.must(json.Unmarshal([]byte(a.body), &value))
	return value
}

func (c *client) refuses(name string, request object, reason string) {
	c.t.Helper()
	if a := c.post(name, request); a.status == http.StatusOK || !strings.Contains(a.body, reason) {
		c.t.Errorf("%s %v should be refused with %q, and gave %d %s", name, request, reason, a.status, a.body)
	}
}

type file struct{ Text, Base string }

func (c *client) open() file { return call[file](c, "open", object{"path": "graph.yaml"}) }

func saving(text, base string) object {
	return object{"path": "graph.yaml", "text": text, "base": base}
}

func TestG1_SavingWithNoEditChangesNoByte(t *testing.T) {
	for name, text := range map[string]string{
		"plain":                      twoUnits,
		"BOM, CRLF, no last newline": "\ufeff" + strings.TrimSpace(strings.ReplaceAll(twoUnits, "\n", "\r\n")),
	} {
		c := start(t, text)
		opened := c.open()
		call[file](c, "save", saving(opened.Text, opened.Base))
		if got := c.read("graph.yaml"); got != text {
			t.Errorf("%s: saved as %q", name, got)
		}
	}
}

func TestG2_AStaleOrBrokenSaveIsRefused(t *testing.T) {
	c := start(t, twoUnits)
	opened := c.open()
	c.refuses("save", saving(twoUnits+"\tx", opened.Base), "graph.yaml:10")
	call[file](c, "save", saving(twoUnits+"# First.\n", opened.Base))
	c.refuses("save", saving(twoUnits+"# Second.\n", opened.Base), "has changed")
	if got := c.read("graph.yaml"); got != twoUnits+"# First.\n" {
		t.Errorf("the file is %q", got)
	}
}

func TestTheLayoutKeepsOnlyUnitsAndIsNotOverwrittenWhenBroken(t *testing.T) {
	c := start(t, twoUnits)
	request := saving(twoUnits, c.open().Base)
	request["positions"] = object{"prod": object{"x": 1, "y": 2}, "gone": object{"x": 3, "y": 4}}
	c.write("graph.layout.json", "<<<<<<< HEAD")
	c.refuses("open", object{"path": "graph.yaml"}, "graph.layout.json is not JSON")
	c.refuses("save", request, "graph.layout.json is not JSON")
	c.write("graph.layout.json", "\ufeff\r\n")
	call[file](c, "save", request)
	if got, want := c.read("graph.layout.json"), "{\n  \"prod\": {\n    \"x\": 1,\n    \"y\": 2\n  }\n}\n"; got != want {
		t.Errorf("the layout is %q, want %q", got, want)
	}
}

func TestAnUndoneCompositeCanBeMadeAgain(t *testing.T) {
	c := start(t, twoUnits)
	making := func(text, unit, path string) object {
		return object{"path": "graph.yaml", "text": text, "units": []string{unit}, "name": unit, "file": path}
	}
	call[file](c, "composite", making(twoUnits, "prod", "part.yaml"))
	made := call[file](c, "composite", making(twoUnits, "zone", "part.yaml"))
	if got := c.read("part.yaml"); !strings.Contains(got, "dns.rfc2136") || strings.Contains(got, "prod") {
		t.Errorf("the second try wrote %q", got)
	}
	c.refuses("composite", making(made.Text, "prod", "part.yaml"), "exists already")

	// A file that has been saved as part of the graph, or changed, is the user's.
	base := call[file](c, "save", saving(made.Text, c.open().Base)).Base
	call[file](c, "save", saving(twoUnits, base))
	c.refuses("composite", making(twoUnits, "prod", "part.yaml"), "exists already")
	call[file](c, "composite", making(twoUnits, "zone", "part.yaml"))
	call[file](c, "composite", making(twoUnits, "prod", "other.yaml"))
	c.write("other.yaml", c.read("other.yaml")+"# Mine.\n")
	c.refuses("composite", making(twoUnits, "zone", "other.yaml"), "exists already")
}

func TestACompositeIsDescribedInItsOwnOrderWhateverItsProblems(t *testing.T) {
	c := start(t, "version: 1\nunits:\n  part:\n    type: ./parts/a.yaml\n")
	c.write("parts/a.yaml", `version: 1
args:
  zone: {description: The zone.}
  counts: {type: list, items: integer, default: [1]}
secrets:
  key: {}
inputs:
  odd: {entity: unheard-of}
units: {}
outputs:
  lost: no.where
`)
	body := c.post("open", object{"path": "graph.yaml"}).body
	for _, want := range []string{
		`"id":"./parts/a.yaml"`, `"file":"parts/a.yaml"`, `"secrets":[{"name":"key","required":true`, `"inputs":[{"name":"odd"`,
		`{"zone":{"description":"The zone.","type":"string"},"counts":{"type":"array","default":[1],"items":{"type":"integer"}}},"required":["zone"]`,
	} {
		if !strings.Contains(body, want) {
			t.Errorf("there is no %s in %s", want, body)
		}
	}
}

func TestOnlyAGraphProjectOpens(t *testing.T) {
	c := &client{t: t, dir: t.TempDir()}
	if _, err := editor.Listen(c.dir, 0); err == nil || !strings.Contains(err.Error(), "metrostate init") {
		t.Errorf("with no project: %v", err)
	}
	c.write("Pulumi.yaml", "name: project\nruntime: go\n")
	if _, err := editor.Listen(c.dir, 0); err == nil || !strings.Contains(err.Error(), "runtime go") {
		t.Errorf("with a Go project: %v", err)
	}
}
