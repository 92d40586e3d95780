package upstream_test

import (
	"archive/zip"
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/providers/upstream"
	"github.com/metrostate-io/metrostate/providers/upstream/upstreamtest"
)

func emptyCache(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
}

func write(t *testing.T, path string, text []byte) {
	t.Helper()
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestSources(t *testing.T) {
	bundle := upstream.GatewayAPI
	module := upstreamtest.Download(t, bundle)
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/copy.zip" {
			http.NotFound(w, r)
			return
		}
		http.ServeFile(w, r, module.Zip)
	}))
	defer mirror.Close()
	emptyCache(t)
	files, err := bundle.Load(t.Context(), module.Dir)
	if err != nil {
		t.Fatal(err)
	}
	windows, edited := t.TempDir(), t.TempDir()
	var archive bytes.Buffer
	asGitHubMakesIt := zip.NewWriter(&archive)
	for name, text := range files {
		entry, _ := asGitHubMakesIt.Create("gateway-api-" + bundle.Version[1:] + "/" + bundle.Dir + "/" + name)
		_, _ = entry.Write(text)
		write(t, filepath.Join(windows, bundle.Dir, name), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")))
		write(t, filepath.Join(edited, bundle.Dir, name), bytes.Replace(text, []byte("served: true"), []byte("served: false"), 1))
	}
	_ = asGitHubMakesIt.Close()
	tagArchive := filepath.Join(t.TempDir(), "tag.zip")
	write(t, tagArchive, archive.Bytes())
	for _, c := range []struct{ source, problem string }{
		{tagArchive, ""},
		{" " + mirror.URL + "/copy.zip\n", ""},
		{module.Zip, ""},
		{windows, ""},
		{edited, "those of the release have " + bundle.Digest},
		{t.TempDir(), "has no config/crd"},
		{strings.Replace(mirror.URL, "//", "//user:hunter2@", 1), "answered 404"},
	} {
		emptyCache(t)
		crds, err := upstream.GatewayDefinitions(t.Context(), c.source, "standard")
		switch {
		case c.problem == "" && (err != nil || len(crds) != 10 || crds["httproutes.gateway.networking.k8s.io"] == nil):
			t.Errorf("%s gave %d CRDs, %v", c.source, len(crds), err)
		case c.problem != "" && (err == nil || !strings.Contains(err.Error(), c.problem) || strings.Contains(err.Error(), "hunter2")):
			t.Errorf("%s gave %v, want %s", c.source, err, c.problem)
		}
	}
}

func TestTheCachedChartNeedsNoSourceAndIsRepaired(t *testing.T) {
	module := upstreamtest.Download(t, upstream.CertManager)
	emptyCache(t)
	dir, err := upstream.CertManagerChart(t.Context(), module.Zip)
	if err != nil {
		t.Fatal(err)
	}
	stray := filepath.Join(dir, "templates", "stray.yaml")
	write(t, stray, []byte("kind: Pod"))
	if _, err := upstream.CertManagerChart(t.Context(), t.TempDir()); err != nil {
		t.Fatal(err)
	}
	chart, _ := os.ReadFile(filepath.Join(dir, "Chart.yaml"))
	if _, err := os.Stat(stray); err == nil || !bytes.Contains(chart, []byte("appVersion: "+upstream.CertManager.Version)) {
		t.Errorf("the stray file stayed, or the chart is unversioned:\n%s", chart)
	}
}
