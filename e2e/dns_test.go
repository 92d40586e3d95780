package e2e_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	miekg "github.com/miekg/dns"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox"
)

func TestD1_NoAnswerIsNotNoNodes(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{})
	q.Up()
	published := q.lookup(nodesName, "A")
	q.expectNoWrites(func() {
		q.box.BreakGetNodes(1, 2)
		must(t, q.box.MoveLeader(""))
		q.Run("up", "--skip-preview", "--expect-no-changes")

		q.box.BreakGetNodes(1, sandbox.Always)
		q.Fail("up", "--skip-preview").Has("nodes")
		q.box.BreakGetNodes(0, 0)

		for _, id := range q.box.Controllers() {
			must(t, q.box.SetAddress(id, ""))
			q.Fail("up", "--skip-preview").Has("address")
		}
	})
	expectEqual(t, "addresses", q.lookup(nodesName, "A"), published)
}

func TestAPublishedNameKeepsItsVisibility(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Workers: 1})
	q.Up()
	must(t, q.box.SetAddress(q.box.Workers()[0], "203.0.113.7"))
	q.Up().Has("stays with its internal endpoints")
	expectEqual(t, "addresses", q.lookup(nodesName, "A"), addressesOf(q.box, q.box.Controllers()))
	expectEqual(t, "visibility", stacktest.StackOutput[entities.K8sCluster](q.Stack, "cluster").Endpoints[0].Visibility, entities.Internal)

	q.edit(clusterArgs("{externalIps: [203.0.113.7]}")...)
	q.expectNoWrites(func() { q.Fail("up", "--skip-preview").Has("ilter") })

	q.edit("      apiFqdn:", "      endpointFilter: public\n      apiFqdn:")
	q.Up()
	expectEqual(t, "addresses", q.lookup(nodesName, "A"), []string{"203.0.113.7"})
}

// recordSet is a graph that publishes www with the given args.
func recordSet(args string) string {
	return `version: 1
units:
  zone:
    type: dns.rfc2136
    args: {server: "${env:SANDBOX_DNS_SERVER}", zone: "${env:SANDBOX_DNS_ZONE}", keyName: "${env:SANDBOX_TSIG_NAME}"}
    secrets: {keySecret: "${env:SANDBOX_TSIG_SECRET}"}
  www:
    type: dns.record-set
    args: {fqdn: "www.${env:SANDBOX_DNS_ZONE}", ` + args + `}
    inputs: {dnsProviders: zone.dnsProvider}
`
}

func TestD2_OnlyTouchWhatIsOurs(t *testing.T) {
	t.Parallel()
	bind := testenv.StartBIND(t, "example.test")
	lookup := func(recordType string) []string { return testenv.Lookup(t, bind.Addr, "www.example.test", recordType) }
	bind.Add(t, "www 300 A 192.0.2.1\nwww 300 TXT \"theirs\"\nwww 300 MX 10 mail.other.test.")
	s := stacktest.New(t, dnsEnv(bind)...)
	s.Graph(recordSet("values: 203.0.113.1"))
	s.Fail("up", "--skip-preview").Has("www.example.test", "192.0.2.1")
	bind.Remove(t, "www 300 A 192.0.2.1")
	s.Up()

	// This stack has the very same project, stack and unit names, in another backend.
	twin := stacktest.New(t, dnsEnv(bind)...)
	twin.Graph(recordSet("values: 203.0.113.2"))
	twin.Fail("up", "--skip-preview").Has("www.example.test", "project/test")
	twin.Run("destroy", "--skip-preview")
	expectEqual(t, "addresses", lookup("A"), []string{"203.0.113.1"})

	s.Run("destroy", "--skip-preview")
	expectEqual(t, "what is left", slices.Concat(lookup("A"), lookup("TXT"), lookup("MX")), []string{`"theirs"`, "10 mail.other.test."})
}

func TestD3_AFailedReadIsNotAnEmptyZone(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{})
	q.Up()
	deployed := q.URNs()
	q.box.DNS().RefuseReads(true)
	q.expectNoWrites(func() {
		for _, command := range []string{"refresh", "up", "destroy"} {
			q.Fail(command, "--skip-preview").Has("REFUSED")
		}
		expectEqual(t, "the records' resource is kept", slices.ContainsFunc(q.URNs(), func(urn string) bool { return strings.Contains(urn, "dns:Records") }), true)
		q.box.DNS().RefuseReads(false)
		q.Up()
	})
	expectEqual(t, "resources", q.URNs(), deployed)
}

func TestD4_D5_D6_OneNameThroughItsLife(t *testing.T) {
	for backend, start := range map[string]func(*testing.T) testenv.NameServer{
		"BIND": func(t *testing.T) testenv.NameServer { return testenv.StartBIND(t, "example.test") },
		"sandbox": func(t *testing.T) testenv.NameServer {
			server := stacktest.Sandbox(t, sandbox.Options{Zone: "example.test"}).DNS()
			return testenv.NameServer{Addr: server.Addr(), Zone: server.Zone(), KeyName: server.KeyName(), KeySecret: server.KeySecret()}
		},
	} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			const name = "www.example.test"
			lookup := func(recordType string) []string { return testenv.Lookup(t, server.Addr, name, recordType) }
			s := stacktest.New(t, dnsEnv(server)...)
			const values = `values: [203.0.113.3, 203.0.113.1, %s, "2001:0DB8:0:0:0:0:0:2", "2001:db8::1"]`
			s.Graph(recordSet(fmt.Sprintf(values, "203.0.113.2")))
			s.Up()
			expectEqual(t, "D4: addresses", slices.Concat(lookup("A"), lookup("AAAA")), []string{"203.0.113.1", "203.0.113.2", "203.0.113.3", "2001:db8::1", "2001:db8::2"})
			s.ExpectClean() // D5

			stop := resolveThroughout(t, server.Addr, name)
			s.Graph(recordSet(fmt.Sprintf(values, "203.0.113.9") + ", ttl: 77"))
			s.Up()
			expectEqual(t, "D4: addresses after a swap", lookup("A"), []string{"203.0.113.1", "203.0.113.3", "203.0.113.9"})
			expectEqual(t, "D6: TTL", testenv.LookupTTL(t, server.Addr, name, "AAAA"), 77)
			s.Graph(recordSet("values: Other.Example.Test."))
			s.Up()
			stop()
			expectEqual(t, "D6: the alias", lookup("CNAME"), []string{"other.example.test."})

			s.Graph(recordSet("values: mail.other.test, priority: 0"))
			s.Up()
			expectEqual(t, "the mail server", slices.Concat(lookup("MX"), lookup("CNAME")), []string{"0 mail.other.test."})
		})
	}
}

// resolveThroughout asks for a name over and over, and fails the test if an answer is ever empty.
func resolveThroughout(t *testing.T, server, name string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var asking sync.WaitGroup
	asking.Go(func() {
		for ctx.Err() == nil {
			if reply, err := miekg.Exchange(new(miekg.Msg).SetQuestion(name+".", miekg.TypeA), server); err == nil && len(reply.Answer) == 0 {
				t.Errorf("D6: %s did not resolve:\n%v", name, reply)
			}
			time.Sleep(2 * time.Millisecond)
		}
	})
	stop = func() { cancel(); asking.Wait() }
	t.Cleanup(stop)
	return stop
}

func TestEndpointUnitsFeedARecordSet(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{})
	q.Graph(recordSet("patchMode: replace"), "inputs: {dnsProviders: zone.dnsProvider}\n",
		`inputs: {dnsProviders: zone.dnsProvider, l3Endpoints: private.l3Endpoints, l4Endpoints: private.l4Endpoints}
  one: {type: network.l3-endpoint, args: {endpoint: 203.0.113.1, visibility: external}}
  two: {type: network.l3-endpoint, args: {endpoint: 203.0.113.2}}
  three: {type: network.l4-endpoint, args: {endpoint: "udp://10.0.0.3:53"}}
  private:
    type: network.endpoint-filter
    args: {endpointFilter: external}
    inputs: {l3Endpoints: [one.endpoint, two.endpoint], l4Endpoints: three.endpoint}
outputs: {services: www.l4Endpoints}
`)
	q.Up()
	expectEqual(t, "addresses", q.lookup("www.sandbox.test", "A"), []string{"10.0.0.3", "203.0.113.1"})
	host := entities.L3Endpoint{Type: entities.Hostname, Hostname: "www.sandbox.test", Visibility: entities.External}
	expectEqual(t, "services", stacktest.StackOutput[[]entities.L4Endpoint](q.Stack, "services"), []entities.L4Endpoint{host.WithPort(53, entities.UDP)})
}

func TestANameMovesToAnotherServer(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{})
	q.Up()
	q.edit("fqdn: nodes.", "fqdn: hosts.")
	q.box.DNS().RefuseWrites(true)
	q.Fail("up", "--skip-preview")
	q.box.DNS().RefuseWrites(false)

	bind := testenv.StartBIND(t, "sandbox.test")
	q.Setenv("BIND="+bind.Addr, "BIND_KEY="+bind.KeyName, "BIND_SECRET="+bind.KeySecret)
	q.edit("SANDBOX_DNS_SERVER", "BIND", "SANDBOX_TSIG_NAME", "BIND_KEY", "SANDBOX_TSIG_SECRET", "BIND_SECRET")
	q.Up()
	expectEqual(t, "names at the old server", q.box.DNS().Names(), nil)
	expectEqual(t, "addresses at the new one", testenv.Lookup(t, bind.Addr, nodesName, "A"), addressesOf(q.box, nil))
}

func TestNamesOfAKilledFirstUpdateAreRecognised(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{})
	q.Up()
	// A kill between the write and the checkpoint leaves the names in the zone, and their resource out of the state.
	records := q.URNs()[slices.IndexFunc(q.URNs(), func(urn string) bool { return strings.Contains(urn, "dns:Records") })]
	q.Run("state", "delete", records, "--yes")
	q.expectNoWrites(func() { q.Run("up") })
	q.Run("destroy", "--skip-preview")
	expectEqual(t, "names", q.box.DNS().Names(), nil)
}

func TestAPreviewShowsWhatHappensToEveryName(t *testing.T) {
	q := newQuickstart(t, sandbox.Options{Pending: 1})
	q.edit(listedNodes, "nodeIds: []")
	q.Up()
	q.edit("fqdn: nodes.", "fqdn: hosts.", "      apiFqdn: api.${env:SANDBOX_DNS_ZONE}\n", "")
	q.Run("preview").Has("point hosts.sandbox.test", "remove "+nodesName, "remove "+apiName)

	q.edit("fqdn: nodes.", "fqdn: hosts.", "outputs:\n", `  twin:
    type: dns.record-set
    args: {fqdn: hosts.sandbox.test, type: TXT, values: a}
    inputs: {dnsProviders: zone.dnsProvider}
outputs:
`)
	q.Fail("preview").Has("both publish hosts.sandbox.test")

	q.edit(listedNodes, "nodeIds: []", "lb.$", "lb2.$")
	plan := q.Command(filepath.Join(stacktest.Bin(t), "metrostate"), "plan", "--detailed-exitcode")
	plan.Env = append(plan.Env, "PATH="+filepath.Dir(testenv.Program(t, "pulumi", "run `make tools`")))
	if output, _ := plan.CombinedOutput(); plan.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), "outputs") {
		t.Errorf("a plan that changes only an output exits with %d:\n%s", plan.ProcessState.ExitCode(), output)
	}
}
