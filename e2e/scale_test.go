package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/sandbox"
)

func TestRecordSetsShareTheirReadsAndStillSeeDrift(t *testing.T) {
	t.Parallel()
	const names = 12
	c, graph := newCloudflareStack(t), cloudflareConnection
	for i := range names {
		graph += fmt.Sprintf("  n%[1]d: {type: dns.record-set, args: {fqdn: n%[1]d.example.test, values: 192.0.2.1}, inputs: {dnsProviders: cf.dnsProvider}}\n", i)
	}
	c.Graph(graph)
	c.Up()

	c.api.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		time.Sleep(300 * time.Millisecond)
		serve.ServeHTTP(w, r)
	})
	before := c.api.Requests()
	c.expectBatches(0, func() { c.Up() })
	if requests := c.api.Requests() - before; requests >= names {
		t.Errorf("an update with no change made %d requests for %d names", requests, names)
	}

	c.api.Intercept(nil)
	c.zone.Add(t, "n7.example.test. 300 IN A 192.0.2.2")
	c.expectBatches(1, func() { c.Up() })
	addresses, _ := c.zone.Lookup(t, "n7.example.test", "A")
	expectEqual(t, "addresses", addresses, []string{"192.0.2.1"})
}

func TestANameThatCannotBeReadFailsNoOther(t *testing.T) {
	t.Parallel()
	bind := testenv.StartBIND(t, "example.test")
	bind.Add(t, "away.example.test. 300 IN NS ns.other.test.")
	s := stacktest.New(t, "KEY="+bind.KeySecret)
	graph := fmt.Sprintf("version: 1\nunits:\n  zone: {type: dns.rfc2136, args: {server: %q, zone: example.test, keyName: %s}, secrets: {keySecret: \"${env:KEY}\"}}\n", bind.Addr, bind.KeyName)
	names := []string{"one", "two", "away", "three", "four"}
	for _, name := range names {
		graph += fmt.Sprintf("  %[1]s: {type: dns.record-set, args: {fqdn: www.%[1]s.example.test, values: 192.0.2.1}, inputs: {dnsProviders: zone.dnsProvider}}\n", name)
	}
	s.Graph(graph)
	s.Fail("up", "--skip-preview", "--continue-on-error").Has("away.example.test is delegated")
	for _, name := range names {
		if name != "away" {
			expectEqual(t, name, testenv.Lookup(t, bind.Addr, "www."+name+".example.test", "A"), []string{"192.0.2.1"})
		}
	}
}

func TestAGraphStoresNoNodeListThatNothingReads(t *testing.T) {
	t.Parallel()
	box := stacktest.Sandbox(t, sandbox.Options{Workers: 2})
	s := stacktest.New(t, box.Env()...)
	const graph = `version: 1
units:
  prod: {type: metropolis.existing-cluster}
  workers: {type: metropolis.node-selector, args: {roles: KubernetesWorker}, inputs: {cluster: prod.cluster}}
  pool: {type: metropolis.node-pool, args: {labels: {zone: a}}, inputs: {cluster: prod.cluster, nodes: workers.nodes}}
`
	worker, _ := box.Node(box.Workers()[0])
	copies := func() int { return strings.Count(s.Run("stack", "export").Text, `"`+worker.Address+`"`) }
	s.Graph(graph)
	s.Up()
	expectEqual(t, "copies of a worker's address", copies(), 1)
	s.Run("stack", "export", "--show-secrets").Lacks("client-key-data")

	s.Graph(graph + "outputs: {nodes: pool.nodes}\n")
	s.Up()
	expectEqual(t, "copies, with those of the pool and the stack's output", copies(), 3)
}
