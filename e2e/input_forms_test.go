package e2e_test

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/sandbox"
	"github.com/metrostate-io/metrostate/units/dns"
	"github.com/metrostate-io/metrostate/units/k8s"
	"github.com/metrostate-io/metrostate/units/metropolis"
)

const inputUnicodeName = "xn--bcher-kva.sandbox.test"

// inputFromWindows is a text as Notepad saves it.
func inputFromWindows(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

// inputSaveAtHome writes a file under the stack's ~.
func inputSaveAtHome(s *stacktest.Stack, name, text string) { s.Write(filepath.Join("..", name), text) }

// inputUntidyHome puts the owner's key, as PKCS#8, the certificate and the TSIG secret under ~/keys, and leaves no other way in.
func inputUntidyHome(q *quickstart) {
	owner := q.box.OwnerCertificate()
	key, err := x509.MarshalPKCS8PrivateKey(owner.PrivateKey)
	must(q.t, err)
	for name, text := range map[string][]byte{
		"owner-key.pem": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		"owner.pem":     pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: owner.Certificate[0]}),
		"tsig":          []byte(q.box.DNS().KeySecret()),
	} {
		inputSaveAtHome(q.Stack, "keys/"+name, inputFromWindows(string(text)+"\n"))
	}
	q.Setenv("METROPOLIS_CONFIG_DIR=", "METROPOLIS_ENDPOINTS=")
}

const inputUntidyGraph = `version: 1
x-cluster: &cluster {cluster: prod.cluster}
units:
  prod:
    type:	metropolis.existing-cluster	# After tabs.
    args: {configDir: ~/keys, endpoints: "${config:endpoints}"}
  rack:
    type: metropolis.node-approval
    args:
      nodeIds: ["${file:~/rack.txt}", "${env:AGAIN}"]
    inputs: *cluster
  pool:
    type: metropolis.node-pool
    args:
      labels: {a: no, b: 1.10, c: 007, d: "${config:version}", e: "${env:SERIAL}"}
    inputs: {<<: *cluster, cluster: rack.cluster, nodes: rack.nodes}
  zone:
    type: dns.rfc2136
    args: {server: "tcp://${env:SANDBOX_DNS_SERVER}", zone: Sandbox.TEST., keyName: "${env:SANDBOX_TSIG_NAME}"}
    secrets: {keySecret: "${env:TSIG}"}
  names:
    type: k8s.cluster-dns
    args: {fqdn: Bücher.Sandbox.Test.}
    inputs: {k8sCluster: pool.k8sCluster, dnsProviders: zone.dnsProvider}
`

func TestAnUntidyGraphDoesWhatACleanOneDoes(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 2})
	waiting, address := q.box.PendingNodes(), addressesOf(q.box, q.box.Controllers())[0]
	inputUntidyHome(q)
	inputSaveAtHome(q.Stack, "rack.txt", inputFromWindows(" "+strings.ToUpper(waiting[0])+"\t\n\n"+waiting[1]+"\n"))
	q.Setenv("AGAIN= "+waiting[0]+" ,,", "SERIAL=007\r\n", "TSIG="+inputFromWindows(q.box.DNS().KeySecret()+"\n"))
	q.Write("Pulumi.yaml", inputFromWindows("name: project\nruntime: metrostate\n"))
	q.Write("graph.yaml", inputFromWindows(inputUntidyGraph))
	q.Run("config", "set-all", "--plaintext=version=1.10", fmt.Sprintf("--plaintext=endpoints= HTTPS://%s:7835/ ,[::ffff:%[1]s],", address))
	q.Up()
	expectEqual(t, "addresses", q.lookup(inputUnicodeName, "A"), addressesOf(q.box, nil))
	for _, id := range waiting {
		node, _ := q.box.Node(id)
		expectEqual(t, "labels", node.Labels, map[string]string{"a": "no", "b": "1.10", "c": "007", "d": "1.10", "e": "007"})
	}

	q.Graph(inputUntidyGraph, "${file:~/rack.txt}", waiting[0], "${env:AGAIN}", waiting[1], "Sandbox.TEST.", "sandbox.test", "Bücher.Sandbox.Test.", inputUnicodeName)
	q.expectNoWrites(func() { q.Run("up", "--skip-preview", "--expect-no-changes") })

	// Pulumi would hand on these as 1.1 and 7.
	config, err := os.ReadFile(filepath.Join(q.Dir, "Pulumi.test.yaml"))
	must(t, err)
	q.Write("Pulumi.test.yaml", strings.Replace(string(config), `"1.10"`, "1.10", 1))
	q.Write("Pulumi.yaml", "name: project\nruntime: metrostate\nconfig:\n  serial: 007\n  plain: 7\n")
	q.Graph(inputUntidyGraph, "${env:SERIAL}", `${config:serial}", f: "${config:plain}`)
	q.expectNoWrites(func() {
		q.Fail("up", "--skip-preview").Has(`labels.d: the config key "project:version" has a value at Pulumi.test.yaml:`, "at Pulumi.yaml:4:11", "put it in quotes").Lacks("labels.f")
	})
}

func TestUntidyArgsOfAGoProgram(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 1})
	inputUntidyHome(q)
	id := q.box.PendingNodes()[0]
	ids := []string{" " + strings.ToUpper(id) + "\r\n", id}
	stack := q.Inline(func(ctx *pulumi.Context) error {
		prod, err := metropolis.NewExistingCluster(ctx, "prod", &metropolis.ExistingClusterArgs{
			Endpoints: pulumi.ToStringArray([]string{" grpc://" + addressesOf(q.box, q.box.Controllers())[0] + ":7835\n"}),
			OwnerKey:  contract.File("~/keys/owner-key.pem"), OwnerCertificate: contract.File("~/keys/owner.pem"),
		})
		if err != nil {
			return err
		}
		rack, err := metropolis.NewNodeApproval(ctx, "rack", &metropolis.NodeApprovalArgs{Cluster: prod.Cluster, NodeIDs: pulumi.ToStringArray(ids)})
		if err != nil {
			return err
		}
		zone, err := dns.NewRFC2136(ctx, "zone", &dns.RFC2136Args{
			Server: pulumi.String(" " + q.box.DNS().Addr()), Zone: pulumi.String("Sandbox.Test.\n"),
			KeyName: pulumi.String(q.box.DNS().KeyName() + "\n"), KeySecret: pulumi.String(q.box.DNS().KeySecret() + "\r\n"),
		})
		if err != nil {
			return err
		}
		_, err = k8s.NewClusterDNS(ctx, "names", &k8s.ClusterDNSArgs{
			K8sCluster: rack.K8sCluster, DNSProviders: contract.List(zone.DNSProvider), FQDN: pulumi.String(" BÜCHER.sandbox.test. "),
		})
		return err
	})
	_, err := stack.Up(t.Context())
	must(t, err)
	expectEqual(t, "the node", stateOf(q.box, id), "UP")
	expectEqual(t, "addresses", q.lookup(inputUnicodeName, "A"), addressesOf(q.box, nil))

	ids = append(ids, " ")
	if _, err := stack.Preview(t.Context()); !strings.Contains(fmt.Sprint(err), "nodeIds.2: is empty") {
		t.Errorf("an empty entry gives %v", err)
	}
}

func TestPulumiYAMLChangesNoLabel(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 1})
	pool := func(labels string) {
		q.inYAML("  zone:\n", "  pool:\n    type: metrostate:metropolis:NodePool\n"+
			`    properties: {cluster: "${rack-7.cluster}", nodes: "${rack-7.nodes}", labels: `+labels+"}\n  zone:\n")
	}
	pool("{a: no, b: 1.10, c: 007}")
	q.configureYAML()
	q.Fail("preview").Has("labels.b: expected text, got a number; put it in quotes", "labels.c: expected text")
	pool(`{a: no, b: "1.10", c: "007"}`)
	q.Up()
	node, _ := q.box.Node(q.box.PendingNodes()[0])
	expectEqual(t, "labels", node.Labels, map[string]string{"a": "no", "b": "1.10", "c": "007"})
}

func TestKubeconfigsAsPeopleHaveThem(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{})
	q.Graph("version: 1\nunits:\n  prod: {type: metropolis.existing-cluster}\noutputs: {cluster: prod.k8sCluster}\n")
	q.Up()
	want := stacktest.StackOutput[entities.K8sCluster](q.Stack, "cluster")
	config, err := clientcmd.Load([]byte(want.Kubeconfig))
	must(t, err)
	context := config.Contexts[config.CurrentContext]
	cluster, user := config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo]

	credential, err := json.Marshal(map[string]string{"clientCertificateData": string(user.ClientCertificateData), "clientKeyData": string(user.ClientKeyData)})
	must(t, err)
	inputSaveAtHome(q.Stack, ".kube/login", `#!/bin/sh
cat <<'END'
{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": `+string(credential)+"}\nEND\n")
	must(t, os.Chmod(filepath.Join(q.Dir, "..", ".kube", "login"), 0o700))
	for name, text := range map[string][]byte{"ca.pem": cluster.CertificateAuthorityData, "me.pem": user.ClientCertificateData, "me.key": user.ClientKeyData} {
		inputSaveAtHome(q.Stack, ".kube/pki/"+name, inputFromWindows(string(text)))
	}
	for _, current := range []string{"files", "exec", "lost"} {
		inputSaveAtHome(q.Stack, ".kube/"+current, inputFromWindows(fmt.Sprintf(`current-context: %s
contexts:
- {name: other, context: {cluster: other, user: files}}
- {name: files, context: {cluster: prod, user: files}}
- {name: exec, context: {cluster: prod, user: exec}}
- {name: lost, context: {cluster: prod, user: lost}}
clusters:
- {name: other, cluster: {server: "https://127.0.0.1:1", certificate-authority: absent.pem}}
- {name: prod, cluster: {server: %q, proxy-url: %q, tls-server-name: %q, certificate-authority: pki/ca.pem}}
users:
- {name: files, user: {client-certificate: ./pki/me.pem, client-key: ~/.kube/pki/me.key}}
- {name: exec, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login, interactiveMode: IfAvailable}}}
- {name: lost, user: {exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: no-such-login}}}
`, current, cluster.Server, cluster.ProxyURL, cluster.TLSServerName)))
	}
	const graph = `version: 1
units:
  json: {type: k8s.existing-cluster, args: &args {externalIps: []}, secrets: {kubeconfig: "${env:JSON}"}}
  files: {type: k8s.existing-cluster, args: *args, secrets: {kubeconfig: "${file:~/.kube/files}"}}
  exec: {type: k8s.existing-cluster, args: *args, secrets: {kubeconfig: "${file:../.kube/exec}"}}
outputs: {json: json.k8sCluster, files: files.k8sCluster, exec: exec.k8sCluster}
`
	asJSON, err := yaml.YAMLToJSON([]byte(want.Kubeconfig))
	must(t, err)
	q.Setenv("JSON=" + inputFromWindows(strings.ReplaceAll(string(asJSON), `,"`, ",\n\t\"")+"\n"))
	q.Graph(graph)
	q.Up()
	for name, got := range stacktest.JSON[map[string]entities.K8sCluster](q.Stack, "stack", "output", "--json", "--show-secrets") {
		expectEqual(t, "the cluster behind "+name, got.ID, want.ID)
		kubectl(t, got.Kubeconfig, "get", "namespaces")
	}
	q.Graph(graph, ".kube/exec", ".kube/lost")
	q.Fail("preview").Has(`unit "exec"`, "no-such-login not found").Lacks("unreachable")
}
