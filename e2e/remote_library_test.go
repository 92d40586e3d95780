package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/graph/libraries"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox"
	"github.com/metrostate-io/metrostate/units"
)

// runMetrostate runs the CLI in a stack's project, and fails the test unless it succeeds or fails as told.
func runMetrostate(t *testing.T, s *stacktest.Stack, succeeds bool, args string, texts ...string) []byte {
	t.Helper()
	output, err := s.Command(filepath.Join(stacktest.Bin(t), "metrostate"), strings.Fields(args)...).CombinedOutput()
	if (err == nil) != succeeds {
		t.Fatalf("metrostate %s ended with %v\n%s", args, err, output)
	}
	for _, text := range texts {
		if !strings.Contains(string(output), text) {
			t.Errorf("metrostate %s printed no %q:\n%.2000s", args, text, output)
		}
	}
	return output
}

// exampleLibraryModFile is a copy of the example's go.mod, in which its requirements can follow the checkout's.
func exampleLibraryModFile(t *testing.T) string {
	dir := t.TempDir()
	for name, from := range map[string]string{"go.mod": "examples/library", "go.sum": "."} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(readTextFile(t, testenv.Root(t), from, name)), 0o600))
	}
	return filepath.Join(dir, "go.mod")
}

func buildExampleLibrary(t *testing.T) string {
	dir := t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "build", "-mod=mod", "-modfile="+exampleLibraryModFile(t), "-o", dir, "./cmd/pulumi-resource-prometheus")
	build.Dir = filepath.Join(testenv.Root(t), "examples", "library")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the example: %v\n%s", err, output)
	}
	return filepath.Join(dir, "pulumi-resource-prometheus")
}

func TestTheExampleLibrary(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 2})
	q.graph = stacktest.Example(t, "library")
	q.Run("plugin", "install", "resource", "prometheus", "1.0.0", "--file", buildExampleLibrary(t))

	q.edit("targets.json", "targets.txt\n      port: 0", "scrape.endpoints", "scrape.targets")
	runMetrostate(t, q.Stack, false, "validate", `graph.yaml:18:7: unit "scrape": path: "targets.txt" must end in .json`,
		"port: must be at least 1", "takes network.l3-endpoint, but scrape.targets is prometheus.targets")
	runMetrostate(t, q.Stack, true, "schema", `"const": "prometheus.node-targets"`, "Where the nodes serve their metrics.")
	runMetrostate(t, q.Stack, true, "schema catalogue", `"library": "prometheus"`, `"id": "prometheus.targets"`, `"id": "k8s.cluster-dns"`)
	runMetrostate(t, q.Stack, true, "schema prometheus.targets", "each as host:port")

	q.edit()
	q.Run("preview").Has("update can tell to targets.json", "point metrics.sandbox.test")
	expectEqual(t, "node listings, one of them for the library", q.box.Calls()["GetNodes"], 1)
	q.Up().Lacks("warning")
	addresses := addressesOf(q.box, nil)
	expectEqual(t, "the addresses in DNS", q.lookup("metrics.sandbox.test", "A"), addresses)
	file := filepath.Join(q.Dir, "targets.json")
	text, err := os.ReadFile(file)
	must(t, err)
	var groups []struct{ Targets []string }
	must(t, json.Unmarshal(text, &groups))
	expectEqual(t, "the targets", strings.Join(slices.Sorted(slices.Values(groups[0].Targets)), " "), strings.Join(addresses, ":7840 ")+":7840")

	q.edit("  scrape:\n", "  old: {type: prometheus.existing-targets, args: {path: targets.json}}\n  nodes:\n    renamedFrom: scrape\n",
		"scrape.endpoints", "nodes.endpoints", "scrape.targets", "old.targets")
	q.Up().Lacks("deleted", "write 5")
	expectEqual(t, "the targets read back", stacktest.StackOutput[struct{ Addresses []string }](q.Stack, "targets").Addresses, groups[0].Targets)

	q.edit("  scrape:\n", "  old: {type: prometheus.existing-targets, args: {path: none.json}}\n  scrape:\n")
	q.Fail("preview").Has(`unit "old" (prometheus.existing-targets): open none.json`).Lacks("rpc error", "unhandled")
	q.Run("destroy", "--skip-preview")
	if _, err := os.Stat(file); !os.IsNotExist(err) {
		t.Errorf("destroy left the file: %v", err)
	}
}

const relays = `version: 1
libraries: {probe: 1.0.0}
units:
  prod: {type: metropolis.existing-cluster}
  first:
    type: probe.relay
    args: {label: plain}
    secrets: {token: "${config:token}"}
    inputs: {k8sCluster: prod.k8sCluster}
  patch:
    type: k8s.cluster-patch
    inputs: {k8sCluster: first.k8sCluster}
  second:
    type: probe.relay
    inputs: {k8sCluster: patch.k8sCluster, hosts: first.many}
outputs: {cluster: second.k8sCluster}
`

func TestL2_ALibraryGetsAndGivesValuesFieldByField(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{})
	installProbe(t, q.Stack, "1.0.0")
	const token = "a-token-to-keep-secret"
	q.Run("config", "set", "--secret", "token", token)
	q.Graph(relays)
	transcript := q.Run("preview", "--diff").Has(
		"first sees id=true kubeconfig=true name=true whole=true hosts=0 label=true",
		"second sees id=true kubeconfig=true name=false whole=false hosts=150 label=false", "kubeconfig  : [secret]").Text
	transcript += q.Up().Has("second sees id=true kubeconfig=true name=true whole=true").Text
	state := stateByName(q.Stack)
	expectDependency(t, state, "Stamp first", "Trust prod")
	expectDependency(t, state, "Stamp second", "Relay first")
	for _, cluster := range []any{state["Stamp second"].Inputs["cluster"], state["Stack project-test"].Outputs["cluster"]} {
		if text := fmt.Sprint(cluster); !strings.Contains(text, q.box.Endpoints()[0]) || strings.Count(text, "ciphertext") != 1 {
			t.Errorf("only the kubeconfig should be encrypted in %s", text)
		}
	}

	q.Graph(relays, "first.many", "first.noHosts")
	q.Fail("preview").Has(`unit "second" (probe.relay): input hosts: unit "first" (probe.relay): the probe has none`)
	q.Graph(relays, "first.k8sCluster", "first.noCluster")
	q.Fail("preview").Has(`unit "patch" (k8s.cluster-patch): input k8sCluster: unit "first" (probe.relay): the probe has none`)

	// An upgrade keeps the stack's token, which the resources would otherwise stamp anew.
	must(t, os.RemoveAll(filepath.Join(q.Home, "plugins", "resource-probe-v1.0.0")))
	installProbe(t, q.Stack, "1.1.0")
	q.Setenv("PROBE_VERSION=1.1.0")
	q.Graph(relays, "1.0.0", "1.1.0")
	q.Up().Lacks("stamp\n", "replace", "deleted")
	expectEqual(t, "the provider's version", stateByName(q.Stack)["probe probe"].Inputs["version"], "1.1.0")

	q.Setenv("PROBE_FAULT=panic")
	transcript += q.Fail("preview").Has(`unit "first": type: the library probe could not check it: panic: cannot check [secret]`).Text
	_, telltales := ownerSecrets(t, q.box)
	q.ExpectNoSecrets(transcript, append(telltales, token)...)

	// With the plugin gone, Pulumi may download what it likes, and finds no address to try.
	downloads := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("Pulumi tried to fetch %s%s", r.Host, r.URL)
		http.NotFound(w, r)
	}))
	defer downloads.Close()
	must(t, os.RemoveAll(filepath.Join(q.Home, "plugins", "resource-probe-v1.1.0")))
	q.Setenv("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=false", "HTTPS_PROXY="+downloads.URL, "HTTP_PROXY="+downloads.URL,
		"PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES=.*="+downloads.URL)
	q.Fail("preview").Has("graph.yaml:2:13: libraries.probe: cannot load version 1.1.0: its plugin is not installed")
	q.Fail("install").Has("pulumi plugin install resource probe 1.1.0 --file")
	q.Fail("destroy", "--skip-preview").Has("install-the-plugin-first")
}

func TestLibrariesThatCannotBeUsed(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	s.Graph(relays)
	runMetrostate(t, s, false, "validate", "graph.yaml:2:13", "its plugin is not installed")
	runMetrostate(t, s, false, "schema catalogue", "its plugin is not installed")
	installProbe(t, s, "0.9.0")
	runMetrostate(t, s, false, "validate", "cannot load version 1.0.0: its plugin is installed only as 0.9.0")

	// An author points the project at a build, in place of installing it.
	s.Write("Pulumi.yaml", "name: project\nruntime: metrostate\nplugins: {providers: [{name: probe, path: ../pulumi/plugins/resource-probe-v0.9.0}]}\n")
	project, err := libraries.Open(s.Dir, "graph.yaml")
	t.Cleanup(project.Close)
	must(t, err)
	expectEqual(t, "the last unit", project.Units[len(project.Units)-1].Spec().ID, "probe.relay")
	must(t, project.Parse([]byte("version: 1\nunits: {}\n")))
	expectEqual(t, "the units once the library is edited out", len(project.Units), len(units.Library.Units))

	for setting, want := range map[string]string{
		"PROBE_VERSION=2.0.0": "is version 2.0.0 of the library probe",
		"PROBE_FAULT=unit":    `its unit type "dns.record-set" clashes with a built-in one`,
		"PROBE_FAULT=twice":   "two units have the id probe.relay",
		"PROBE_FAULT=entity":  "id is of type integer here and of type string there",
		"PROBE_FAULT=foreign": "did not describe itself as a metrostate library",
	} {
		s.Setenv("PROBE_VERSION=", "PROBE_FAULT=", setting)
		runMetrostate(t, s, false, "validate", want)
		runMetrostate(t, s, false, "schema", want)
	}
}
