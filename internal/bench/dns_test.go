package bench_test

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/internal/bench/workload"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/providers/dns/cloudflare/cloudflaretest"
)

// nsupdate publishes the addresses of some names in one batch.
func nsupdate(b *testing.B, zone workload.Zone, secret string, addresses map[string][]string) cost {
	host, port, _ := net.SplitHostPort(zone.Server)
	var script strings.Builder
	fmt.Fprintf(&script, "server %s %s\nzone %s\nkey hmac-sha256:%s %s\n", host, port, zone.Name, zone.KeyName, secret)
	for name, list := range addresses {
		for _, address := range list {
			fmt.Fprintf(&script, "update add %s.%s 300 A %s\n", name, zone.Name, address)
		}
	}
	batch := exec.Command(testenv.Program(b, "nsupdate", "install the Debian package bind9-dnsutils"), "-v")
	batch.Stdin = strings.NewReader(script.String() + "send\n")
	return cost{time: run(b, batch).time}
}

// compareRecords publishes 1,000 records in BIND, spread evenly over some names.
func compareRecords(b *testing.B, l language, names, rounds int) {
	random, byName := seeded(), map[string][]string{}
	addresses := make([][]string, names)
	for i := range addresses {
		addresses[i] = workload.Addresses(random, 1000/names)
		byName[fmt.Sprint("name-", i)] = addresses[i]
	}
	inBIND := func(work func(zone workload.Zone, secret string) cost) trial {
		return func(b *testing.B) cost {
			const zone = "bench.test"
			bind := testenv.StartBIND(b, zone)
			c := work(workload.Zone{Server: bind.Addr, Name: zone, KeyName: bind.KeyName}, bind.KeySecret)
			if served := testenv.Lookup(b, bind.Addr, fmt.Sprintf("name-%d.%s", names-1, zone), "A"); len(served) != 1000/names {
				b.Fatalf("the last name has %d addresses", len(served))
			}
			return c
		}
	}
	c := medians(b, rounds, l.emptyStack,
		inBIND(func(zone workload.Zone, secret string) cost { return nsupdate(b, zone, secret, byName) }),
		inBIND(func(zone workload.Zone, secret string) cost {
			return up(b, l.stack(b, workload.Records(zone, addresses), workload.KeyVariable+"="+secret))
		}))
	compare(b, fmt.Sprintf("1000 records in BIND, %d to a name, %s, against an empty stack plus one `nsupdate` batch", 1000/names, l.name), c[2], c[0].plus(c[1]), 1.5)
}

func BenchmarkRecords(b *testing.B) {
	for _, l := range languages {
		b.Run(l.name, func(b *testing.B) { compareRecords(b, l, 1, 5) })
	}
	b.Run("names", func(b *testing.B) {
		compareRecords(b, inGraph, 10, 5)
		compareRecords(b, inGraph, 100, 1)
	})
}

// BenchmarkDistantZone shows what the engine's asking of one resource at a time costs when each answer takes long.
func BenchmarkDistantZone(b *testing.B) {
	const names, roundTrip = 100, 100 * time.Millisecond
	api := cloudflaretest.Start(b)
	api.AddZone("bench.test", "active")
	graph := fmt.Sprintf("version: 1\nunits:\n  zone: {type: cloudflare.connection, args: {apiUrl: %q}, secrets: {apiToken: \"${env:TOKEN}\"}}\n", api.URL)
	for i, address := range workload.Addresses(seeded(), names) {
		graph += fmt.Sprintf("  n%[1]d: {type: dns.record-set, args: {fqdn: n%[1]d.bench.test, values: %s}, inputs: {dnsProviders: zone.dnsProvider}}\n", i, address)
	}
	s := deployed(b, graphStack(b, graph, "TOKEN="+api.Token()))
	away := func(delay time.Duration) trial {
		return func(b *testing.B) cost {
			api.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
				time.Sleep(delay)
				serve.ServeHTTP(w, r)
			})
			before, c := api.Requests(), up(b, s, "--expect-no-changes")
			c.calls = api.Requests() - before
			return c
		}
	}
	c := medians(b, 3, away(0), away(roundTrip))
	compare(b, "No change, 100 names at Cloudflare 100 ms away, against no distance", c[1], c[0], noGoal)
}
