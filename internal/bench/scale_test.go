package bench_test

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/sandbox"
)

// unchanged deploys a graph, and returns the trial of an update that has nothing to do.
func unchanged(b *testing.B, graph string, env ...string) trial {
	s := stacktest.New(b, env...)
	s.Graph(graph)
	s.Up()
	return func(*testing.B) time.Duration { return timed(func() { s.Up() }) }
}

func BenchmarkUnchangedQuickstart(b *testing.B) {
	box := stacktest.Sandbox(b, sandbox.Options{Workers: 2, Pending: 3})
	t := medians(b, 9, unchanged(b, emptyGraph), unchanged(b, stacktest.Example(b, "quickstart"), box.Env()...))
	compare(b, "No change, the quickstart, against an empty stack", t[1], t[0], 1.5)
}

// endpointGraph has chains of ten units, each of which passes an endpoint on.
func endpointGraph(units int) string {
	var graph strings.Builder
	graph.WriteString("version: 1\nunits:\n")
	for i := range units {
		switch i % 10 {
		case 0:
			fmt.Fprintf(&graph, "  u%d: {type: network.l3-endpoint, args: {endpoint: 10.0.%d.%d}}\n", i, i/250, i%250+1)
		case 1:
			fmt.Fprintf(&graph, "  u%d: {type: network.endpoint-filter, inputs: {l3Endpoints: u%d.endpoint}}\n", i, i-1)
		default:
			fmt.Fprintf(&graph, "  u%d: {type: network.endpoint-filter, inputs: {l3Endpoints: u%d.l3Endpoints}}\n", i, i-1)
		}
	}
	return graph.String()
}

func BenchmarkValidate(b *testing.B) {
	validate := func(units int) trial {
		s := stacktest.New(b)
		s.Graph(endpointGraph(units))
		return func(b *testing.B) time.Duration {
			return timed(func() { check(b, s.Command(filepath.Join(stacktest.Bin(b), "metrostate"), "validate").Run()) })
		}
	}
	t := medians(b, 9, validate(100), validate(1000))
	compare(b, "`metrostate validate` of 1,000 units, against 100", t[1], t[0], 12)
}

func BenchmarkTenThousandNodes(b *testing.B) {
	approve := func(nodes int) trial {
		return func(b *testing.B) time.Duration {
			box := stacktest.Sandbox(b, sandbox.Options{Pending: nodes})
			defer func() { _ = box.Close() }()
			s := stacktest.New(b, "METROPOLIS_ENDPOINTS="+box.Endpoints()[0], "METROPOLIS_PROXY="+box.Proxy(), "METROPOLIS_CONFIG_DIR="+box.ConfigDir())
			s.Graph(approvalGraph, "${env:SANDBOX_PENDING_NODES}", "["+strings.Join(box.PendingNodes(), ", ")+"]")
			return timed(func() { s.Up() })
		}
	}
	t := medians(b, 3, approve(1000), approve(10000))
	compare(b, "Approve 10,000 nodes, against 1,000", t[1], t[0], 12)
}

func BenchmarkThousandRecords(b *testing.B) {
	const zone = "bench.test"
	nsupdate := testenv.Program(b, "nsupdate", "install the Debian package bind9-dnsutils")
	var addresses []string
	for i := range 1000 {
		addresses = append(addresses, fmt.Sprintf("10.1.%d.%d", i/250, i%250+1))
	}
	t := medians(b, 7, emptyStack,
		func(b *testing.B) time.Duration {
			bind := testenv.StartBIND(b, zone)
			host, port, _ := net.SplitHostPort(bind.Addr)
			script := fmt.Sprintf("server %s %s\nzone %s\nkey hmac-sha256:%s %s\n", host, port, zone, bind.KeyName, bind.KeySecret)
			for _, address := range addresses {
				script += "update add www." + zone + " 300 A " + address + "\n"
			}
			batch := exec.Command(nsupdate, "-v")
			batch.Stdin = strings.NewReader(script + "send\n")
			return timed(func() { check(b, batch.Run()) })
		},
		func(b *testing.B) time.Duration {
			bind := testenv.StartBIND(b, zone)
			return firstUp(b, fmt.Sprintf(`version: 1
units:
  zone: {type: dns.rfc2136, args: {server: %q, zone: %s, keyName: %s}, secrets: {keySecret: "${env:KEY}"}}
  www: {type: dns.record-set, args: {fqdn: www.%[2]s, values: [%[4]s]}, inputs: {dnsProviders: zone.dnsProvider}}
`, bind.Addr, zone, bind.KeyName, strings.Join(addresses, ", ")), "KEY="+bind.KeySecret)
		})
	compare(b, "1,000 records of one name in BIND, against an empty stack plus one `nsupdate` batch", t[2], t[0]+t[1], 1.5)
}

func BenchmarkSilentAddresses(b *testing.B) {
	box := stacktest.Sandbox(b, sandbox.Options{Controllers: 5})
	addresses := box.Endpoints()
	for _, node := range box.Nodes() {
		if node.Address == addresses[3] || node.Address == addresses[4] {
			check(b, box.Silence(node.ID))
		}
	}
	firstCall := func(endpoints ...string) trial {
		return func(b *testing.B) time.Duration {
			return timed(func() {
				client, err := metropolis.Connect(b.Context(), entities.MetropolisConnection{Endpoints: endpoints, Proxy: box.Proxy(), ConfigDir: box.ConfigDir()}, nil)
				check(b, err)
				b.Cleanup(client.Close)
				_, err = client.Nodes(b.Context(), "")
				check(b, err)
			})
		}
	}
	t := medians(b, 9, firstCall(addresses[:3]...), firstCall(addresses[3], addresses[4], addresses[1]))
	compare(b, "The first call with two silent addresses listed first, against healthy ones plus 0.3 s", t[1], t[0]+300*time.Millisecond, 1)
}
