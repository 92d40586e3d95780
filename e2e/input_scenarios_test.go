package e2e_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox"
	"github.com/metrostate-io/metrostate/units/k8saddons"
)

func TestD1_D5_L4_L5_RolesLabelsAndNamesInOneStack(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{Workers: 1})
	w := r.box.Workers()[0]
	const name = "www.sandbox.test"
	graph := func(values, picked string) {
		r.Graph(recordSet(values)+strings.Join([]string{
			"  prod: {type: metropolis.existing-cluster}",
			fleetOn("pool", "node-pool", "roles: [KubernetesWorker], labels: {zone: a}", w),
			fleetUnit("picked", "node-selector", picked, "cluster: pool.cluster"),
		}, "\n"), "zone.dnsProvider}", "zone.dnsProvider, l3Endpoints: picked.endpoints}")
	}
	expectPublished := func() {
		t.Helper()
		expectEqual(t, "addresses", testenv.Lookup(t, r.box.DNS().Addr(), name, "A"), []string{r.node(w).Address})
	}
	graph(`values: "2001:0DB8:0:0:0:0:0:1"`, "nodeIds: "+w)
	r.Up()
	writes := r.box.DNS().Writes()
	r.Up()
	expectEqual(t, "D5: DNS writes of a second update", r.box.DNS().Writes(), writes)

	// L5: one refresh shows all three.
	r.must(r.box.SetRoles(w, sandbox.Roles{}))
	r.must(r.box.SetLabel(w, "zone", "b"))
	r.must(r.box.DNS().Add("www 300 A 192.0.2.9"))
	r.Run("refresh", "--skip-preview", "--diff").Has("make node "+w+" a Kubernetes worker", "set zone=a", "remove A 192.0.2.9")
	r.Up()
	r.expectRoles(fleetWorker, w)
	r.expectLabels(w, "zone:a")
	expectPublished()
	r.ExpectClean()

	// D1: a selector that finds nothing is no decision to empty the name.
	graph("", "labels: {zone: none}")
	r.Fail("up", "--skip-preview").Has(name+" would point at nothing", "its records are left as they are")
	expectPublished()

	// L4: the cluster is gone, and the zone is not.
	r.box.Stop()
	refusal := r.Fail("destroy", "--skip-preview").Text
	optIn := regexp.MustCompile(`METROSTATE_ABANDON=sha256:\w+`).FindString(refusal)
	if optIn == "" || strings.Count(refusal, optIn) != strings.Count(refusal, "METROSTATE_ABANDON=") {
		t.Fatalf("the refusal should name one opt-in:\n%s", refusal)
	}
	r.Setenv(optIn)
	r.Run("destroy", "--skip-preview")
	expectEqual(t, "names", r.box.DNS().Names(), nil)
	expectEqual(t, "resources", r.URNs(), nil)
}

func TestN1_NoMemberRestartsBesideOneOfUnknownHealth(t *testing.T) {
	// A new leader knows nothing of a silent node until this much time has passed.
	r := newFleetRig(t, sandbox.Options{Timing: sandbox.Timing{HeartbeatTimeout: time.Hour}})
	quiet, next := r.followers()[0], r.followers()[1]
	r.units(fleetOn("os", "os-update", fleetUpdateArgs("timeout: 2s"), r.box.Leader()))
	r.must(r.box.SetHeartbeats(quiet, false))
	r.must(r.box.MoveLeader(next))
	r.Fail("up", "--skip-preview").Has("no member restarts while the member " + quiet + " is not healthy")
	expectEqual(t, "restarts", r.written("Reboot"), nil)
}

func TestL8_N2_TheWantedVersionWithoutARestartIsNotDone(t *testing.T) {
	r := newFleetRig(t, sandbox.Options{Workers: 2})
	w := r.box.Workers()
	r.units(fleetOn("os", "os-update", fleetUpdateArgs("timeout: 4s"), w...))
	r.must(r.box.SetUpdateBehaviour(w[0], sandbox.NeverRestarts))
	r.box.SetHooks(sandbox.Hooks{Before: func(call sandbox.Call) error {
		if call.Method != "Reboot" {
			return nil
		}
		return r.box.SetVersion(call.Node, fleetNewVersion)
	}})
	r.Fail("up", "--skip-preview").Has("node "+w[0], "wanted "+fleetNewVersion)
	expectEqual(t, "N2: the nodes asked to restart", slices.Compact(r.written("Reboot")), w[:1])
	r.Fail("preview", "--expect-no-changes").Has("restart node " + w[1])
}

func TestK1_APatchedAddressAndANewCredentialReplaceNothing(t *testing.T) {
	t.Parallel()
	c := addonStartCluster(t, true)
	c.play(c.kubelet()...)
	stack := addonStack(t, "CLUSTER="+c.kubeconfig)
	const graph = addonExistingCluster + `  patched:
    type: k8s.cluster-patch
    args: {apiEndpoints: "one.example.test:443"}
    inputs: {k8sCluster: prod.k8sCluster}
  app:
    type: k8s.workload
    args: {name: app, image: "example.test/app:1"}
    inputs: {k8sCluster: patched.k8sCluster}
`
	stack.Graph(graph)
	stack.Up()
	const deployment = "/apis/apps/v1/namespaces/app/deployments/app"
	before := c.uids(deployment)

	c.do(http.MethodPost, "/api/v1/namespaces/default/serviceaccounts", `{"metadata": {"name": "next"}}`)
	c.do(http.MethodPost, "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", `{"metadata": {"name": "next"},
		"roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}, "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "next"}]}`)
	token := c.do(http.MethodPost, "/api/v1/namespaces/default/serviceaccounts/next/token", "{}").get("status.token")
	stack.Setenv("CLUSTER=" + regexp.MustCompile(`"token": "\w+"`).ReplaceAllLiteralString(c.kubeconfig, `"token": "`+token+`"`))
	stack.Graph(graph, "one.example.test", "two.example.test")
	stack.Run("up").Has("~  pulumi:providers:kubernetes").Lacks("replace", "delete")
	expectEqual(t, "the deployment", c.uids(deployment), before)
}

func TestK3_AnAPITokenStaysSecret(t *testing.T) {
	t.Parallel()
	c := newCloudflareStack(t)
	token := c.api.Token()
	c.Run("config", "set", "--secret", "token", token)
	graph := func(values string) {
		c.Graph(cloudflareRecordSet(values)+"outputs: {zone: cf.dnsProvider}\n", "${env:TOKEN}", "${config:token}")
	}
	graph("values: 192.0.2.1")
	transcript := c.Run("up", "--skip-preview", "--diff").Text
	c.zone.Add(t, "www A 192.0.2.9")
	transcript += c.Run("refresh", "--skip-preview", "--diff").Text
	c.api.RotateToken()
	graph("values: 192.0.2.2")
	transcript += c.Fail("up", "--skip-preview", "--diff").Has("apiToken").Text
	c.ExpectNoSecrets(transcript+c.Run("stack", "export").Text, token)
}

func TestK6_AGoProgramWithoutTheWireHasNoFallback(t *testing.T) {
	t.Parallel()
	stack := stacktest.New(t, addonAmbient(t)).Inline(func(ctx *pulumi.Context) error {
		_, err := k8saddons.NewGatewayAPI(ctx, "crds", &k8saddons.GatewayAPIArgs{})
		return err
	})
	if _, err := stack.Up(t.Context()); !strings.Contains(fmt.Sprint(err), "k8sCluster: is required") {
		t.Errorf("got %v", err)
	}
}
