package rfc2136

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/providers/dns"
	"github.com/metrostate-io/metrostate/providers/dns/dnstest"
)

// BenchmarkPublish reads, plans, writes and confirms 1,000 new records in BIND, beside one nsupdate batch of them.
func BenchmarkPublish(b *testing.B) {
	nsupdate := testenv.Program(b, "nsupdate", "install the Debian package bind9-dnsutils")
	for _, names := range []int{1, 1000} {
		desired := func(round int) (out []dns.Name) {
			for i := range names {
				out = append(out, name(fmt.Sprintf("n%d-%d", round, i), dnstest.Addresses("10.0.0.1", 1000/names)...))
			}
			return out
		}
		b.Run(fmt.Sprintf("names=%d/ours", names), func(b *testing.B) {
			backend := open(b, testenv.StartBIND(b, zone))
			for round := 0; b.Loop(); round++ {
				must(b, publish(b.Context(), backend, desired(round)...))
			}
		})
		b.Run(fmt.Sprintf("names=%d/nsupdate", names), func(b *testing.B) {
			s := testenv.StartBIND(b, zone)
			host, port, _ := net.SplitHostPort(s.Addr)
			for round := 0; b.Loop(); round++ {
				script := []string{"server " + host + " " + port, "zone " + zone, "key hmac-sha256:" + s.KeyName + " " + s.KeySecret}
				for _, n := range desired(round) {
					for _, r := range n.Records {
						script = append(script, "update add "+n.Name+" 120 A "+r.Value)
					}
				}
				cmd := exec.Command(nsupdate, "-v")
				cmd.Stdin = strings.NewReader(strings.Join(script, "\n") + "\nsend\n")
				must(b, cmd.Run())
			}
		})
	}
}
