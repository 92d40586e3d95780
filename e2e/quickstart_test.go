package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox"
)

func TestQuickstartConvergesInOneUpdate(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Workers: 1, Pending: 2})
	waiting := q.box.PendingNodes()

	var preview stacktest.Output
	q.expectNoWrites(func() {
		preview = q.Run("preview").Has("approve node "+waiting[0], "approve node "+waiting[1], nodesName, apiName)
	})
	q.Up().Lacks("warning")
	for _, urn := range q.URNs() {
		if parts := strings.Split(urn, "::"); !strings.Contains(urn, "pulumi:providers:") {
			preview.Has(parts[2][strings.LastIndex(parts[2], "$")+1:] + " " + parts[3] + " create")
		}
	}
	expectEqual(t, "states", []string{stateOf(q.box, waiting[0]), stateOf(q.box, waiting[1])}, []string{"UP", "UP"})
	expectEqual(t, "the number of addresses", len(q.lookup(nodesName, "A")), 6)
	q.expectAllNodesInDNS()
	expectEqual(t, "API addresses", q.lookup(apiName, "A"), addressesOf(q.box, q.box.Controllers()))

	q.box.ResetCalls()
	q.expectNoWrites(func() { q.Run("up", "--skip-preview", "--expect-no-changes") })
	expectEqual(t, "node listings in a run with no change", q.box.Calls()["GetNodes"], 1)

	cluster := stacktest.StackOutput[entities.K8sCluster](q.Stack, "cluster")
	expectEqual(t, "external IPs", cluster.ExternalIPs, addressesOf(q.box, q.box.Workers()))
	more, err := q.box.AddMachines(sandbox.Machine{})
	must(t, err)
	q.Setenv("SANDBOX_PENDING_NODES=" + strings.Join(append(waiting, more...), ","))
	// Pulumi leaves unknown fields out of the outputs that it previews.
	q.Run("preview", "--diff").Has("approve node "+more[0], `id          : "`+cluster.ID, "kubeconfig  : [secret]").Lacks("approve node "+waiting[0], "replace")
	q.Up()
	expectEqual(t, "the number of addresses", len(q.lookup(nodesName, "A")), 7)

	q.box.ResetCalls()
	q.Run("destroy", "--skip-preview", "--run-program")
	expectEqual(t, "names left after destroy", q.box.DNS().Names(), nil)
	expectEqual(t, "writes to the cluster by destroy", len(q.box.Writes()), 0)
}

// kubectl runs the real client, as someone who has the kubeconfig and nothing else.
func kubectl(t *testing.T, kubeconfig string, args ...string) string {
	t.Helper()
	home := t.TempDir()
	must(t, os.WriteFile(filepath.Join(home, "config"), []byte(kubeconfig), 0o600))
	command := exec.CommandContext(t.Context(), testenv.Program(t, "kubectl", "install kubectl"), append(args, "--kubeconfig=config")...)
	command.Dir, command.Env = home, []string{"HOME=" + home}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("kubectl %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestQuickstartOnRealBINDAndKubernetes(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 2, Kubernetes: true})
	bind := testenv.StartBIND(t, "example.test")
	q.Setenv(dnsEnv(bind)...)
	q.Run("up")
	expectEqual(t, "addresses in BIND", testenv.Lookup(t, bind.Addr, "nodes.example.test", "A"), addressesOf(q.box, nil))
	expectEqual(t, "the number of addresses", len(addressesOf(q.box, nil)), 5)
	cluster := stacktest.StackOutput[entities.K8sCluster](q.Stack, "cluster")
	if namespaces := kubectl(t, cluster.Kubeconfig, "get", "namespaces"); !strings.Contains(namespaces, "kube-system") {
		t.Errorf("kubectl get namespaces printed:\n%s", namespaces)
	}
	expectEqual(t, "the cluster's id", cluster.ID, kubectl(t, cluster.Kubeconfig, "get", "namespace", "kube-system", "-o=jsonpath={.metadata.uid}"))
	q.ExpectClean()

	// The exported kubeconfig is also a way into k8s.existing-cluster.
	kubectl(t, cluster.Kubeconfig, "get", "nodes")
	other := stacktest.New(t, "KUBECONFIG_TEXT="+cluster.Kubeconfig)
	other.Graph(`version: 1
units:
  same:
    type: k8s.existing-cluster
    args: {externalIps: ["2001:DB8:0::1", 203.0.113.7], quirks: {externalServiceType: LoadBalancer}}
    secrets: {kubeconfig: "${env:KUBECONFIG_TEXT}"}
outputs: {cluster: same.k8sCluster}
`)
	other.Up()
	same := stacktest.StackOutput[entities.K8sCluster](other, "cluster")
	expectEqual(t, "identity", []string{same.ID, same.Name, string(same.CNI), string(same.Quirks.ExternalServiceType)}, []string{cluster.ID, "same", "other", "LoadBalancer"})
	expectEqual(t, "endpoints", entities.Hosts(same.Endpoints), []string{"2001:db8::1", "203.0.113.7"})
	expectEqual(t, "API endpoints", same.APIEndpoints[0].String(), addressesOf(q.box, q.box.Controllers()[:1])[0]+":6444")
	kubectl(t, same.Kubeconfig, "get", "namespaces")
}

func TestK5_TheKubeconfigTravels(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Workers: 1})
	controllers := q.box.Controllers()
	endpoints := slices.Concat(addressesOf(q.box, q.box.Workers()), q.box.Endpoints())
	q.Setenv("METROPOLIS_ENDPOINTS=" + strings.Join(endpoints, ","))
	q.Up()
	kubeconfig := stacktest.StackOutput[entities.K8sCluster](q.Stack, "cluster").Kubeconfig
	for _, local := range []string{"insecure", q.box.ConfigDir(), "exec"} {
		if strings.Contains(kubeconfig, `"`+local) || strings.Contains(kubeconfig, " "+local) {
			t.Errorf("the kubeconfig holds %q", local)
		}
	}
	expectEqual(t, "the current context", strings.TrimSpace(kubectl(t, kubeconfig, "config", "current-context")), "prod-"+controllers[0])
	for _, id := range controllers {
		kubectl(t, kubeconfig, "get", "namespaces", "--context=prod-"+id)
	}

	// Someone else runs it, with the credentials in another folder and another way in.
	elsewhere := filepath.Join(t.TempDir(), "metroctl")
	must(t, os.CopyFS(elsewhere, os.DirFS(q.box.ConfigDir())))
	q.Setenv("METROPOLIS_CONFIG_DIR="+elsewhere, "METROPOLIS_ENDPOINTS="+endpoints[len(endpoints)-1])
	q.Run("up", "--skip-preview", "--expect-no-changes")
	expectEqual(t, "the kubeconfig of a second operator", stacktest.StackOutput[entities.K8sCluster](q.Stack, "cluster").Kubeconfig, kubeconfig)

	must(t, q.box.MoveLeader(controllers[2]))
	must(t, q.box.Silence(controllers[0]))
	q.Setenv("METROPOLIS_ENDPOINTS=" + strings.Join(endpoints, ","))
	q.Up()
	kubeconfig = stacktest.StackOutput[entities.K8sCluster](q.Stack, "cluster").Kubeconfig
	expectEqual(t, "the context once the first controller is silent", strings.TrimSpace(kubectl(t, kubeconfig, "config", "current-context")), "prod-"+controllers[1])
}
