//go:build unix

package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/logpb"
	"github.com/metrostate-io/metrostate/sandbox"
)

// atTerminal is a workstation in a stack's project and environment, whose user says yes to Pulumi.
func atTerminal(t *testing.T, s *stacktest.Stack) *workstation {
	testenv.Program(t, "jq", "install the Debian package jq")
	env := append(s.Command("bash").Environ(), pathWithPulumi(t, stacktest.Bin(t)), "PULUMI_SKIP_CONFIRMATIONS=true")
	return &workstation{t: t, dir: s.Dir, env: env}
}

// inHome is a path under the stack's ~.
func inHome(s *stacktest.Stack, name string) string { return filepath.Join(filepath.Dir(s.Dir), name) }

func expectPrivate(t *testing.T, path ...string) {
	t.Helper()
	info, err := os.Stat(filepath.Join(path...))
	must(t, err)
	expectEqual(t, "the mode of "+info.Name(), info.Mode().Perm(), 0o600)
}

func walkCommands(t *testing.T, m *manual) {
	box := stacktest.Sandbox(t, sandbox.Options{Controllers: 1, Pending: 2, Zone: "example.com"})
	s, graph := stacktest.New(t, box.Env()...), stacktest.Example(t, "quickstart")
	w := atTerminal(t, s)

	var waiting []string
	for key := range strings.FieldsSeq(w.run(m.next("sh").local())) {
		waiting = append(waiting, "metropolis-"+key[:len(key)/2])
	}
	expectEqual(t, "the owners of the keys", waiting, slices.Sorted(slices.Values(box.PendingNodes())))

	w.run(m.inline("docs/cli.md", "metrostate schema >").local())
	_, schema, _ := strings.Cut(strings.TrimSpace(m.next("yaml").text), "# yaml-language-server: $schema=")
	expectEqual(t, "the schema", readTextFile(t, s.Dir, schema), readTextFile(t, testenv.Root(t), "schemas/graph.schema.json"))

	s.Graph(graph)
	s.Up()
	w.run(m.next("sh").local())
	expectPrivate(t, s.Dir, "kubeconfig")
	if namespaces := kubectl(t, readTextFile(t, s.Dir, "kubeconfig"), "get", "namespaces"); !strings.Contains(namespaces, "kube-system") {
		t.Errorf("kubectl get namespaces printed:\n%s", namespaces)
	}

	// One name drifts while the graph changes the other.
	must(t, box.DNS().Remove("api.example.com. 300 IN A "+box.Endpoints()[0]))
	s.Graph(graph, "fqdn: nodes.", "fqdn: all.")
	m.next("text").with("10.0.0.", "127.77.0.").expectPrinted(w.run("metrostate plan"))
}

func walkGraph(t *testing.T, m *manual) {
	box := stacktest.Sandbox(t, sandbox.Options{Pending: 2, Zone: "example.com"})
	zone := box.DNS()
	s := stacktest.New(t, append(box.Env(), "TSIG_SECRET="+zone.KeySecret())...)
	s.Graph(m.next("yaml").with("10.0.0.2", box.Endpoints()[0], "10.0.0.53:53", zone.Addr(), "keyName: metrostate", "keyName: "+zone.KeyName()).local())
	atTerminal(t, s).run("metrostate validate")
	s.Run("up", "--skip-preview", "--config", "domain=example.com")
	expectEqual(t, "the addresses", testenv.Lookup(t, zone.Addr(), "nodes.example.com", "A"), addressesOf(box, nil))

	s.Write("rack.yaml", m.next("yaml").local())
	s.Graph(m.next("yaml").local())
	s.Write("rack-7.txt", strings.Join(box.PendingNodes(), "\n")+"\n")
	s.Up().Has("rack-7.approval")
	for _, id := range box.PendingNodes() {
		expectEqual(t, "the state of "+id, stateOf(box, id), "UP")
	}
}

func walkBootstrap(t *testing.T, m *manual) {
	testenv.Program(t, "openssl", "install the Debian package openssl")
	box := stacktest.Sandbox(t, sandbox.Options{Empty: true})
	address, s := box.Endpoints()[0], stacktest.New(t, box.Env()...)
	w := atTerminal(t, s)

	graph := m.next("yaml").with("10.0.0.2", address).local()
	s.Graph(graph)
	beforeBoot, afterBoot := m.next("sh").cut("# Boot one machine")
	w.run(beforeBoot.local())
	expectPrivate(t, s.Dir, "parameters.pb")
	first := bootMachines(t, box, []byte(readTextFile(t, s.Dir, "parameters.pb")), 1)[0]
	w.run(afterBoot.local())
	w.run(m.next("sh").with("10.0.0.2", address).local(), first)

	network := m.next("yaml").keeping("10.0.0.53", "10.0.0.2", "0.0.0.0", "10.0.0.1").local()
	const join = "type: metropolis.join-parameters\n"
	s.Graph(graph, join, join+"    args:"+strings.ReplaceAll("\n"+network, "\n", "\n      ")+"\n")
	s.Up()
	parameters := bootParameters(t, s, "join")
	if !strings.Contains(string(parameters), "eth0") {
		t.Error("the join parameters name no interface")
	}
	expectEqual(t, "a further machine's state", stateOf(box, bootMachines(t, box, parameters, 1)[0]), "NEW")

	w.dir, w.env = t.TempDir(), append(w.env, "METROPOLIS_CONFIG_DIR="+inHome(s, "prod"))
	box.ResetCalls()
	w.run(m.next("sh").with("10.0.0.2", address).local(), "NodePool")
	expectEqual(t, "writes after an import", len(box.Writes()), 0)

	must(t, box.Log(first, "root.role", logpb.LeveledLogSeverity_LEVELED_LOG_SEVERITY_INFO, "a line to follow"))
	w.runUntil(m.next("sh").with(exampleNodeID, first).local(), "a line to follow")
}

const exampleNodeID = "metropolis-5f1c0b6e9d2a47c38e0a1b2c3d4e5f60"

func walkFleet(t *testing.T, m *manual) {
	s := stacktest.New(t)
	w := atTerminal(t, s)
	s.Graph(m.next("yaml").local())
	output := w.run(m.next("sh").local())
	m.next("text").expectPrinted(output)
	nodes := w.run("metrostate sandbox --dir .sandbox -- metrostate status")
	expectEqual(t, "updated and labelled nodes", []int{strings.Count(nodes, " 0.2.0"), strings.Count(nodes, "zone=a")}, []int{8, 5})
}

func walkDNS(t *testing.T, m *manual) {
	graph, mark, statement, abandon := m.next("yaml"), m.next("text"), m.next("text"), m.next("sh")

	c := newCloudflareStack(t)
	zone := c.api.AddZone("example.com", "active")
	c.Setenv("CLOUDFLARE_API_TOKEN=" + c.api.Token())
	values := []string{"192.0.2.1", "192.0.2.2"}
	c.Graph(graph.with("{zone: example.com}", `{zone: example.com, apiUrl: "`+c.api.URL+`"}`).keeping(values...).local())
	c.Up()
	published, _ := zone.Lookup(t, "www.example.com", "A")
	expectEqual(t, "the records", published, values)
	c.api.RotateToken()
	c.Fail("destroy", "--skip-preview").Has("METROSTATE_ABANDON=example.com")
	atTerminal(t, c.Stack).run(abandon.local())
	expectEqual(t, "the resources left", c.URNs(), nil)

	bind := testenv.StartBINDWith(t, "example.com", statement.with("example.com.zone", "zone", `"metrostate"`, `"test-key"`).local())
	s := stacktest.New(t, dnsEnv(bind)...)
	s.Graph(`version: 1
units:
  zone:
    type: dns.rfc2136
    args: {server: "${env:SANDBOX_DNS_SERVER}", zone: example.com, keyName: "${env:SANDBOX_TSIG_NAME}"}
    secrets: {keySecret: "${env:SANDBOX_TSIG_SECRET}"}
  v4: {type: network.l3-endpoint, args: {endpoint: 192.0.2.1}}
  v6: {type: network.l3-endpoint, args: {endpoint: "2001:db8::1"}}
  www:
    type: dns.record-set
    args: {fqdn: www.example.com}
    inputs: {dnsProviders: zone.dnsProvider, l3Endpoints: [v4.endpoint, v6.endpoint]}
`)
	s.Up()
	record := strings.Join(testenv.Lookup(t, bind.Addr, "_metrostate.www.example.com", "TXT"), "\n")
	mark.with("shop%2Fprod", "project%2Ftest", "<token>", "…").expectPrinted(strings.Trim(record, `"`) + "\n")
}

func walkWireGuard(t *testing.T, m *manual) {
	private, relayKey := wgNewKey(), wgNewKey()
	list := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode([]map[string]any{wgRelay("se-got-wg-001", "se-got-wg-001.relays.test", relayKey, true)})
	}))
	t.Cleanup(list.Close)
	s := stacktest.New(t)
	must(t, os.WriteFile(inHome(s, "wg.key"), []byte(private+"\n"), 0o600))
	s.Graph(m.next("yaml").with("{hostname:", `{relayListUrl: "`+list.URL+`", hostname:`).keeping("10.64.7.7", "192.168.0.0").local())
	s.Up()
	atTerminal(t, s).run(m.next("sh").local()+"cat wg0.conf", "PrivateKey = "+private, "PublicKey = "+relayKey, " 192.169.0.0/16,")
	expectPrivate(t, s.Dir, "wg0.conf")
}

func walkLanguages(t *testing.T, m *manual) {
	testenv.Program(t, "pulumi-language-yaml", "run `make tools`")
	box := stacktest.Sandbox(t, sandbox.Options{Zone: "example.com"})
	zone := box.DNS()
	s := stacktest.New(t, append(box.Env(), "TSIG_SECRET="+zone.KeySecret())...)
	w := atTerminal(t, s)
	s.Write("Pulumi.yaml", m.next("yaml").with("10.0.0.53:53", zone.Addr(), "keyName: metrostate", "keyName: "+zone.KeyName()).local())
	w.run("pulumi stack init dev && pulumi up --skip-preview")
	expectEqual(t, "the addresses", testenv.Lookup(t, zone.Addr(), "nodes.example.com", "A"), addressesOf(box, nil))

	w.dir = t.TempDir()
	must(t, os.CopyFS(w.dir, os.DirFS(filepath.Join(testenv.Root(t), "examples", "yaml"))))
	w.run("pulumi stack init dev\n"+m.next("sh").local()+"metrostate sandbox --dir .sandbox -- metrostate status", "Nodes: 8 up.")
	w.run(m.inline("docs/languages.md", "pulumi package get-schema").local(), `"metrostate:k8s:ClusterDNS"`)
}

func walkLibraries(t *testing.T, m *manual) {
	box := stacktest.Sandbox(t, sandbox.Options{})
	s, source := stacktest.New(t, box.Env()...), filepath.Join(testenv.Root(t), "examples", "library")
	w := atTerminal(t, s)
	t.Cleanup(func() { must(t, os.RemoveAll(filepath.Join(source, "pulumi-resource-prometheus"))) })
	w.env = append(w.env, offlineGo(t, "-modfile="+exampleLibraryModFile(t))...)
	w.run(fmt.Sprintf("cd %q\n%s", testenv.Root(t), m.next("sh").local()))
	s.Graph(m.next("yaml").local())
	s.Up()
	w.run("cat targets.json", addressesOf(box, nil)...)
}

func walkSandbox(t *testing.T, m *manual) {
	s := stacktest.New(t)
	s.Graph(stacktest.Example(t, "quickstart"))
	w := atTerminal(t, s)
	w.runUntil(m.next("sh").local(), "The sandbox is running", func(output string) {
		_, exports, _ := strings.Cut(output, "export ")
		exports, _, _ = strings.Cut(exports, "The sandbox is running")
		w.run("export "+exports+"metrostate status", "Nodes: 8 up.")
		for line := range strings.Lines(exports) {
			variable, _, _ := strings.Cut(strings.TrimPrefix(line, "export "), "=")
			m.inline("docs/sandbox.md", variable)
		}
		expectEqual(t, "the API endpoints", len(stacktest.StackOutput[entities.K8sCluster](s, "cluster").APIEndpoints), 5)
	})

	m.next("go").expectIn("e2e/manual_pages_test.go")
	command := w.shell(filepath.Join(stacktest.Bin(t), "metrostate") + " status")
	box, err := sandbox.Start(t.Context(), sandbox.Options{Workers: 20, Pending: 2}) // and three controllers
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = box.Close() })
	command.Env = append(os.Environ(), box.Env()...)
	runExpecting(t, command, 0, "Nodes: 23 up, 2 waiting")
}
