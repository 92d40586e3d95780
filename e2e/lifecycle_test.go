package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/sandbox"
	"github.com/metrostate-io/metrostate/units/dns"
	"github.com/metrostate-io/metrostate/units/k8s"
	"github.com/metrostate-io/metrostate/units/metropolis"
)

// goQuickstart is the quickstart in Go, with the values that a test varies.
type goQuickstart struct {
	endpoints, nodeIDs pulumi.StringArray
	domain             pulumi.StringInput
}

func (q *quickstart) inGo() goQuickstart {
	return goQuickstart{pulumi.ToStringArray(q.box.Endpoints()), pulumi.ToStringArray(q.box.PendingNodes()), pulumi.String("sandbox.test")}
}

func (q *quickstart) register(ctx *pulumi.Context, g goQuickstart, opts ...pulumi.ResourceOption) error {
	prod, err := metropolis.NewExistingCluster(ctx, "prod", &metropolis.ExistingClusterArgs{Endpoints: g.endpoints}, opts...)
	if err != nil {
		return err
	}
	rack, err := metropolis.NewNodeApproval(ctx, "rack-7", &metropolis.NodeApprovalArgs{Cluster: prod.Cluster, NodeIDs: g.nodeIDs}, opts...)
	if err != nil {
		return err
	}
	zone, err := dns.NewRFC2136(ctx, "zone", &dns.RFC2136Args{
		Server: pulumi.String(q.box.DNS().Addr()), Zone: g.domain.ToStringOutput(),
		KeyName: pulumi.String(q.box.DNS().KeyName()), KeySecret: pulumi.String(q.box.DNS().KeySecret()),
	}, opts...)
	if err != nil {
		return err
	}
	names, err := k8s.NewClusterDNS(ctx, "names", &k8s.ClusterDNSArgs{
		K8sCluster: rack.K8sCluster, DNSProviders: contract.List(zone.DNSProvider), FQDN: pulumi.Sprintf("nodes.%s", g.domain),
	}, opts...)
	if err == nil {
		ctx.Export("cluster", names.K8sCluster)
	}
	return err
}

func TestL1_SettingsAreNotIdentity(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 1})
	q.edit(clusterArgs("{endpoints: " + q.box.Endpoints()[0] + "}")...)
	q.Up()
	file := func(name string) string { return `"${file:` + filepath.Join(q.box.ConfigDir(), name) + `}"` }
	q.edit(append(clusterArgs(fmt.Sprintf("{endpoints: [%s]}\n    secrets: {ownerKey: %s, ownerCertificate: %s}",
		strings.Join(q.box.Endpoints(), ", "), file("owner-key.pem"), file("owner.pem"))),
		listedNodes, listedNodes+"\n      timeout: 1h")...)
	must(t, q.box.DNS().RotateKey())
	q.Setenv(q.box.Env()...)
	q.Setenv("SANDBOX_DNS_SERVER=" + strings.Replace(q.box.DNS().Addr(), "127.0.0.1", "localhost", 1))
	q.InstallPlugin("resource", "metrostate", "9.0.0", filepath.Join(stacktest.Bin(t), "pulumi-resource-metrostate"))
	q.expectNoWrites(func() { q.Up().Has("3 updated").Lacks("replace", "created", "deleted") })
	q.expectAllNodesInDNS()
	q.ExpectClean()
}

func TestL1_AnExplicitProviderIsNotIdentity(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 1})
	up := func(version string) map[string]int {
		q.InstallPlugin("resource", "metrostate", version, filepath.Join(stacktest.Bin(t), "pulumi-resource-metrostate"))
		stack := q.Inline(func(ctx *pulumi.Context) error {
			var provider pulumi.ProviderResourceState
			settings := pulumi.Map{"version": pulumi.String(version)}
			if err := ctx.RegisterResource("pulumi:providers:metrostate", "explicit", settings, &provider); err != nil {
				return err
			}
			return q.register(ctx, q.inGo(), pulumi.Providers(&provider))
		})
		result, err := stack.Up(t.Context())
		must(t, err)
		return *result.Summary.ResourceChanges
	}
	up("0.0.1")
	q.expectNoWrites(func() {
		changes := up("0.0.2")
		expectEqual(t, "replacements, creations and deletions", changes["replace"]+changes["create"]+changes["delete"], 0)
	})
	q.expectAllNodesInDNS()
}

func TestL2_UnknownIsNotEmpty(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 1})
	given := q.inGo()
	stack := q.Inline(func(ctx *pulumi.Context) error { return q.register(ctx, given) })
	unknown := pulumi.UnsafeUnknownOutput(nil).ApplyT(func(any) string { return "" }).(pulumi.StringOutput)
	preview := func(wanted string, change func()) {
		t.Helper()
		given = q.inGo()
		change()
		q.expectNoWrites(func() {
			result, err := stack.Preview(t.Context(), optpreview.Diff())
			must(t, err)
			if summary := fmt.Sprint(result.ChangeSummary); summary != wanted {
				t.Errorf("the preview proposes %s, want %s:\n%s", summary, wanted, result.StdOut)
			}
		})
	}

	preview("map[create:8]", func() { given = goQuickstart{pulumi.StringArray{unknown}, pulumi.StringArray{unknown}, unknown} })
	expectEqual(t, "calls to a cluster whose address is unknown", len(q.box.Calls()), 0)
	given = q.inGo()
	_, err := stack.Up(t.Context())
	must(t, err)
	preview("map[same:5 update:3]", func() { given.endpoints = pulumi.StringArray{unknown} })
	preview("map[same:6 update:2]", func() { given.nodeIDs = append(given.nodeIDs, unknown) })
	preview("map[same:7 update:1]", func() { given.domain = unknown })
}

func TestL3_UnreachableIsNotGone(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 1})
	q.Up()
	deployed := q.URNs()
	q.box.Stop()
	q.Fail("refresh", "--skip-preview").Has(q.box.Endpoints()...)
	q.Graph("version: 1\nunits:\n  prod: {type: metropolis.existing-cluster}\n")
	q.Fail("up", "--skip-preview").Has(q.box.Endpoints()...).Has(`"prod"`).Lacks("panic")
	expectEqual(t, "resources", q.URNs(), deployed)
	q.box.Resume()
	q.edit()
	q.expectNoWrites(func() { q.Run("up", "--skip-preview", "--expect-no-changes") })
	q.expectAllNodesInDNS()
}

// These units keep nothing in the cluster, so its death asks for no opt-in. That of the name server does.
func TestL4_ADeadClusterCanBeLetGo(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 1})
	q.Up()
	q.box.Stop()
	q.Run("destroy", "--skip-preview")
	expectEqual(t, "names", q.box.DNS().Names(), nil)

	q.box.Resume()
	q.Up()
	must(t, q.box.Close())
	q.Fail("destroy", "--skip-preview").Has("METROSTATE_ABANDON=sandbox.test")
	q.Setenv("METROSTATE_ABANDON=sandbox.test")
	q.Run("destroy", "--skip-preview").Has("forgotten and not removed")
	expectEqual(t, "resources", q.URNs(), nil)
}

func TestL5_DNSDriftIsSeenAndRepaired(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{})
	q.Up()
	lost := q.lookup(apiName, "A")[0]
	must(t, q.box.DNS().Add("nodes 300 A 192.0.2.9"))
	must(t, q.box.DNS().Remove("api 300 A "+lost))
	q.expectNoWrites(func() {
		q.Run("refresh", "--skip-preview", "--diff").Has("1 updated", "remove A 192.0.2.9", "add A "+lost)
	})
	q.Up()
	q.expectAllNodesInDNS()
	expectEqual(t, "API addresses", q.lookup(apiName, "A"), addressesOf(q.box, nil))
	q.ExpectClean()
}

func TestL7_ARenameDeletesNoName(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 1})
	q.Up()
	rename := []string{"  names:\n", "  titles:\n", "names.k8sCluster", "titles.k8sCluster"}
	q.edit(rename...)
	q.expectNoWrites(func() { q.Fail("up", "--skip-preview", "--continue-on-error").Has("renamedFrom", "still wants it") })

	rename[1] += "    renamedFrom: names\n"
	q.edit(append(rename, "rack-7", "rack-8", "\n  zone:", "\n  our-zone:", "zone.dnsProvider", "our-zone.dnsProvider")...)
	q.Up()
	q.expectAllNodesInDNS()
	expectEqual(t, "the node of the renamed approval", stateOf(q.box, q.box.PendingNodes()[0]), "UP")
	q.ExpectClean()

	records := q.URNs()[slices.IndexFunc(q.URNs(), func(urn string) bool { return strings.Contains(urn, "dns:Records") })]
	q.Run("up", "--skip-preview", "--replace", records).Has("replaced")
	q.expectAllNodesInDNS()
	q.Run("destroy", "--skip-preview")
	expectEqual(t, "names", q.box.DNS().Names(), nil)
}

func TestL7_ANewParentDeletesNoName(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{})
	var move []pulumi.ResourceOption
	stack := q.Inline(func(ctx *pulumi.Context) error {
		if move == nil {
			return q.register(ctx, q.inGo())
		}
		var site pulumi.ResourceState
		if err := ctx.RegisterComponentResource("test:index:Site", "site", &site); err != nil {
			return err
		}
		return q.register(ctx, q.inGo(), append(move, pulumi.Parent(&site))...)
	})
	_, err := stack.Up(t.Context())
	must(t, err)
	move = []pulumi.ResourceOption{}
	q.expectNoWrites(func() {
		if _, err := stack.Up(t.Context()); err == nil || !strings.Contains(err.Error(), "alias") {
			t.Errorf("want a refusal that points to aliases, got %v", err)
		}
	})
	q.expectAllNodesInDNS()
}

func TestK2_TheSameRouteToANewCluster(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 1})
	q.Up()
	oldCredentials := filepath.Join(t.TempDir(), "old")
	must(t, os.CopyFS(oldCredentials, os.DirFS(q.box.ConfigDir())))
	oldID := stacktest.StackOutput[entities.K8sCluster](q.Stack, "cluster").ID
	must(t, q.box.Rebuild(t.Context()))
	q.Setenv(q.box.Env()...)

	var refusal string
	q.expectNoWrites(func() {
		q.Setenv("METROPOLIS_CONFIG_DIR=" + oldCredentials)
		q.Fail("up", "--skip-preview").Has("different cluster")
		q.Setenv(q.box.Env()...)
		q.Fail("refresh", "--skip-preview").Has("different cluster")
		refusal = q.Fail("up", "--skip-preview").Has("different cluster", "caFingerprint: ").Text
	})
	// The names remember their cluster too, so neither a targeted update nor a new name for the unit moves them.
	dnsWrites := q.box.DNS().Writes()
	q.Fail("up", "--skip-preview", "--target", "**::names").Has("different cluster", "caFingerprint: ")
	q.edit("prod", "production", "rack-7.k8sCluster", "production.k8sCluster")
	q.Fail("preview").Has("different cluster", "caFingerprint: ")
	expectEqual(t, "DNS writes", q.box.DNS().Writes(), dnsWrites)

	_, advice, _ := strings.Cut(refusal, "caFingerprint: ")
	q.edit(clusterArgs(`{caFingerprint: "` + advice[:len("sha256:")+64] + `"}`)...)
	q.Up().Has("approve node "+q.box.PendingNodes()[0], "moves from the cluster")
	expectEqual(t, "the new cluster's node", stateOf(q.box, q.box.PendingNodes()[0]), "UP")
	if stacktest.StackOutput[entities.K8sCluster](q.Stack, "cluster").ID == oldID {
		t.Error("the stack still exports the old cluster")
	}
}

func TestK2_NothingDownstreamOfAnotherClusterWrites(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Workers: 1, Pending: 1})
	q.graph = q.graph[:strings.Index(q.graph, "  names:")] + `
  pick: {type: metropolis.node-selector, inputs: {cluster: prod.cluster}}
  tags: {type: metropolis.node-pool, args: {labels: {zone: a}}, inputs: {cluster: prod.cluster, nodes: pick.nodes}}
  picked: {type: dns.record-set, args: {fqdn: picked.sandbox.test}, inputs: {dnsProviders: zone.dnsProvider, l3Endpoints: pick.endpoints}}
  hosts: {type: dns.record-set, args: {fqdn: hosts.sandbox.test}, inputs: {dnsProviders: zone.dnsProvider, l3Endpoints: prod.endpoints}}
  api: {type: dns.record-set, args: {fqdn: api.sandbox.test}, inputs: {dnsProviders: zone.dnsProvider, l4Endpoints: prod.apiEndpoints}}
`
	q.graph = strings.Replace(q.graph, listedNodes, "nodeIds: ${env:JOINING}", 1)
	q.edit()
	production := append(q.box.Env(), "JOINING="+q.box.Workers()[0])
	q.Setenv(production...)
	q.Up()

	staging := stacktest.Sandbox(t, sandbox.Options{Controllers: 1, Workers: 1, Pending: 1})
	strayShell := slices.DeleteFunc(staging.Env(), func(pair string) bool { return !strings.HasPrefix(pair, "METROPOLIS_") })
	q.Setenv(append(strayShell, "JOINING="+staging.PendingNodes()[0])...)
	refused := func(args ...string) {
		t.Helper()
		q.expectNoWrites(func() {
			q.Fail(append([]string{"up", "--skip-preview"}, args...)...).Has("different cluster", "caFingerprint: sha256:")
		})
		if writes := staging.Writes(); len(writes) > 0 {
			t.Fatalf("with %v, the other cluster got %v", args, writes)
		}
	}
	refused("--continue-on-error")
	refused("--exclude", "**::prod")
	q.edit("prod", "production")
	refused()
	refused() // The refused run has left the new name in the state.

	// The new name is free to stand for the same cluster.
	q.Setenv(production...)
	q.expectNoWrites(func() { q.Up() })
	q.Graph("version: 1\nunits:\n  other:\n    type: metropolis.ownership\n    secrets: {ownerKey: '${file:" + filepath.Join(staging.ConfigDir(), "owner-key.pem") + "}'}\n")
	q.Setenv(strayShell...)
	q.expectNoWrites(func() { q.Fail("up", "--skip-preview").Has("different cluster", "caFingerprint: sha256:") })
}

func TestK2_ARenameDoesNotSwapTwoClustersOfOneStack(t *testing.T) {
	t.Parallel()
	prod, staging := stacktest.Sandbox(t, sandbox.Options{}), stacktest.Sandbox(t, sandbox.Options{Workers: 1})
	s := stacktest.New(t, prod.Env()...)
	// A secret arg makes the saved cluster secret, and it must still be recognised.
	s.Run("config", "set", "--secret", "endpoint", prod.Endpoints()[0])
	graph := fmt.Sprintf(`version: 1
units:
  staging: {type: metropolis.existing-cluster, args: {endpoints: %q, proxy: %q, configDir: %q}}
  first: {type: metropolis.existing-cluster, args: {endpoints: "${config:endpoint}"}}
`, staging.Endpoints()[0], staging.Proxy(), staging.ConfigDir())
	s.Graph(graph)
	s.Up()
	s.Run("up", "--skip-preview", "--expect-no-changes")

	s.Setenv(staging.Env()...)
	s.Graph(graph, "first: {", "second: {")
	s.Fail("up", "--skip-preview").Has("several clusters", "renamedFrom")
	s.Graph(graph, "first: {", "third: {renamedFrom: first, ")
	s.Fail("up", "--skip-preview").Has("different cluster")
	s.Setenv(prod.Env()...)
	s.Up()
}

func TestG5_AcceptedMeansApplied(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 1})
	q.edit("apiFqdn: api.${env:SANDBOX_DNS_ZONE}", "apiPatchMode: replace\n      endpointFiltre: [public]")
	wanted := []string{"graph.yaml:", `"names"`, "endpointFiltre", `"endpointFilter"`, "apiPatchMode", "no effect without apiFqdn"}
	q.expectNoWrites(func() { q.Fail("up", "--skip-preview").Has(wanted...) })
	output, err := q.Command(filepath.Join(stacktest.Bin(t), "metrostate"), "validate").CombinedOutput()
	for _, text := range wanted {
		if err == nil || !strings.Contains(string(output), text) {
			t.Errorf("validate ended with %v, and should name %s:\n%s", err, text, output)
		}
	}
}
