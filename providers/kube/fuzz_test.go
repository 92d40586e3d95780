package kube

import (
	"regexp"
	"strings"
	"testing"
)

// The secret stands between characters that YAML keeps, and is too long for the fuzzer to make elsewhere.
func FuzzLoad(f *testing.F) {
	const secret = "Zq7hunter2Zq7"
	f.Add(`apiVersion: v1
kind: Config
current-context: a
contexts: [{name: a, context: {cluster: a, user: a, namespace: b}}]
clusters:
- name: a
  cluster: {server: "https://[::1]:6443", certificate-authority-data: YQ==, extensions: [{name: e, extension: &e {a: [1]}}]}
users:
- name: a
  user: {token: ` + secret + `, exec: {apiVersion: v1, command: login, args: [a]}, extensions: [{name: e, extension: {<<: *e}}]}
`)
	f.Add(`{"contexts": [{"name": "a", "context": {"cluster": "a"}}], "clusters": [{"name": "a", "cluster": {"server": "http://a"}}], "users": [{"name": "` + secret + `"}]}`)
	namesAFile := regexp.MustCompile(`(?i)(authority|certificate|key)([^-]|$)|tokenFile|\\`)
	f.Fuzz(func(t *testing.T, text string) {
		if namesAFile.MatchString(strings.ReplaceAll(text, "certificate-authority-data", "")) {
			t.Skip("a path could lead out of the test's directory")
		}
		config, err := Load(text)
		if err != nil {
			if strings.Contains(err.Error(), secret) {
				t.Errorf("the error quotes the text: %v", err)
			}
			return
		}
		if again, err := Load(config.JSON()); err != nil || again.APIEndpoint().String() != config.APIEndpoint().String() {
			t.Errorf("%s reads back as %v, %v", config.JSON(), again, err)
		}
	})
}
