package editor_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSafety_TokenHostAndOrigin(t *testing.T) {
	c := start(t, twoUnits)
	port := c.origin[strings.LastIndex(c.origin, ":"):]
	if c.origin != "http://127.0.0.1"+port {
		t.Errorf("listening on %s", c.origin)
	}
	header := func(name, value string) func(*http.Request) {
		return func(r *http.Request) { r.Header.Set(name, value) }
	}
	for name, test := range map[string]struct {
		change func(*http.Request)
		status int
	}{
		"its own page":           {func(*http.Request) {}, http.StatusOK},
		"as localhost":           {func(r *http.Request) { r.Host = "localhost" + port; r.Header.Set("Origin", "http://"+r.Host) }, http.StatusOK},
		"no token":               {header("Authorization", ""), http.StatusUnauthorized},
		"another editor's token": {header("Authorization", "Bearer "+start(t, twoUnits).token), http.StatusUnauthorized},
		"another site":           {header("Origin", "https://example.com"), http.StatusForbidden},
		"another port":           {header("Origin", "http://127.0.0.1:1"), http.StatusForbidden},
		"an opaque origin":       {header("Origin", "null"), http.StatusForbidden},
		"another host name":      {func(r *http.Request) { r.Host = "example.com" + port; r.Header.Del("Origin") }, http.StatusForbidden},
	} {
		a := c.send("/api/open", object{"path": "graph.yaml"}, test.change)
		if a.status != test.status || strings.Contains(a.body, "prod") != (test.status == http.StatusOK) {
			t.Errorf("%s: %d %s", name, a.status, a.body)
		}
	}
}

func TestSafety_TheLaunchLinkWorksOnce(t *testing.T) {
	c := start(t, twoUnits)
	_, ticket, _ := strings.Cut(c.server.LaunchURL(), "#ticket=")
	with := func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+ticket) }
	if a := c.send("/api/project", nil, with); a.status != http.StatusUnauthorized {
		t.Errorf("the ticket passes for the token: %d", a.status)
	}
	if first, second := c.send("/token", nil, with), c.send("/token", nil, with); first.body != c.token || second.status != http.StatusUnauthorized {
		t.Errorf("redeeming gave %v, then %v", first, second)
	}
}

func TestSafety_ContentSecurityPolicy(t *testing.T) {
	a := start(t, twoUnits).send("/", nil, func(r *http.Request) { r.Method = http.MethodGet })
	policy := a.header.Get("Content-Security-Policy")
	if a.body != "the app" || !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("%q is served under %q", a.body, policy)
	}
}

func TestSafety_NothingOutsideTheProjectIsEdited(t *testing.T) {
	c := start(t, twoUnits)
	c.write("../outside/graph.yaml", twoUnits)
	outside := filepath.Join(filepath.Dir(c.dir), "outside")
	for link, target := range map[string]string{
		"folder": outside, "link.yaml": outside + "/graph.yaml", "dangling.yaml": outside + "/new.yaml", "graph.layout.json": outside + "/graph.yaml",
	} {
		c.must(os.Symlink(target, filepath.Join(c.dir, link)))
	}
	const reason = "only graph files inside the project"
	base := c.open().Base
	for _, path := range []string{
		"../outside/graph.yaml", outside + "/graph.yaml", "folder/graph.yaml", "folder/new/new.yaml", "link.yaml", "dangling.yaml",
		"Pulumi.yaml", "Pulumi.prod.yaml", ".github/workflows/ci.yaml", "run.sh", "",
	} {
		c.refuses("open", object{"path": path}, reason)
		c.refuses("save", object{"path": path, "text": twoUnits + "# Edited.\n", "base": base}, reason)
	}
	for _, path := range []string{"../outside/new.yaml", "folder/new.yaml"} {
		c.refuses("composite", object{"path": "graph.yaml", "text": twoUnits, "units": []string{"prod"}, "name": "part", "file": path}, reason)
	}
	moved := saving(twoUnits, base)
	moved["positions"] = object{"prod": object{"x": 1, "y": 1}}
	c.refuses("save", moved, reason)
	if entries, _ := os.ReadDir(outside); len(entries) != 1 || c.read("../outside/graph.yaml") != twoUnits {
		t.Errorf("the folder outside has changed: %v", entries)
	}
}

func TestSafety_ASecretInTheFileIsNotSentAndNotLost(t *testing.T) {
	for name, written := range map[string]string{
		"plain":       "      keySecret: hunter2hunter2\n",
		"quoted":      "      keySecret: \"hunter2\\nhunter2\" # Mine.\n",
		"block":       "      keySecret: |\n        first hunter2\n        hunter2 second\n",
		"in brackets": "      {keySecret: hunter2}\n",
	} {
		text := strings.Replace(twoUnits, "      keySecret: ${env:KEY}\n", written, 1)
		c := start(t, text)
		if a := c.post("open", object{"path": "graph.yaml"}); strings.Contains(a.body, "hunter2") || !strings.Contains(a.body, "never written") {
			t.Errorf("%s: sent %s", name, a.body)
		}
		opened := c.open()
		call[file](c, "save", saving("# Edited.\n"+opened.Text, opened.Base))
		if got := c.read("graph.yaml"); got != "# Edited.\n"+text {
			t.Errorf("%s: saved as %q", name, got)
		}
	}
}

func TestSafety_AMisplacedSecretIsNotSentAndNotLost(t *testing.T) {
	unit, _, _ := strings.Cut(twoUnits, "    secrets:")
	const fault = "\tx\n"
	for name, written := range map[string]string{
		"misspelt section":    "    secret: {keySecret: hunter2}\n",
		"under the unit":      "    keySecret: hunter2\n",
		"in a list":           "    secrets:\n      - keysecret: hunter2\n",
		"unknown type":        "  other: {type: dns.rfc, args: {keySecret: hunter2}}\n",
		"misspelt name":       "  other: {type: dns.rfc2136, args: {keySecrett: hunter2, key_sercet: hunter2}}\n",
		"both misspelt":       "    secrtes:\n      tsig: hunter2\n",
		"a usual word":        "    secret: hunter2\n    tsigKey: hunter2\n    password: [hunter2]\n",
		"for the section":     "    secrets: hunter2\n",
		"nested":              "    secrets:\n      keySecret: {value: hunter2}\n",
		"joined to its key":   "    secrets: {keySecret:hunter2, other=hunter2}\n",
		"joined, in args":     "  other:\n    type: dns.rfc2136\n    args:\n      keySecret=hunter2\n",
		"behind an anchor":    "    secrets:\n      keySecret: &t t hunter2\n",
		"given twice":         "    secrets:\n      keySecret: hunter2a\n      keySecret: hunter2b # New.\n",
		"read as a tag":       "    secrets:\n      keySecret: !hunter2\n",
		"read as a comment":   "    secrets:\n      keySecret: #hunter2\n",
		"declared":            "secrets:\n  one: hunter2\n  two: {default: hunter2}\n",
		"at the top":          "keySecret: hunter2\n",
		"commented out":       "    secrets:\n      # keySecret: hunter2 and hunter2\n      #old: 'hunter2 b'\n# older: hunter2\n      keySecret: ${env:KEY}\n",
		"commented section":   "    # secrets:\r\n    #   tsig: hunter2 # Old.\r\n    #   other: |\r\n    #     hunter2\r\n",
		"commented brackets":  "#    secrets: {tsig: hunter2, other: hunter2}\n",
		"after a reference":   "    secrets:\n      keySecret: ${env:KEY} # It was aGhunter2VudGVyMg== before.\n",
		"in any comment":      "# The old keySecret: hunter2\n# TSIG_SECRET=hunter2\n",
		"commented key":       "# -----BEGIN PRIVATE KEY-----\n# hunter2+/=\n# hunter2\n# -----END PRIVATE KEY-----\n",
		"key in an arg":       "x-key: \"-----BEGIN EC PRIVATE KEY-----\\nhunter2\\n-----END EC PRIVATE KEY-----\"\n",
		"broken, misspelt":    "    keySecrett: hunter2\n    secret:\n      tsig: hunter2\n" + "# End.\n" + fault,
		"broken":              "    secrets:\n      keySecret: \"hunter2\\nhunter2\"\n" + fault,
		"broken, in brackets": "    secrets: {keySecret: hunter2}\n" + fault,
		"broken, in a block":  "    secrets:\n      keySecret: |\r\n        hunter2\r\n\r\n        hunter2\r\n# End.\n" + fault,
		"broken, with a key":  "    other: |\n      -----BEGIN PRIVATE KEY-----\n      hunter2+/=\n      -----END PRIVATE KEY-----\n# End.\n" + fault,
	} {
		c := start(t, unit+written)
		if a := c.post("open", object{"path": "graph.yaml"}); strings.Contains(a.body, "hunter2") || !strings.Contains(a.body, "keyName: key") {
			t.Errorf("%s: sent %s", name, a.body)
		}
		opened := c.open()
		call[file](c, "save", saving(strings.TrimSuffix(opened.Text, fault)+"# Edited.\n", opened.Base))
		if got := c.read("graph.yaml"); got != unit+strings.TrimSuffix(written, fault)+"# Edited.\n" {
			t.Errorf("%s: saved as %q", name, got)
		}
	}
}

func TestSafety_WhatIsNoSecretIsShown(t *testing.T) {
	const text = `# Secrets: these come from the vault, see https://example.com/keys.
version: 1
secrets:
  token: {description: The token., required: false}
units:
  zone:
    type: dns.rfc2136
    args:
      server: "127.0.0.1:53"
      # keyName: old
      keyName: key
      zoen: example.com
    secrets:
      # Note: rotate this monthly, with SANDBOX_TSIG_SECRET.
      # keySecret: ${config:tsig}
      keySecret: ${secret:token}
  other:
    type: metropolis.existing-cluster
    secrets:
      ownerKey: &pem ${env:PEM}
      ownerCertificate: *pem
      caCertificate: null
  # prod:
  #   type: metropolis.existing-cluster
  rack:
    type: metropolis.node-approval
    args:
      labels: {key: a, secret: b}
  # -----END PRIVATE KEY-----
  app:
    type: k8s.workload
    args:
      command: [run, --kubeconfig=/etc/config]
`
	if got := start(t, text).open().Text; got != text {
		t.Errorf("opened as\n%s", got)
	}
}

func TestSafety_AStandInFromBeforeARestartIsNotWritten(t *testing.T) {
	text := strings.Replace(twoUnits, "${env:KEY}", "hunter2", 1) + "# withheld-ABCDEFGHIJ\n"
	c := start(t, text)
	old := c.open()
	c.serve()
	c.refuses("save", saving(old.Text, old.Base), "an earlier run of the editor")
	c.refuses("composite", object{"path": "graph.yaml", "text": old.Text, "units": []string{"zone"}, "name": "part", "file": "part.yaml"}, "an earlier run of the editor")
	call[file](c, "save", saving(c.open().Text, old.Base))
	if got := c.read("graph.yaml"); got != text {
		t.Errorf("the file is %q", got)
	}
}

func TestG4_ATypedSecretIsNotSaved(t *testing.T) {
	c := start(t, twoUnits)
	c.refuses("save", saving(strings.Replace(twoUnits, "${env:KEY}", "hunter2", 1), c.open().Base), "never written")
	op := object{"op": "setArg", "unit": "zone", "path": []string{"keySecret"}, "value": "hunter2"}
	c.refuses("edit", object{"path": "graph.yaml", "text": twoUnits, "ops": []object{op}}, "takes only a reference")
}
