package upstream

import (
	"bytes"
	"context"
	"regexp"
	"strings"
)

// The releases that this version of metrostate installs.
var (
	GatewayAPI = Bundle{
		Repository: "https://github.com/kubernetes-sigs/gateway-api", Module: "sigs.k8s.io/gateway-api", Version: "v1.6.3",
		Dir: "config/crd", Patterns: []string{"standard/gateway.*.yaml", "experimental/gateway.*.yaml"},
		Digest: "d67464e495f3ed591d0c52f0043f7f54f5ed8ccaae658e6892c65e4beaae6aaf",
	}
	CertManager = Bundle{
		Repository: "https://github.com/cert-manager/cert-manager", Module: "github.com/cert-manager/cert-manager", Version: "v1.21.3",
		Dir: "deploy/charts/cert-manager", Patterns: []string{"Chart.yaml", "values.yaml", "values.schema.json", "templates/*"},
		Digest: "90654c571daa2b7f859b87299329c8987498f09a7093a5a14669881417bcc6e8",
	}
)

// GatewayDefinitions returns the YAML of each Gateway API CRD of a channel, by the CRD's name.
func GatewayDefinitions(ctx context.Context, source, channel string) (map[string][]byte, error) {
	files, err := GatewayAPI.Load(ctx, source)
	return files.definitions(channel + "/"), err
}

// templateLine matches all that is not plain YAML in the pinned chart's CRDs: the conditions around them, and labels.
var templateLine = regexp.MustCompile(`(?m)^ *\{\{-.*\}\}$`)

// CertManagerDefinitions returns the YAML of each CRD in cert-manager's chart, by the CRD's name.
func CertManagerDefinitions(ctx context.Context, source string) (map[string][]byte, error) {
	files, err := CertManager.Load(ctx, source)
	definitions := files.definitions("templates/crd-")
	for name, text := range definitions {
		definitions[name] = templateLine.ReplaceAll(text, nil)
	}
	return definitions, err
}

// CertManagerChart returns a folder that holds cert-manager's chart, with its version filled in as a release does.
func CertManagerChart(ctx context.Context, source string) (string, error) {
	files, err := CertManager.Load(ctx, source)
	if err != nil {
		return "", err
	}
	dir, err := CertManager.cacheDir()
	if err != nil {
		return "", err
	}
	files["Chart.yaml"] = bytes.ReplaceAll(files["Chart.yaml"], []byte("v0.0.0"), []byte(CertManager.Version))
	dir += "-chart"
	return dir, files.store(dir)
}

// definitions picks the files named <prefix><group>_<plural>.yaml.
func (f Files) definitions(prefix string) map[string][]byte {
	found := map[string][]byte{}
	for name, text := range f {
		rest, ok := strings.CutPrefix(strings.TrimSuffix(name, ".yaml"), prefix)
		if parts := strings.Split(rest, "_"); ok && len(parts) == 2 {
			found[parts[1]+"."+parts[0]] = text
		}
	}
	return found
}
