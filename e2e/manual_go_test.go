//go:build unix

package e2e_test

import (
	"os"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox"
	"github.com/metrostate-io/metrostate/units/dns"
	"github.com/metrostate-io/metrostate/units/metropolis"
)

func walkGo(t *testing.T, m *manual) {
	m.next("go").expectIn("examples/go/main.go") // Its own test deploys it.
	for _, span := range m.pages["docs/go.md"].spans {
		if span.t = t; strings.Contains(span.text, "(") {
			span.expectIn("e2e/manual_go_test.go")
		}
	}

	var boxes [3]*sandbox.Sandbox
	for i := range boxes {
		boxes[i] = stacktest.Sandbox(t, sandbox.Options{Workers: 1, Pending: 1, Zone: "example.com"})
	}
	box := boxes[0]
	s := stacktest.New(t, append(box.Env(), "TSIG_SECRET="+boxes[1].DNS().KeySecret())...)
	s.Run("config", "set", "--secret", "tsig", "--", box.DNS().KeySecret())
	must(t, os.WriteFile(inHome(s, "tsig.key"), []byte(boxes[2].DNS().KeySecret()+"\n"), 0o600))
	stack := s.Inline(func(ctx *pulumi.Context) error { return manualTables(ctx, boxes) })
	result, err := stack.Up(t.Context())
	must(t, err)

	for _, other := range boxes {
		expectEqual(t, "the address", testenv.Lookup(t, other.DNS().Addr(), "www.example.com", "A"), []string{"192.0.2.1"})
	}
	node, _ := box.Node(box.PendingNodes()[0])
	expectEqual(t, "the new node's labels", node.Labels, map[string]string{"rack": "7"})
	expectEqual(t, "the outputs", []any{result.Outputs["ids"].Value, result.Outputs["count"].Value, result.Outputs["name"].Value, result.Outputs["kubeconfig"].Secret},
		[]any{[]any{node.ID}, 1.0, "www.example.com", true})
}

// manualTables uses every expression in the tables of docs/go.md. Each sandbox's DNS key is given in another way.
func manualTables(ctx *pulumi.Context, boxes [3]*sandbox.Sandbox) error {
	ids, labels := boxes[0].PendingNodes(), map[string]string{"rack": "7"}
	prod, err := metropolis.NewExistingCluster(ctx, "prod", nil)
	if err != nil {
		return err
	}
	rack, err := metropolis.NewNodeApproval(ctx, "rack", &metropolis.NodeApprovalArgs{Cluster: prod.Cluster, NodeIDs: pulumi.ToStringArray(ids)})
	if err != nil {
		return err
	}
	workers, err := metropolis.NewNodeSelector(ctx, "workers", &metropolis.NodeSelectorArgs{Cluster: rack.Cluster, Roles: pulumix.Val([]entities.Role{entities.KubernetesWorker})})
	if err != nil {
		return err
	}
	_, err = metropolis.NewNodePool(ctx, "pool", &metropolis.NodePoolArgs{
		Cluster: rack.Cluster, Nodes: contract.Concat(rack.Nodes, workers.Nodes), Labels: pulumi.ToStringMap(labels),
	})
	if err != nil {
		return err
	}

	var zones [3]*dns.RFC2136
	for i, secret := range []pulumix.Input[string]{config.RequireSecret(ctx, "tsig"), contract.Env("TSIG_SECRET"), contract.File("~/tsig.key")} {
		server := boxes[i].DNS()
		zones[i], err = dns.NewRFC2136(ctx, "zone-"+"abc"[i:i+1], &dns.RFC2136Args{
			Server: pulumi.String(server.Addr()), Zone: pulumi.String("example.com"), KeyName: pulumi.String(server.KeyName()), KeySecret: secret,
		})
		if err != nil {
			return err
		}
	}
	a, b := zones[0], zones[1]
	endpoint, err := entities.ParseL3Endpoint("192.0.2.1")
	if err != nil {
		return err
	}
	value := []entities.L3Endpoint{endpoint}
	www, err := dns.NewRecordSet(ctx, "www", &dns.RecordSetArgs{
		FQDN: pulumi.String("www.example.com"), TTL: pulumi.Int(60), PatchMode: pulumix.Val(entities.Replace), L3Endpoints: contract.Known(value),
		DNSProviders: contract.Concat(contract.List(a.DNSProvider, b.DNSProvider), contract.List(zones[2].DNSProvider)),
	})
	if err != nil {
		return err
	}

	output := pulumix.Apply(www.L3Endpoints, func(all []entities.L3Endpoint) string { return strings.Join(entities.Hosts(all), ",") })
	kubeconfig := contract.Field(rack.K8sCluster, func(c *entities.K8sCluster) *string { return &c.Kubeconfig })
	ctx.Export("name", contract.From(output))
	ctx.Export("kubeconfig", pulumix.Cast[pulumi.StringOutput](kubeconfig))
	ctx.Export("ids", contract.Each(rack.Nodes, func(n *entities.Node) *string { return &n.ID }))
	ctx.Export("count", contract.Derive(func(r *contract.Reader) (int, error) { return len(contract.Get(r, rack.Nodes)), nil }))
	return nil
}
