package e2e_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/providers/upstream"
	"github.com/metrostate-io/metrostate/providers/upstream/upstreamtest"
)

const addonExistingCluster = `
version: 1
units:
  prod:
    type: k8s.existing-cluster
    secrets: {kubeconfig: "${env:CLUSTER}"}
`

// The stack has no Kubernetes plugin, which CRDs do not need.
func TestL10_CRDsHoldOtherPeoplesData(t *testing.T) {
	t.Parallel()
	c, ours := addonStartCluster(t, false), upstream.GatewayAPI.Version
	stack := stacktest.New(t, "CLUSTER="+c.kubeconfig, "SOURCE="+upstreamtest.Download(t, upstream.GatewayAPI).Dir)
	const graph = addonExistingCluster + `
  crds:
    type: k8s.gateway-api
    args: {source: "${env:SOURCE}"}
    inputs: {k8sCluster: prod.k8sCluster}
`
	const routes, theirs = addonCRDs + "httproutes.gateway.networking.k8s.io", addonGateways + "namespaces/default/httproutes/theirs"
	const version, channel = "gateway.networking.k8s.io/bundle-version", "gateway.networking.k8s.io/channel"
	relabel := func(to, in string) {
		c.do(http.MethodPatch, routes, fmt.Sprintf(`{"metadata": {"annotations": {%q: %q, %q: %q, "team": "theirs"}}}`, version, to, channel, in))
	}
	expect := func(want string) {
		t.Helper()
		marks := c.read(routes).at("metadata", "annotations")
		if got := fmt.Sprint(marks.at(version), marks.at(channel), marks.at("team")); got != want+" theirs" {
			t.Errorf("the CRD is marked %s, want %s", got, want)
		}
	}
	stack.Graph(graph)
	stack.Up()
	c.do(http.MethodPost, addonGateways+"namespaces/default/httproutes", `{"apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute", "metadata": {"name": "theirs"}, "spec": {}}`)
	before := c.uids(routes, theirs)

	// Under a new name, the unit meets CRDs that are newer than its own.
	relabel("v1.99.0", "experimental")
	stack.Graph(graph, "crds:", "api:")
	stack.Up().Has("stays at v1.99.0 (experimental), which covers " + ours)
	expect("v1.99.0 experimental")

	relabel("v1.2.0", "experimental")
	stack.Fail("up", "--skip-preview").Has("v1.2.0 (experimental)", ours+" (standard)", "channel: experimental", "replaceVersion: v1.2.0")
	expect("v1.2.0 experimental")
	stack.Graph(graph, "crds:", "api:", "args: {", "args: {replaceVersion: v1.2.0, ")
	stack.Up()
	expect(ours + " standard")

	relabel("v1.3.0", "standard")
	stack.Up().Has("from v1.3.0 (standard) to " + ours)
	expect(ours + " standard")

	stack.Run("destroy", "--skip-preview")
	if after := c.uids(routes, theirs); after != before {
		t.Errorf("%s\nbecame\n%s", before, after)
	}

	// K6: without its wire, a unit does not fall back to another cluster.
	stack.Graph(graph, "    inputs: {k8sCluster: prod.k8sCluster}\n", "")
	stack.Fail("preview").Has("k8sCluster", "is required")
}
