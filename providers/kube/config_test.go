package kube

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRecordedAPIEndpoints(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(testenv.Root(t), "testdata", "highstate-vectors.json"))
	must(t, err)
	var vectors struct {
		Cases []struct {
			Function, Note  string
			Input, Expected json.RawMessage
		}
	}
	must(t, json.Unmarshal(data, &vectors))
	ran := 0
	for _, c := range vectors.Cases {
		if c.Function != "kubeconfigApiEndpoints" {
			continue
		}
		ran++
		var want []entities.L4Endpoint
		must(t, json.Unmarshal(c.Expected, &want))
		var input struct{ Kubeconfig json.RawMessage }
		must(t, json.Unmarshal(c.Input, &input))
		config, err := Load(string(input.Kubeconfig))
		must(t, err)
		if got := []entities.L4Endpoint{config.APIEndpoint()}; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", c.Note, got, want)
		}
	}
	if ran == 0 {
		t.Error("there are no cases")
	}
}

const twoContexts = `apiVersion: v1
kind: Config
current-context: prod
contexts:
- {name: prod, context: {cluster: prod, user: prod}}
- {name: staging, context: {cluster: staging, user: staging}}
clusters:
- name: prod
  cluster:
    server: https://[2001:DB8::1]:6443/prefix
    certificate-authority: pki/ca.pem
    extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: ours}}]
- {name: staging, cluster: {server: "https://staging.example.com", certificate-authority: absent.pem}}
users:
- name: prod
  user:
    tokenFile: ~/token
    exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: ./login}
- {name: staging, user: {token: hunter2}}
`

func TestSelfContained(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	must(t, os.Mkdir(filepath.Join(dir, "pki"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "pki", "ca.pem"), []byte("authority"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "token"), []byte("prod-token\r\n"), 0o600))
	config, err := Load(twoContexts, RelativeTo(dir))
	must(t, err)
	text := config.JSON()
	for part, want := range map[string]bool{
		base64.StdEncoding.EncodeToString([]byte("authority")): true,
		`"token":"prod-token"`:                                 true, `"audience":"ours"`: true, `"kind":"Config"`: true, filepath.Join(dir, "login"): true,
		"staging": false, "hunter2": false, "ca.pem": false, "tokenFile": false,
	} {
		if strings.Contains(text, part) != want {
			t.Errorf("holding %s should be %t: %s", part, want, text)
		}
	}
	if got := fmt.Sprint(config); got != "kubeconfig for [2001:db8::1]:6443" {
		t.Errorf("it prints as %s", got)
	}

	for form, variant := range map[string]string{
		"its own JSON":       text,
		"JSON with tabs":     "\t" + strings.NewReplacer(`,"`, ",\r\n\t\"", "/", `\/`).Replace(text),
		"CRLF and a BOM":     "\ufeff" + strings.ReplaceAll(twoContexts, "\n", "\r\n"),
		"anchors":            "x-name: &name prod\n" + strings.ReplaceAll(twoContexts, "name: prod", "name: *name "),
		"no current-context": strings.Replace(text, `"current-context":"prod"`, `"current-context":""`, 1),
	} {
		if again, err := Load(variant, RelativeTo(dir)); err != nil || again.JSON() != text {
			t.Errorf("%s gave another result: %v", form, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	ambient := filepath.Join(t.TempDir(), "config")
	must(t, os.WriteFile(ambient, []byte(twoContexts), 0o600))
	t.Setenv("KUBECONFIG", ambient)
	edit := func(old, new string) string { return strings.Replace(twoContexts, old, new, 1) }
	for text, want := range map[string]string{
		" \n":                             "empty",
		"~/.kube/hunter2":                 "${file:PATH}",
		"{}":                              "no contexts",
		"kind: hunter2\napiVersion: v1":   "form of a kubeconfig",
		edit("users:", "\thunter2"):       "line 14: this line is indented with a tab",
		edit("current-context: prod", ""): "2 contexts",
		edit("context: prod", "context: hunter2"): "current-context is not",
		edit("cluster: prod", "cluster: hunter2"): "cluster is not",
		edit("user: prod", "user: hunter2"):       "user is not",
		edit("https://[", "a:hunter2@["):          "must be a URL",
		edit("pki/ca.pem", "hunter2"):             "certificate-authority: no such file",
		edit("pki/ca.pem", os.DevNull):            "is empty",
		edit("users:", "<<<<<<< hunter2\nusers:"): "line 14: this is a merge conflict marker",
		twoContexts + "---\n" + twoContexts:       "a second YAML document",
		edit("token: hunter2", "token: 007"):      "users.user.token must be text",
		edit("token: hunter2", "token: *hunter2"): "text that starts with * needs quotes",
		edit("token: ", "client-key-data: "):      "base64",
		edit("staging, user: {", "prod, user: {"): "same name",
	} {
		if _, err := Load(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q and nothing quoted", err, want)
		}
	}
}
