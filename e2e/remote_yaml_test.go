package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox"
	"github.com/metrostate-io/metrostate/units"
	"github.com/metrostate-io/metrostate/units/dns"
	"github.com/metrostate-io/metrostate/units/k8s"
	"github.com/metrostate-io/metrostate/units/metropolis"
)

// inYAML makes examples/yaml the project, with each old text replaced by its new one.
func (q *quickstart) inYAML(oldNew ...string) {
	q.t.Helper()
	testenv.Program(q.t, "pulumi-language-yaml", "run `make tools`")
	example, err := os.ReadFile(filepath.Join(testenv.Root(q.t), "examples", "yaml", "Pulumi.yaml"))
	must(q.t, err)
	text := strings.Replace(string(example), "quickstart-yaml", "project", 1)
	for pair := range slices.Chunk(oldNew, 2) {
		if !strings.Contains(text, pair[0]) {
			q.t.Fatalf("the example has no %q", pair[0])
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	q.Write("Pulumi.yaml", text)
}

func (q *quickstart) configureYAML(more ...string) {
	server := q.box.DNS()
	q.Run(append([]string{
		"config", "set-all", "--plaintext=nodeIds=" + strings.Join(q.box.PendingNodes(), ","),
		"--plaintext=dnsServer=" + server.Addr(), "--plaintext=dnsZone=" + server.Zone(), "--plaintext=tsigName=" + server.KeyName(),
	}, more...)...)
}

// A stateResource is a resource as the state holds it, with its secrets encrypted.
type stateResource struct {
	URN, Type       string
	Dependencies    []string
	Inputs, Outputs map[string]any
}

// stateByName keys a stack's resources by the last part of their type and their name, as in "Records names".
func stateByName(s *stacktest.Stack) map[string]stateResource {
	type export struct {
		Deployment struct{ Resources []stateResource }
	}
	named := map[string]stateResource{}
	for _, r := range stacktest.JSON[export](s, "stack", "export").Deployment.Resources {
		named[r.Type[strings.LastIndex(r.Type, ":")+1:]+" "+r.URN[strings.LastIndex(r.URN, ":")+1:]] = r
	}
	return named
}

func expectDependency(t *testing.T, state map[string]stateResource, from, to string) {
	t.Helper()
	if state[to].URN == "" || !slices.Contains(state[from].Dependencies, state[to].URN) {
		t.Errorf("%s should depend on %s, and depends on %v", from, to, state[from].Dependencies)
	}
}

func fiveUnitsInGo(box *sandbox.Sandbox) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		prod, err := metropolis.NewExistingCluster(ctx, "prod", nil)
		if err != nil {
			return err
		}
		rack, err := metropolis.NewNodeApproval(ctx, "rack-7", &metropolis.NodeApprovalArgs{Cluster: prod.Cluster, NodeIDs: pulumi.ToStringArray(box.PendingNodes())})
		if err != nil {
			return err
		}
		zone, err := dns.NewRFC2136(ctx, "zone", &dns.RFC2136Args{
			Server: pulumi.String(box.DNS().Addr()), Zone: pulumi.String(box.DNS().Zone()),
			KeyName: pulumi.String(box.DNS().KeyName()), KeySecret: contract.Env("SANDBOX_TSIG_SECRET"),
		})
		if err != nil {
			return err
		}
		names, err := k8s.NewClusterDNS(ctx, "names", &k8s.ClusterDNSArgs{
			K8sCluster: rack.K8sCluster, DNSProviders: contract.List(zone.DNSProvider), FQDN: pulumi.String(nodesName), APIFQDN: pulumi.String(apiName),
		})
		if err != nil {
			return err
		}
		balanced, err := k8s.NewClusterPatch(ctx, "balanced", &k8s.ClusterPatchArgs{
			K8sCluster: names.K8sCluster, APIEndpoints: pulumi.ToStringArray([]string{"lb.sandbox.test:443"}),
		})
		if err == nil {
			ctx.Export("cluster", balanced.K8sCluster)
		}
		return err
	}
}

func TestK3_FiveUnitsDoTheSameFromGoAGraphAndYAML(t *testing.T) {
	t.Parallel()
	type outcome struct {
		Cluster                       entities.K8sCluster
		Writes, Nodes, API, Resources []string
		DNSWrites, Identifications    int
	}
	deploy := func(up func(q *quickstart) string) outcome {
		box := stacktest.Sandbox(t, sandbox.Options{Workers: 1, Pending: 2, Seed: 7})
		q := &quickstart{stacktest.New(t, box.Env()...), t, box, stacktest.Example(t, "quickstart")}
		transcript := up(q)
		_, telltales := ownerSecrets(t, box)
		q.ExpectNoSecrets(transcript, append(telltales, box.DNS().KeySecret())...)
		o := outcome{
			Cluster: stacktest.StackOutput[entities.K8sCluster](q.Stack, "cluster"),
			Nodes:   q.lookup(nodesName, "A"), API: q.lookup(apiName, "A"), Resources: q.URNs(),
			DNSWrites: box.DNS().Writes(), Identifications: box.Calls()["GetClusterInfo"],
		}
		// Each sandbox has a port, certificates and a Kubernetes id of its own.
		o.Cluster.ID = regexp.MustCompile(`[0-9a-f]`).ReplaceAllString(o.Cluster.ID, "0")
		o.Cluster.Kubeconfig = regexp.MustCompile(`LS0t[\w+/=]+`).ReplaceAllString(strings.ReplaceAll(o.Cluster.Kubeconfig, box.Proxy(), "PROXY"), "PEM")
		for _, write := range box.Writes() {
			o.Writes = append(o.Writes, fmt.Sprint(write.Method, " ", write.Node, " ", write.Code))
		}
		slices.Sort(o.Writes)
		return o
	}
	fromGraph := deploy(func(q *quickstart) string { q.edit(); return q.Run("up", "--skip-preview", "--diff").Text })
	if len(fromGraph.Writes) != 2 || len(fromGraph.Nodes) != 6 || !strings.Contains(fromGraph.Cluster.Kubeconfig, "PEM") {
		t.Fatalf("the graph did not deploy: %+v", fromGraph)
	}
	expectEqual(t, "Go beside the graph", deploy(func(q *quickstart) string {
		stack := q.Inline(fiveUnitsInGo(q.box))
		result, err := stack.Up(t.Context())
		must(t, err)
		return result.StdOut + result.StdErr
	}), fromGraph)
	expectEqual(t, "YAML beside the graph", deploy(func(q *quickstart) string {
		q.inYAML()
		q.configureYAML()
		return q.Run("up", "--skip-preview", "--diff").Lacks("warning").Text
	}), fromGraph)
}

func TestYAMLUnitsShareARunAndKeepTheirSecrets(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 2})
	waiting := q.box.PendingNodes()
	key, telltales := ownerSecrets(t, q.box)
	// The key arrives as plain text, with nothing to say that it is a secret but the unit's declaration.
	keyFile := filepath.Join(t.TempDir(), "key")
	must(t, os.WriteFile(keyFile, []byte(key), 0o600))
	edits := []string{
		"ExistingCluster\n", fmt.Sprintf("ExistingCluster\n    properties: {ownerKey: {fn::readFile: %q}, ownerCertificate: %q}\n",
			keyFile, "$${file:"+filepath.Join(q.box.ConfigDir(), "owner.pem")+"}"),
		"config:\n", "config:\n  tsig: {type: string, secret: true}\n", "$${env:SANDBOX_TSIG_SECRET}", "${tsig}",
		"outputs:\n", "outputs:\n  zones:\n    - ${zone.dnsProvider}\n  key: ${rack-7.cluster.connection.ownerKey}\n",
	}
	q.inYAML(edits...)
	q.configureYAML("--secret=tsig=" + q.box.DNS().KeySecret())

	var transcript string
	q.expectNoWrites(func() {
		// Only the approval's prediction can tell that the nodes' name will get more addresses. The API's name
		// shows that the rest of the cluster has stayed known, though YAML passed it on as unknown.
		transcript = q.Run("preview").Has("approve node "+waiting[0], "approve node "+waiting[1], "point "+nodesName, "publish "+apiName+": A").Text
	})
	expectEqual(t, "node listings in a preview", q.box.Calls()["GetNodes"], 1)
	transcript += q.Run("up", "--skip-preview", "--diff").Text
	q.expectAllNodesInDNS()
	expectEqual(t, "the key after two crossings", stacktest.StackOutput[string](q.Stack, "key"), key)

	state := stateByName(q.Stack)
	expectDependency(t, state, "Approval rack-7", "ExistingCluster prod")
	expectDependency(t, state, "Records names", "NodeApproval rack-7")
	for name, readable := range map[string]string{"Approval rack-7": waiting[0], "Records names": nodesName} {
		if inputs := fmt.Sprint(state[name].Inputs); !strings.Contains(inputs, readable) || !strings.Contains(inputs, "ciphertext") {
			t.Errorf("%s should have %s readable and its credential encrypted: %s", name, readable, inputs)
		}
	}

	// An SDK fills in defaults, and patchMode would be refused here if that counted as setting it.
	q.inYAML(append(edits, "  names:\n    type: metrostate:k8s:ClusterDNS\n", `  idle:
    type: metrostate:k8s:ClusterDNS
    properties: {patchMode: prepend, k8sCluster: "${prod.k8sCluster}", dnsProviders: ["${zone.dnsProvider}"]}
  names:
    type: metrostate:k8s:ClusterDNS
    name: renamed
    options: {aliases: [{name: names}]}
`)...)
	transcript += q.Up().Lacks("deleted", "replace").Text
	q.expectAllNodesInDNS()

	q.inYAML(append(edits, "fqdn: nodes.", "fqdn: no_such name.", "- ${zone.dnsProvider}\n\n", `- {id: x, domain: sandbox.test, implRef: {package: "${tsig}", data: {}}}`+"\n\n")...)
	transcript += q.Fail("preview").Has(`unit "names" (k8s.cluster-dns)`, "dnsProviders.0.implRef.package: \"[secret]\" is not a valid value", "fqdn: ").Text
	q.ExpectNoSecrets(transcript, append(telltales, q.box.DNS().KeySecret())...)
	q.Run("destroy", "--skip-preview")
	expectEqual(t, "names left after destroy", q.box.DNS().Names(), nil)
}

func TestL2_YAMLCarriesUnknownMissingAndLongValues(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 1})
	installProbe(t, q.Stack, "1.0.0")
	program := func(hosts, outputs string) {
		q.inYAML("\noutputs:\n", `
  first:
    type: probe:probe:Relay
    properties: {k8sCluster: "${prod.k8sCluster}"}
  whole:
    type: probe:probe:Relay
    properties: {k8sCluster: "${first.k8sCluster}"}
  fields:
    type: probe:probe:Relay
    properties:
      hosts: ${`+hosts+`}
      k8sCluster:
        id: ${prod.k8sCluster.id}
        name: ${first.k8sCluster.name}
        cni: ${prod.k8sCluster.cni}
        kubeconfig: ${prod.k8sCluster.kubeconfig}
        endpoints: []
        apiEndpoints: []
        externalIps: []
outputs:
`+outputs)
	}
	program("first.many", "  none: ${first.noCluster.kubeconfig}\n")
	q.configureYAML()
	q.expectNoWrites(func() {
		q.Run("preview").Has("fields sees id=true kubeconfig=true name=false whole=false hosts=150", "whole sees id=true kubeconfig=true name=false whole=false")
	})
	transcript := q.Up().Has("fields sees id=true kubeconfig=true name=true whole=true hosts=150").Text
	if none := stacktest.StackOutput[string](q.Stack, "none"); !strings.Contains(none, "the probe has none") {
		t.Errorf("a credential that is missing reads as %q, and must not be taken for one left out", none)
	}
	_, telltales := ownerSecrets(t, q.box)
	q.ExpectNoSecrets(transcript, telltales...)

	program("first.noHosts", "")
	q.Fail("preview").Has(`unit "fields" (probe.relay): input hosts: unit "first" (probe.relay): the probe has none`)
}

func TestPulumiAcceptsThePackageSchema(t *testing.T) {
	t.Parallel()
	s := stacktest.New(t)
	expectEqual(t, "the binder's diagnostics", s.Run("schema", "check", filepath.Join(testenv.Root(t), "schemas", "pulumi.json")).Text, "")
	type property struct {
		Description string
		Ref         string `json:"$ref"`
		Default     any
		Secret      bool
	}
	type object struct {
		Description                 string
		IsComponent                 bool
		Properties, InputProperties map[string]property
		RequiredInputs              []string
		Enum                        []struct{ Value string }
	}
	served, err := s.Pulumi("package", "get-schema", "metrostate").CombinedOutput()
	must(t, err)
	s.Write("served.json", string(served))
	expectEqual(t, "the diagnostics of what the plugin serves", s.Run("schema", "check", "served.json").Text, "")
	schema := stacktest.JSON[struct{ Resources, Types map[string]object }](s, "package", "get-schema", "metrostate")
	for _, unit := range units.Library.Units {
		if !schema.Resources[unit.Spec().Token].IsComponent {
			t.Errorf("%s is no component", unit.Spec().ID)
		}
	}
	zone := schema.Resources["metrostate:dns:RFC2136"]
	expectEqual(t, "required inputs", zone.RequiredInputs, []string{"server", "zone", "keyName", "keySecret"})
	expectEqual(t, "a secret", zone.InputProperties["keySecret"], property{Description: "The TSIG key, in base64.", Secret: true})
	expectEqual(t, "an enum", zone.InputProperties["keyAlgorithm"], property{"The algorithm of the TSIG key.", "#/types/metrostate:entities:TSIGAlgorithm", "hmac-sha256", false})
	expectEqual(t, "its values", len(schema.Types["metrostate:entities:TSIGAlgorithm"].Enum), len(contract.TypeOf[entities.TSIGAlgorithm]().Enum))
	expectEqual(t, "an output", zone.Properties["dnsProvider"].Ref, "#/types/metrostate:entities:DNSProvider")
	expectEqual(t, "a nested secret", schema.Types["metrostate:entities:K8sCluster"].Properties["kubeconfig"].Secret, true)
}
