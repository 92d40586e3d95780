package e2e_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/providers/dns/cloudflare/cloudflaretest"
	"github.com/metrostate-io/metrostate/sandbox"
)

// A cloudflareStack is a stack and a stand-in for Cloudflare's API, with the zone example.test.
type cloudflareStack struct {
	*stacktest.Stack
	t    *testing.T
	api  *cloudflaretest.Server
	zone *cloudflaretest.Zone
}

func newCloudflareStack(t *testing.T, env ...string) *cloudflareStack {
	api := cloudflaretest.Start(t)
	return &cloudflareStack{stacktest.New(t, append(env, "API="+api.URL, "TOKEN="+api.Token())...), t, api, api.AddZone("example.test", "active")}
}

const cloudflareConnection = `version: 1
units:
  cf:
    type: cloudflare.connection
    args: {apiUrl: "${env:API}"}
    secrets: {apiToken: "${env:TOKEN}"}
`

// cloudflareRecordSet is a graph that publishes www with the given args.
func cloudflareRecordSet(args string) string {
	return cloudflareConnection + `  www:
    type: dns.record-set
    args: {fqdn: www.example.test, ` + args + `}
    inputs: {dnsProviders: cf.dnsProvider}
`
}

func (c *cloudflareStack) lookup(recordType string) []string {
	data, _ := c.zone.Lookup(c.t, "www.example.test", recordType)
	return data
}

// expectBatches fails unless f makes that many writes.
func (c *cloudflareStack) expectBatches(n int, f func()) {
	c.t.Helper()
	before := c.api.Writes()
	f()
	expectEqual(c.t, "the number of writes", c.api.Writes()-before, n)
}

func TestD1_Cloudflare_NoAnswerIsNotNoNodes(t *testing.T) {
	t.Parallel()
	box := stacktest.Sandbox(t, sandbox.Options{})
	c := newCloudflareStack(t, box.Env()...)
	c.Graph(cloudflareConnection + `  prod: {type: metropolis.existing-cluster}
  names:
    type: k8s.cluster-dns
    args: {fqdn: www.example.test}
    inputs: {k8sCluster: prod.k8sCluster, dnsProviders: cf.dnsProvider}
`)
	c.Up()
	published := addressesOf(box, nil)
	c.expectBatches(0, func() {
		box.BreakGetNodes(1, 2)
		c.Run("up", "--skip-preview", "--expect-no-changes")
		for _, id := range box.Controllers() {
			must(t, box.SetAddress(id, ""))
		}
		c.Fail("up", "--skip-preview").Has("address")
	})
	expectEqual(t, "addresses", c.lookup("A"), published)
}

func TestD2_D3_Cloudflare_OthersRecordsAndFailedReads(t *testing.T) {
	t.Parallel()
	c := newCloudflareStack(t)
	c.zone.Add(t, "www A 192.0.2.1\nwww TXT theirs\nwww MX 10 mail")
	c.Graph(cloudflareRecordSet("values: 203.0.113.1"))
	c.expectBatches(0, func() { c.Fail("up", "--skip-preview").Has("www.example.test already holds A 192.0.2.1") })
	c.zone.Remove(t, "www A 192.0.2.1")
	c.Up()

	// This stack has the very same project, stack and unit names, in another backend.
	twin := stacktest.New(t, "API="+c.api.URL, "TOKEN="+c.api.Token())
	twin.Graph(cloudflareRecordSet("values: 203.0.113.2"))
	c.expectBatches(0, func() { twin.Fail("up", "--skip-preview").Has("another stack that is also called") })

	c.Graph(cloudflareRecordSet("values: 203.0.113.1"), "  www:", "  web:")
	c.expectBatches(0, func() { c.Fail("up", "--skip-preview").Has("renamedFrom: www (") })
	c.Graph(cloudflareRecordSet("values: 203.0.113.1"), "  www:", "  web:\n    renamedFrom: www")
	c.expectBatches(1, func() { c.Up() })

	// Newer addresses are listed first, which puts ours on the third page.
	for i := range 11 {
		c.zone.Add(t, fmt.Sprintf("filler%d A 192.0.2.9", i))
	}
	c.api.LimitPages(5)
	c.expectBatches(0, func() {
		c.ExpectClean()
		c.api.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			if r.FormValue("page") == "3" {
				cloudflaretest.Fail(w, http.StatusBadRequest, 1000, "page three is broken")
			} else {
				serve.ServeHTTP(w, r)
			}
		})
		c.Fail("refresh", "--skip-preview").Has("page three is broken")
		c.Fail("up", "--skip-preview").Has("page three is broken")
		c.api.Intercept(nil)
	})
	expectEqual(t, "addresses", c.lookup("A"), []string{"203.0.113.1"})

	c.Run("destroy", "--skip-preview")
	expectEqual(t, "what is left", slices.Concat(c.lookup("A"), c.lookup("TXT"), c.lookup("MX")), []string{`"theirs"`, "10 mail.example.test."})
	expectEqual(t, "the number of records", len(c.zone.Records()), 13)
}

func TestD4_D5_D6_Cloudflare_OneNameThroughItsLife(t *testing.T) {
	t.Parallel()
	c := newCloudflareStack(t)
	// One batch is one transaction, so a change in one batch leaves no gap.
	up := func(args string) {
		t.Helper()
		c.Graph(cloudflareRecordSet(args))
		c.expectBatches(1, func() { c.Up() })
	}
	stored := func() (ids, settings []string) {
		for _, r := range c.zone.Records() {
			if ids = append(ids, r.ID); r.Name == "www.example.test" {
				settings = append(settings, fmt.Sprintf("ttl %d, proxied %t", r.TTL, r.Proxied))
			}
		}
		return slices.Sorted(slices.Values(ids)), slices.Compact(settings)
	}
	values := `values: [192.0.2.3, 192.0.2.1, 192.0.2.2, "2001:0DB8:0:0:0:0:0:1", "2001:db8::2"]`
	up(values + ", proxied: true, ttl: 120")
	expectEqual(t, "addresses", slices.Concat(c.lookup("A"), c.lookup("AAAA")), []string{"192.0.2.1", "192.0.2.2", "192.0.2.3", "2001:db8::1", "2001:db8::2"})
	ids, settings := stored()
	expectEqual(t, "settings", settings, []string{"ttl 1, proxied true"})
	c.expectBatches(0, func() { c.Run("up", "--skip-preview", "--refresh", "--expect-no-changes") })

	up(values + ", ttl: 600")
	idsNow, settings := stored()
	expectEqual(t, "ids", idsNow, ids)
	expectEqual(t, "settings", settings, []string{"ttl 600, proxied false"})

	up(strings.Replace(values, "192.0.2.2", "192.0.2.9", 1) + ", ttl: 600")
	expectEqual(t, "addresses", c.lookup("A"), []string{"192.0.2.1", "192.0.2.3", "192.0.2.9"})

	up("values: LB.example.net")
	expectEqual(t, "records", slices.Concat(c.lookup("A"), c.lookup("AAAA"), c.lookup("CNAME")), []string{"lb.example.net."})
	c.ExpectClean()
}

func TestCloudflareTokenWithSeveralZones(t *testing.T) {
	t.Parallel()
	c := newCloudflareStack(t)
	parent := c.api.AddZone("test", "active")
	graph := cloudflareRecordSet("values: 192.0.2.1")
	c.Graph(graph)
	c.Fail("up", "--skip-preview").Has("the token has 2", "set zone", "dnsProviders")

	c.Graph(graph, "cf.dnsProvider", "cf.dnsProviders")
	c.Up()
	expectEqual(t, "addresses", c.lookup("A"), []string{"192.0.2.1"})
	expectEqual(t, "records in the parent zone", len(parent.Records()), 0)

	c.Graph(graph, "{apiUrl:", "{zone: Example.Test., apiUrl:")
	c.expectBatches(0, func() { c.Up() })

	c.zone.Delete()
	c.Fail("destroy", "--skip-preview").Has("METROSTATE_ABANDON=example.test")
	c.Setenv("METROSTATE_ABANDON=example.test")
	c.Run("destroy", "--skip-preview")
}

func TestK4_YesterdaysCredentialIsInTheState(t *testing.T) {
	t.Parallel()
	box := stacktest.Sandbox(t, sandbox.Options{})
	c := newCloudflareStack(t, box.Env()...)
	keyFile := filepath.Join(t.TempDir(), "tsig")
	saveKey := func() { must(t, os.WriteFile(keyFile, []byte(box.DNS().KeySecret()+"\n"), 0o600)) }
	saveKey()
	c.Graph(cloudflareRecordSet("values: 192.0.2.1") + `  zone:
    type: dns.rfc2136
    args: {server: "${env:SANDBOX_DNS_SERVER}", zone: sandbox.test, keyName: "${env:SANDBOX_TSIG_NAME}"}
    secrets: {keySecret: "${file:` + keyFile + `}"}
  inner:
    type: dns.record-set
    args: {fqdn: www.sandbox.test, values: 192.0.2.2}
    inputs: {dnsProviders: zone.dnsProvider}
`)
	transcript := c.Up().Text
	secrets := []string{c.api.Token(), box.DNS().KeySecret()}
	revoke := func() {
		must(t, box.DNS().RotateKey())
		secrets = append(secrets, c.api.RotateToken(), box.DNS().KeySecret())
	}
	supply := func() {
		saveKey()
		c.Setenv("TOKEN=" + c.api.Token())
	}

	revoke()
	transcript += c.Fail("refresh", "--skip-preview").Has("apiToken is current").Text
	supply()
	transcript += c.Run("refresh", "--skip-preview", "--expect-no-changes").Text
	expectEqual(t, "the numbers of records and names", []int{len(c.zone.Records()), len(box.DNS().Names())}, []int{2, 2})

	revoke()
	supply()
	transcript += c.Run("destroy", "--skip-preview").Text
	expectEqual(t, "the numbers of records and names", []int{len(c.zone.Records()), len(box.DNS().Names())}, []int{0, 0})
	c.ExpectNoSecrets(transcript, secrets...)
}
